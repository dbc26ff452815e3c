"""From a track's crops to its verdicts. No I/O and no clock but the video's.

A stranger's visit may be named with a stated small chance. The look after k crops gets 1 / (k (k - 1)) of
that chance, and those shares sum to one. So the total is the same whether someone walks by or stands there
all day. It also offsets the way a look-alike's score creeps up as the mean sheds its noise.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crcstream.matching.likeness import Likeness
from crcstream.records import Box, Finding, Reason

PATIENCE_S = 0.6
"""How long a track is given to be named before it is rejected."""
UNCONFIRMED_S = 3.0
"""A name lapses after this long with the face in view but no crop good enough to confirm it."""

_DECENT = 0.3
"""The weight from which two crops suffice to show that someone else has taken a track's place."""


class Sight(NamedTuple):
    """Where and when a face was seen, and its crop's weight (0 for none)."""

    frame: int
    time: float
    box: Box
    weight: float = 0.0
    crop: bytes | None = None


class Reading(NamedTuple):
    """A worker's answer: the crop's features and finding, and those of each of `totals()` with it added."""

    features: np.ndarray
    alone: Finding
    joined: list[Finding]


class Verdict(NamedTuple):
    type: str
    track: int
    sight: Sight
    person: str | None
    score: float | None
    reason: Reason | None = None
    finding: Finding | None = None
    crop: bytes | None = None
    """The best so far."""


class Rules(NamedTuple):
    false_name_rate: float
    likeness: Likeness

    def supports(self, finding: Finding) -> bool:
        """Whether a single crop counts as a vote for its closest person, and not as one against."""
        return finding.person is not None and finding.risk <= min(0.3, 50 * self.false_name_rate)


@dataclass
class _Visit:
    """One person's stay in a track."""

    first: Sight
    last: Sight
    sights: int = 0
    crops: int = 0
    total: np.ndarray | None = None
    """The weighted sum of the crops' features."""
    best: Sight | None = None
    cropped_at: float = 0.0
    votes: Counter[str | None] = field(default_factory=Counter)
    weights: dict[str | None, float] = field(default_factory=dict)
    previous: Finding = field(default_factory=Finding)
    finding: Finding | None = None
    refusal: Reason = "low_quality"
    """What to say if it comes to a rejection."""
    number: int = 0
    person: str | None = None
    score: float | None = None
    questioned: bool = False
    """The gallery has changed since the name was given."""
    told: set[Reason] = field(default_factory=set)

    @property
    def best_weight(self) -> float:
        return self.best.weight if self.best else 0.0

    def verdict(self, kind: str, sight: Sight, reason: Reason | None = None) -> Verdict:
        crop = self.best.crop if self.best else None
        return Verdict(kind, self.number, sight, self.person, self.score, reason, self.finding, crop)

    def similarity(self, features: np.ndarray) -> float:
        if self.total is None:
            return 1.0
        return float(features @ self.total) / max(float(self.total @ self.total), 1e-12) ** 0.5


