"""Adds chosen faces to a draft, holding back what would teach the gallery a wrong name."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crcstream.errors import GalleryError
from crcstream.gallery.draft import Draft
from crcstream.gallery.intake import Subject, Take
from crcstream.gallery.selection import UNLIKE, choose
from crcstream.gallery.snapshot import SAMPLE
from crcstream.matching.dictionary import sample_rows
from crcstream.matching.likeness import likeness
from crcstream.parallel import map_in_order
from crcstream.progress import progress
from crcstream.vision.lens import Lens, Shot

MAX_SAMPLES = 500
"""Per person, and likewise for their "not this person" examples."""


class Outcome(NamedTuple):
    """What became of one input."""

    name: str
    origin: str
    added: int
    reason: str | None = None
    """Why nothing was added."""
    held_back: bool = False
    """True where `force` would have added it."""
    duplicate: bool = False


def _records(kept: Sequence[tuple[str, Shot]]) -> np.ndarray:
    return np.array(
        [(shot.crop, Path(origin).name.encode(errors="replace").decode()[:64]) for origin, shot in kept],
        SAMPLE,
    )


class Enrolment:
    def __init__(self, draft: Draft, lens: Lens, force: bool) -> None:
        if lens.recipe != draft.recipe:
            raise GalleryError("the gallery was rebuilt meanwhile, so nothing was added: try again")
        self._draft, self._lens, self._force = draft, lens, force
        self._limits = likeness(draft.recipe.features)

    def add(self, people: Sequence[tuple[str, Sequence[Take]]]) -> list[Outcome]:
        """Enrol each person in turn, as separate calls would, with the heavy work done for all at once."""
        chosen = [choose(takes, self._known(name), self._limits, self._force) for name, takes in people]
        subjects = [
            (name, subject)
            for (name, _), choices in zip(people, chosen, strict=True)
            for subject in choices
            if isinstance(subject, Subject)
        ]
        rivals = {} if self._force or not subjects else self._rivals(subjects)
        outcomes, plans = [], []
        for (name, takes), choices in zip(people, chosen, strict=True):
            kept: list[tuple[str, Shot]] = []
            have = list(self._known(name))
            for take, choice in zip(takes, choices, strict=True):
                if isinstance(choice, str):
                    outcomes.append(Outcome(name, take.origin, 0, choice, held_back=choice == UNLIKE))
                elif choice in rivals:
                    reason = f"it looks like {rivals[choice]!r}, who is already enrolled"
                    outcomes.append(Outcome(name, take.origin, 0, reason, held_back=True))
                else:
                    outcomes.append(self._keep(name, take.origin, choice, have, kept))
            if kept:
                plans.append((name, kept))
        rows = map_in_order(self._rows, (shot for _, kept in plans for _, shot in kept))
        with progress("Enrolling", len(plans)) as advance:
            for name, kept in plans:
                self._extend(name, kept, np.array([next(rows) for _ in kept]))
                advance(1)
        return outcomes

    def exclude(self, name: str, takes: Sequence[Take]) -> list[Outcome]:
        """Add "not this person" examples to someone who is enrolled."""
        entry = self._draft.get(name)
        assert entry is not None
        have, outcomes = list(entry.excluded), []
        kept: list[tuple[str, Shot]] = []
        for take in takes:
            if len(take.subjects) != 1:
                fault = (
                    f"{len(take.subjects)} faces: an example must show one" if take.subjects else take.fault
                )
                outcomes.append(Outcome(name, take.origin, 0, fault))
            elif (entry.rows[:, 0] @ take.subjects[0].features).max() >= self._limits.duplicate:
                outcomes.append(Outcome(name, take.origin, 0, "it is one of this person's own samples"))
            else:
                outcomes.append(self._keep(name, take.origin, take.subjects[0], have, kept))
        if kept:
            samples = np.concatenate([self._draft.base.samples(entry.person), _records(kept)])
            self._draft.store(name, samples, entry.rows, np.array(have))
        return outcomes

    def _known(self, name: str) -> np.ndarray:
        entry = self._draft.get(name)
        return entry.rows[:, 0] if entry else np.zeros((0, 0), np.float32)

    def _rivals(self, subjects: Sequence[tuple[str, Subject]]) -> dict[Subject, str]:
        """The subjects that are surely someone else, enrolled before or earlier in this call, and who."""
        base = self._draft.base
        probes = np.array([subject.features for _, subject in subjects])
        names = np.array([name for name, _ in subjects], object)
        limit = self._limits.other_person(base.manifest.samples + len(subjects))
        best = np.array(
            [
                (self._known(name) @ p).max() if self._draft.get(name) else -1
                for name, p in zip(names, probes, strict=True)
            ]
        )
        best, rivals = np.maximum(best, limit), {}
        for chunk in base.manifest.chunks:
            scores = probes @ base.objects.array(chunk.arrays["rows"], check=False)[:, 0].T
            for i in np.flatnonzero(scores.max(axis=1) > best + 1e-5).tolist():
                offsets = base.objects.array(chunk.arrays["offsets"])
                owner = base.roster(chunk)[int(np.searchsorted(offsets, scores[i].argmax(), "right")) - 1]
                best[i], rivals[subjects[i][1]] = scores[i].max(), owner.name
        admitted = np.zeros(len(subjects), bool)
        for i, (name, subject) in enumerate(subjects):
            scores = np.where(admitted[:i] & (names[:i] != name), probes[:i] @ probes[i], -1)
            if i and scores.max() > best[i]:
                rivals[subject] = names[scores.argmax()]
            admitted[i] = subject not in rivals
        return rivals

    def _keep(
        self, name: str, origin: str, subject: Subject, have: list[np.ndarray], kept: list[tuple[str, Shot]]
    ) -> Outcome:
        before = len(kept)
        for shot in subject.shots:
            if len(have) < MAX_SAMPLES and not (
                have and (np.array(have) @ shot.features).max() >= self._limits.duplicate
            ):
                have.append(shot.features)
                kept.append((origin, shot))
        if len(kept) > before:
            return Outcome(name, origin, len(kept) - before)
        if len(have) >= MAX_SAMPLES:
            return Outcome(name, origin, 0, f"a person can have at most {MAX_SAMPLES} samples")
        return Outcome(name, origin, 0, "a duplicate of a sample already kept", duplicate=True)

    def _rows(self, shot: Shot) -> np.ndarray:
        return sample_rows(self._draft.recipe.features, self._lens.describe, shot.crop, shot.features)

    def _extend(self, name: str, kept: Sequence[tuple[str, Shot]], rows: np.ndarray) -> None:
        samples, excluded = _records(kept), rows[:0, 0]
        if entry := self._draft.get(name):
            samples = np.insert(self._draft.base.samples(entry.person), len(entry.rows), samples)
            rows, excluded = np.concatenate([entry.rows, rows]), entry.excluded
        self._draft.store(name, samples, rows, excluded)
