"""From a score to the chance that a stranger would reach it against anybody in a gallery.

Up to three calibrations have a say, and the most cautious wins: the shipped one, one from the gallery's own
people as strangers to each other, and one from the site's strangers.
"""

import math
from functools import cache
from importlib import resources

import msgspec
import numpy as np

from crcstream.errors import GalleryError
from crcstream.matching.tails import Tail
from crcstream.records import FeatureKind

SAFETY = 3.0
"""Rates are planned this many times lower than stated, since no two galleries attract strangers alike."""

SELF_CALIBRATION_PEOPLE = 8
SITE_STRANGERS = 30
"""The different strangers needed to calibrate features that have no other calibration."""
OVERRULING_STRANGERS = 3000
"""With this many, a rate of 0.1% can be seen rather than extrapolated, and the site has the only say."""


class Shipped(msgspec.Struct, frozen=True):
    """One entry of calibration.json, which `python -m benchmarks.fit_calibration` writes."""

    lift: float
    people: list[int] = []
    centres: list[float] = []
    spreads: list[float] = []
    camera_crowd: float = 0.0
    """Strangers on the enrolment camera are named as if this many more people were enrolled."""

    def tail(self, people: int) -> Tail | None:
        if not self.people:
            return None
        at, knots = math.log(people), np.log(self.people)
        return Tail(float(np.interp(at, knots, self.centres)), float(np.interp(at, knots, self.spreads)))


@cache
def shipped(features: FeatureKind) -> Shipped:
    text = resources.files("crcstream.matching").joinpath("calibration.json").read_bytes()
    entries = msgspec.json.decode(text, type=dict[str, Shipped])
    if features == "onnx":
        return Shipped(entries["sface"].lift)
    return entries.get(features, entries["pixels"])


def site_numbers(features: FeatureKind, people: int, tail: Tail, strangers: int) -> dict[str, float]:
    """What is stored of a site's tail. It is relative to the shipped one, so it follows the gallery's size."""
    centre, spread = shipped(features).tail(people) or Tail(0, 1)
    return {"shift": (tail.centre - centre) / spread, "stretch": tail.spread / spread, "strangers": strangers}


class Odds:
    def __init__(
        self, features: FeatureKind, people: int, own: np.ndarray | None, site: dict[str, float] | None
    ) -> None:
        """`own` is the centre and spread of the gallery's own tail, and the number of people behind them."""
        entry = shipped(features)
        general = entry.tail(people)
        self._says: list[tuple[Tail, float]] = []
        if general:
            self._says.append((general, SAFETY * people + entry.camera_crowd))
        if own is not None:
            tail, behind = Tail(float(own[0]), float(own[1])), int(own[2])
            # Beside a shipped calibration it speaks up only when sure; alone, it errs on the safe side.
            self._says.append(
                (tail.widened(behind, -1), people) if general else (tail.widened(behind, 1), SAFETY * people)
            )
        if site:
            self._hear(site, general, people)
        if not self._says:
            raise GalleryError(
                f"{features} features come with no calibration, and {people} enrolled is too few to make one: "
                f"enrol {SELF_CALIBRATION_PEOPLE} people, or run `crcstream calibrate --strangers PATH`"
            )
        self.spread = max(tail.spread for tail, _ in self._says)

    def _hear(self, site: dict[str, float], general: Tail | None, people: int) -> None:
        shift, stretch, strangers = (site.get(key, math.nan) for key in ("shift", "stretch", "strangers"))
        if not (math.isfinite(shift + stretch + strangers) and stretch > 0 and strangers >= 1):
            raise GalleryError("the gallery's calibration is damaged: run `crcstream calibrate --reset`")
        centre, spread = general or Tail(0, 1)
        tail = Tail(centre + shift * spread, stretch * spread)
        if strangers >= OVERRULING_STRANGERS:
            self._says = []
        if self._says:
            self._says.append((tail, people))
        elif strangers >= SITE_STRANGERS:
            self._says.append((tail.widened(int(strangers), 2), SAFETY * people))

    def risk(self, score: float) -> float:
        return -math.expm1(-max(crowd * tail.chance(score) for tail, crowd in self._says))

    def threshold(self, rate: float) -> float:
        """The score from which `risk` is at most `rate`."""
        return max(tail.score(min(-math.log1p(-rate) / crowd, 0.5)) for tail, crowd in self._says)
