"""The upper tail of a stranger's score against one enrolled person, and how to fit it."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_KNEE = 4.0
"""Past this many spreads the tail is taken as exponential: real look-alikes are commoner than normal."""
_NORMAL = NormalDist()
_AT_KNEE = _NORMAL.cdf(-_KNEE)
_DECAY = _NORMAL.pdf(_KNEE) / _AT_KNEE
_LEAST_SPREAD = 1e-3


class Tail(NamedTuple):
    centre: float
    spread: float

    def chance(self, score: float) -> float:
        """That one stranger scores this much against one person."""
        z = (score - self.centre) / self.spread
        return _NORMAL.cdf(-z) if z < _KNEE else _AT_KNEE * math.exp(-_DECAY * (z - _KNEE))

    def score(self, chance: float) -> float:
        """The inverse of `chance`."""
        z = -_NORMAL.inv_cdf(chance) if chance > _AT_KNEE else _KNEE + math.log(_AT_KNEE / chance) / _DECAY
        return self.centre + z * self.spread

    def widened(self, strangers: int, errors: float) -> "Tail":
        """Moved by that many standard errors, for a fit to that many different strangers."""
        error = errors / math.sqrt(strangers)
        # Most of the doubt is in the slope, and a fit pivots on its data, about a spread above the centre.
        return Tail(self.centre, self.spread * math.exp(error / 2))


def fit_tail(best: np.ndarray, people: int, share: float = 0.75) -> Tail:
    """From strangers' best scores (n,) in a gallery of that many people, using the highest `share` of them.

    The best of N scores is below a value with the Nth power of one score's chance, so each rank has its z.
    """
    scores = np.sort(best)
    chances = -np.expm1(np.log((np.arange(len(scores)) + 0.5) / len(scores)) / people)
    used = slice(int(len(scores) * (1 - share)), None)
    z = np.array([Tail(0, 1).score(chance) for chance in chances[used].tolist()])
    spread, centre = np.polyfit(z, scores[used], 1)
    return Tail(float(centre), max(float(spread), _LEAST_SPREAD))
