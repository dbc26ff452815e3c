"""Fits the strangers' tail at one site, and estimates what that costs the enrolled people."""

import math
from typing import NamedTuple

import numpy as np

from crcstream.errors import InputError
from crcstream.matching.dictionary import Dictionary, assemble
from crcstream.matching.likeness import likeness
from crcstream.matching.matcher import Matcher
from crcstream.matching.odds import SITE_STRANGERS, Odds, Uncalibrated, shipped, site_numbers
from crcstream.matching.ranker import Lead, Ranker
from crcstream.matching.shard import Roll
from crcstream.matching.tails import Tail, fit_tail
from crcstream.records import FeatureKind, Method

_FIT_FROM = 10
"""With fewer different strangers, the shipped tail is only moved up past any whom it would name."""
_BEYOND_CHANCE = 1e-6
_HELD_OUT = 300


class SiteFit(NamedTuple):
    numbers: dict[str, float]
    enrolled: dict[int, int]
    """The probes that show an enrolled person, and who."""
    lookalikes: dict[int, int]
    """The strangers who were named before, and as whom."""
    still_named: int
    false_name_rate: float


def fit_site(
    features: FeatureKind, dictionary: Dictionary, method: Method, rate: float, probes: np.ndarray
) -> SiteFit:
    """`probes` (n, d) are supposed to be strangers. At most `rate` of them are named afterwards."""
    ranker = Ranker(features, *dictionary, method, shipped(features).lift)
    people, own, general = (
        ranker.people,
        dictionary.projection.get("own_tail"),
        shipped(features).tail(ranker.people),
    )
    leads = [ranker.lead(probe) for probe in probes]
    try:
        before = Odds(features, people, own, None)
        risks = np.array([before.risk(lead.score, lead.growth) for lead in leads])
        named_before = risks <= rate
    except Uncalibrated:
        risks, named_before = _outlying(ranker, probes), np.zeros(len(probes), bool)
    enrolled = _enrolled(features, dictionary, probes, leads, risks, rate)
    kept = np.flatnonzero(~enrolled)
    if not len(kept):
        raise InputError("every face there is of someone enrolled: calibrate on people who are not")
    strangers = _different(probes[kept], likeness(features).same)
    if not general and strangers < SITE_STRANGERS:
        raise InputError(
            f"{features} features need at least {SITE_STRANGERS} different strangers, not {strangers}"
        )
    best, typical = ranker.trial(probes[kept])
    tail = general if general and strangers < _FIT_FROM else fit_tail(best, people, typical=typical)
    # Whatever the fit says of them, look-alikes who have been seen to come here must stay unnamed.
    hardest = sorted(best)[-1 - int(rate * len(best))]
    tail = Tail(tail.centre + max(0, hardest + tail.spread / 4 - tail.score(rate / people)), tail.spread)
    numbers = site_numbers(features, people, tail, strangers)
    after = Odds(features, people, own, numbers)
    threshold = after.threshold(rate, float(np.mean([leads[i].growth for i in kept])))
    return SiteFit(
        numbers,
        {i: leads[i].person for i in np.flatnonzero(enrolled).tolist()},
        {i: leads[i].person for i in kept[named_before[kept]].tolist()},
        sum(after.risk(leads[i].score, leads[i].growth) <= rate for i in kept),
        -math.expm1(-people * tail.chance(threshold)),
    )


def _outlying(ranker: Ranker, probes: np.ndarray) -> np.ndarray:
    """Risks with nothing to go by but the probes' own middle half, which a few enrolled faces cannot move."""
    best = np.array([ranker.lead(probe).score for probe in probes])
    low, middle, high = np.quantile(best, [0.25, 0.5, 0.75]).tolist()
    tail = Tail(middle, max(high - low, 1e-3))
    return np.array([tail.chance(score) for score in best.tolist()])


def _enrolled(
    features: FeatureKind,
    dictionary: Dictionary,
    probes: np.ndarray,
    leads: list[Lead],
    risks: np.ndarray,
    rate: float,
) -> np.ndarray:
    """Which probes show an enrolled person: those beyond doubt, and others given the same names."""
    roll, people = Roll(dictionary.shards), np.array([lead.person for lead in leads])
    nearest = np.array(
        [(roll.rows(person)[:, 0] @ probe).max() for person, probe in zip(people, probes, strict=True)]
    )
    limit = likeness(features).other_person(sum(len(shard.rows) for shard in dictionary.shards))
    sure = (nearest >= limit) | (risks <= _BEYOND_CHANCE)
    return sure | (np.isin(people, people[sure]) & (risks <= rate))


def _different(probes: np.ndarray, same: float) -> int:
    """How many probes agree with no earlier one: a thousand photos of one visitor are one stranger."""
    return sum(not (probes[:i] @ probe >= same).any() for i, probe in enumerate(probes))


def miss_rate(
    features: FeatureKind, dictionary: Dictionary, method: Method, rate: float, site: dict[str, float] | None
) -> float | None:
    """The share of samples not named right by a gallery that lacks them. None if that cannot be tried."""
    people = [rows for shard in dictionary.shards for rows in shard.people()]
    tried = [i for i, rows in enumerate(people) if len(rows) > 1][:_HELD_OUT]
    missed = []
    for turn in range(min(20, _HELD_OUT // len(tried)) if tried else 0):
        held = [i for i in tried if turn < len(people[i])]
        if not held:
            break
        rest = list(people)
        for i in held:
            rest[i] = np.delete(people[i], turn, axis=0)
        try:
            matcher = Matcher(features, *assemble(features, rest), method, site)
        except Uncalibrated:
            return None
        for i in held:
            ranking = matcher.rank(people[i][turn, 0])
            missed.append(ranking.person != i or ranking.risk > rate or ranking.ambiguous)
    return float(np.mean(missed)) if missed else None