class Ballot:
    """The evidence of one of ingest's tracks, which may turn out to have held several people in turn."""

    def __init__(self, next_number: Callable[[], int]) -> None:
        self._next_number = next_number
        self._visit: _Visit | None = None
        self._challenger: _Visit | None = None

    @property
    def number(self) -> int | None:
        """The track number in events, once there has been one."""
        return self._visit.number or None if self._visit else None

    @property
    def settled(self) -> bool:
        """Whether a further crop would only be a recheck."""
        return bool(self.number and not self._challenger)

    def totals(self) -> list[np.ndarray]:
        return [visit.total for visit in (self._visit, self._challenger) if visit and visit.total is not None]

    def add(self, sight: Sight, reading: Reading | None, rules: Rules) -> list[Verdict]:
        """`reading` is None for a view too poor to describe."""
        visit = self._visit = self._visit or _Visit(sight, sight)
        if reading is None:
            if visit.person and sight.time - visit.cropped_at > UNCONFIRMED_S:
                return self.end() + self.add(sight, None, rules)
            visit.last, visit.sights = sight, visit.sights + 1
            return self._reject(visit) if sight.time - visit.first.time >= 2 * PATIENCE_S else []
        if visit.person and visit.questioned and reading.joined:
            mean, visit.questioned = reading.joined[0], False
            if mean.person != visit.person or not rules.supports(mean):
                return self._withdraw() + self.add(sight, reading, rules)
        if not self._breaks(visit, sight, reading, rules):
            self._challenger = None
            return self._judge(visit, self._count(visit, sight, reading, 0, rules), rules)
        # One odd crop is a hand or a passer-by. Two that agree with each other are somebody else.
        challenger = self._challenger
        if not challenger or challenger.similarity(reading.features) < max(
            rules.likeness.continues, visit.similarity(reading.features)
        ):
            self._challenger = _Visit(sight, sight)
            self._count(self._challenger, sight, reading, 1, rules)
            lapsed = visit.person and sight.time - visit.cropped_at > UNCONFIRMED_S
            return self.end() if lapsed else []
        run = self._count(challenger, sight, reading, 1, rules)
        if (
            min(sight.weight, challenger.first.weight) < _DECENT
            and sight.time - challenger.first.time < PATIENCE_S
        ):
            return []
        verdicts = self.end()
        self._visit = challenger
        return verdicts + self._judge(challenger, run, rules)

    def end(self, last: Sight | None = None) -> list[Verdict]:
        """`last` is where ingest last saw the face, if later than its last crop."""
        visit, contested = self._visit, self._challenger is not None
        self._visit = self._challenger = None
        if not visit:
            return []
        verdicts = self._reject(visit) if visit.sights > 1 else []
        if visit.number:
            sight = last if last and not contested else visit.last
            verdicts.append(visit.verdict("left", sight))
        return verdicts

    def regard(self, enrolled: Callable[[str], bool]) -> list[Verdict]:
        """The gallery changed: old votes no longer count, and a name ends or has to be confirmed."""
        for visit in filter(None, (self._visit, self._challenger)):
            visit.votes, visit.weights, visit.previous, visit.questioned = Counter(), {}, Finding(), True
        named = self._visit and self._visit.person
        return self._withdraw() if named and not enrolled(named) else []

    def _withdraw(self) -> list[Verdict]:
        """End a named track without its name."""
        visit, self._visit, self._challenger = self._visit, None, None
        return [Verdict("left", visit.number, visit.last, None, None)] if visit else []

    @staticmethod
    def _breaks(visit: _Visit, sight: Sight, reading: Reading, rules: Rules) -> bool:
        similarity, limits, alone = visit.similarity(reading.features), rules.likeness, reading.alone
        if similarity < limits.continues:
            return True
        if not visit.person or (alone.person == visit.person and rules.supports(alone)):
            return False
        # A look-alike can pass for the track's face, until a good view fails to confirm the name.
        someone_else = alone.person != visit.person and not alone.refusal(rules.false_name_rate)
        return someone_else or (
            sight.weight >= 0.7 * visit.best_weight and similarity < limits.other_person(100)
        )

    @staticmethod
    def _count(
        visit: _Visit, sight: Sight, reading: Reading, total: int, rules: Rules
    ) -> tuple[Finding, Finding]:
        """Add a crop to a visit; `total` is its place in `totals()`. Returns its last two crops' findings."""
        weighted, alone = reading.features * sight.weight, reading.alone
        # A visit can be ended while its crop is with a worker, so the answer may lack its total.
        visit.finding = (
            alone if visit.total is None or total >= len(reading.joined) else reading.joined[total]
        )
        visit.total = weighted if visit.total is None else visit.total + weighted
        visit.last, visit.cropped_at = sight, sight.time
        visit.sights, visit.crops = visit.sights + 1, visit.crops + 1
        visit.best = sight if sight.weight > visit.best_weight else visit.best
        if visit.crops >= 2:
            visit.refusal = visit.finding.refusal(rules.false_name_rate) or "unknown"
        choice = alone.person if rules.supports(alone) else None
        visit.votes[choice] += 1
        visit.weights[choice] = visit.weights.get(choice, 0.0) + sight.weight
        run, visit.previous = (visit.previous, alone), alone
        return run

    def _judge(self, visit: _Visit, run: tuple[Finding, Finding], rules: Rules) -> list[Verdict]:
        mean, crops = visit.finding, visit.votes.total()
        if visit.person or not mean or crops < 2:
            return []
        rate = rules.false_name_rate / (crops * (crops - 1))
        majority = 2 * visit.weights.get(mean.person, 0) > sum(visit.weights.values())
        carried = majority and visit.votes[mean.person] >= 2 and run[1].person == mean.person
        if carried and not mean.refusal(rate):
            return self._name(visit, mean)
        # A long run of poor views must not outvote a good one for ever.
        sure = run[0].person == run[1].person and not any(crop.refusal(rate) for crop in run)
        if sure and not mean.ambiguous:
            return self._name(visit, run[1])
        waited = visit.crops >= 3 and visit.last.time - visit.first.time >= PATIENCE_S
        return self._reject(visit) if waited else []

    def _name(self, visit: _Visit, finding: Finding) -> list[Verdict]:
        visit.number = visit.number or self._next_number()
        visit.person, visit.score, visit.questioned = finding.person, finding.score, False
        return [visit.verdict("identified", visit.last)]

    def _reject(self, visit: _Visit) -> list[Verdict]:
        """Each reason is told once, and a poor view is no news after a real verdict."""
        finding, reason = visit.finding, visit.refusal
        if visit.person or reason in visit.told or (visit.told and reason == "low_quality"):
            return []
        visit.number = visit.number or self._next_number()
        visit.told.add(reason)
        visit.score = finding.score if finding else None
        return [visit.verdict("rejected", visit.last, reason)]
