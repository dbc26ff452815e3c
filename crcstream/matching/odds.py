"""From a score to the chance that a stranger would reach it against anybody in a gallery.

Up to three calibrations have a say, and the most cautious wins: the shipped one, one from the gallery's own
people as strangers to each other, and one from the site's strangers.
"""

import math
from functools import cache
from importlib import resources
from typing import NamedTuple

import msgspec
import numpy as np

from crcstream.errors import GalleryError
from crcstream.matching.tails import Tail
from crcstream.records import FeatureKind

SAFETY = 3.0
"""Rates are planned this many times lower than stated, since no two galleries attract strangers alike."""
SHIPPED_SAFETY = 10.0
"""More for a tail fitted elsewhere: it rests on a few look-alikes, and other people bring others."""

SELF_CALIBRATION_PEOPLE = 8
SITE_STRANGERS = 30
"""The different strangers needed to calibrate features that have no other calibration."""
OVERRULING_STRANGERS = 3000
"""With this many, a rate of 0.1% can be seen rather than extrapolated, and the site has the only say."""


class Uncalibrated(GalleryError):
    """Nothing says how well strangers match this gallery, so nobody can safely be named."""


class Shipped(msgspec.Struct, frozen=True):
    """One entry of calibration.json, which `python -m benchmarks.fit_calibration` writes."""

    lift: float
    people: list[int] = []
    centres: list[float] = []
    spreads: list[float] = []
    camera_crowds: tuple[float, float] = (0, 0)
    """Strangers on the enrolment camera are named as if this many more people were enrolled: for a person
    with one sample, and for one with a great many."""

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
    """What is stored of a site's tail: relative to the shipped one, so it follows the gallery's size."""
    centre, spread = shipped(features).tail(people) or Tail(0, 1)
    return {"shift": (tail.centre - centre) / spread, "stretch": tail.spread / spread, "strangers": strangers}


class _Say(NamedTuple):
    tail: Tail
    people: float
    camera_crowds: tuple[float, float] = (0, 0)

    def crowd(self, growth: float) -> float:
        one, many = self.camera_crowds
        return self.people + (one * (many / one) ** growth if one else 0)


class Odds:
    def __init__(
        self, features: FeatureKind, people: int, own: np.ndarray | None, site: dict[str, float] | None
    ) -> None:
        """`own` is the centre and spread of the gallery's own tail, and the number of people behind them."""
        entry, says = shipped(features), []
        if general := entry.tail(people):
            says.append(_Say(general, SHIPPED_SAFETY * people, entry.camera_crowds))
        local = [(Tail(float(own[0]), float(own[1])), int(own[2]))] if own is not None else []
        if site:
            tail, strangers = _site_tail(site, general)
            if strangers >= OVERRULING_STRANGERS:
                general, says, local = None, [], []
            elif general:
                says.append(_Say(tail, people))
            if not general and strangers >= SITE_STRANGERS:
                local.append((tail, strangers))
        # Beside a shipped tail a local one speaks up only when sure; without, it errs on the safe side.
        for tail, behind in local:
            says.append(
                _Say(tail.widened(behind, -2), people)
                if general
                else _Say(tail.widened(behind, 1.5), SAFETY * people)
            )
        if not says:
            raise Uncalibrated(
                f"{features} features come with no calibration, and this gallery is too small to make one: "
                f"enrol {SELF_CALIBRATION_PEOPLE} people, or run `crcstream calibrate --strangers PATH`"
            )
        self._says = says
        self.spread = says[0].tail.spread

    def risk(self, score: float, growth: float) -> float:
        """`growth` is that of the person who was matched."""
        return -math.expm1(-max(say.crowd(growth) * say.tail.chance(score) for say in self._says))

    def threshold(self, rate: float, growth: float) -> float:
        """The score at which `risk` is `rate`."""
        return max(say.tail.score(min(-math.log1p(-rate) / say.crowd(growth), 0.5)) for say in self._says)


def _site_tail(site: dict[str, float], general: Tail | None) -> tuple[Tail, int]:
    shift, stretch, strangers = (site.get(key, math.nan) for key in ("shift", "stretch", "strangers"))
    if not (math.isfinite(shift + stretch + strangers) and stretch > 0 and strangers >= 1):
        raise GalleryError("the gallery's calibration is damaged: run `crcstream calibrate --reset`")
    centre, spread = general or Tail(0, 1)
    return Tail(centre + shift * spread, stretch * spread), int(strangers)
