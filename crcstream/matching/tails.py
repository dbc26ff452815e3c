"""The upper tail of a stranger's score against one enrolled person, and how to fit it."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_KNEE = 4.0
"""Past this many spreads the tail is taken as exponential: real look-alikes are commoner than normal."""
_NORMAL = NormalDist()
_AT_KNEE = _NORMAL.cdf(-_KNEE)
_DECAY = _NORMAL.pdf(_KNEE) / _AT_KNEE
_LEAST_SPREAD = 1e-3
_SPREAD_ERROR = 0.3
"""Over the root of their number: how much the spreads fitted to random sets of LFW people differ."""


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
        """With its spread moved by that many standard errors of a fit to that many different people."""
        return Tail(self.centre, self.spread * math.exp(errors * _SPREAD_ERROR / math.sqrt(strangers)))


def fit_tail(best: ArrayLike, people: int, share: float = 0.75, typical: ArrayLike = ()) -> Tail:
    """From the highest `share` of strangers' best scores in a gallery of that many people.

    `typical` are their scores against one person taken blindly. With few strangers they steady the slope.
    """
    z, scores = np.hstack([_quantiles(best, people, share), _quantiles(typical, 1, share)])
    spread, centre = np.polyfit(z, scores, 1)
    return Tail(float(centre), max(float(spread), _LEAST_SPREAD))


def _quantiles(best: ArrayLike, people: int, share: float) -> np.ndarray:
    """Rows of z and score. The best of N is below a value with the Nth power of one score's chance."""
    scores = np.sort(best)
    ranks = np.arange(int(len(scores) * (1 - share)), len(scores))
    chances = -np.expm1(np.log((ranks + 0.5) / max(len(scores), 1)) / people)
    return np.array([[Tail(0, 1).score(chance) for chance in chances.tolist()], scores[ranks]])
