"""Decides which face in each input is the person being enrolled. No I/O."""

from collections.abc import Sequence

import numpy as np

from crcstream.gallery.intake import Subject, Take
from crcstream.matching.likeness import Likeness

UNLIKE = "it looks unlike this person's other photos"


def choose(takes: Sequence[Take], known: np.ndarray, limits: Likeness, force: bool) -> list[Subject | str]:
    """For each take, its subject or the reason to skip it. `known` (n, d) is what is enrolled already.

    `force` takes a lone face whatever it looks like; it never guesses among several.
    """
    lone = [take.subjects[0] for take in takes if len(take.subjects) == 1]
    if len(known):
        references, trusted = known, list(known)
    else:
        references = _features(_most_agreed(takes, limits))
        trusted = list(references)
    # A person's looks drift, so a photo may agree with the rest only by way of another new one.
    accepted: set[Subject] = set(lone) if force else set()
    while trusted and (waiting := [subject for subject in lone if subject not in accepted]):
        agreement = (_features(waiting) @ np.array(trusted).T).max(axis=1)
        accepted.update(s for s, score in zip(waiting, agreement, strict=True) if score >= limits.unlike)
        trusted = [s.features for s, score in zip(waiting, agreement, strict=True) if score >= limits.same]
    references = np.array([*references, *(subject.features for subject in lone if subject in accepted)])
    return [_pick(take, accepted, references, limits) for take in takes]


def _features(subjects: Sequence[Subject]) -> np.ndarray:
    return np.array([subject.features for subject in subjects])


def _most_agreed(takes: Sequence[Take], limits: Likeness) -> list[Subject]:
    """The face that turns up in the most inputs, with its other appearances; none if two tie for that."""
    subjects = [subject for take in takes for subject in take.subjects]
    if not subjects:
        return []
    sizes = np.array([len(take.subjects) for take in takes if take.subjects])
    alone = np.repeat(sizes == 1, sizes)
    features = _features(subjects)
    similarity = features @ features.T
    agrees = similarity >= limits.same
    appears = np.logical_or.reduceat(agrees, np.cumsum(sizes) - sizes, axis=1)
    # Being alone in a photo says more than being in a group, and settles a tie between companions.
    support = appears.sum(axis=1) + 0.5 * (agrees & alone).any(axis=1)
    tied = np.flatnonzero(support == support.max())
    best = tied[np.argmax([similarity[i, alone].sum() + alone[i] for i in tied])]
    if not (agrees[best] & alone).any() and (support[best] < 2 or not agrees[best, tied].all()):
        return []
    group = np.repeat(np.arange(len(sizes)), sizes)
    closest = [
        max(np.flatnonzero(group == g), key=lambda i: similarity[best, i])
        for g in np.flatnonzero(appears[best])
    ]
    return [subjects[i] for i in closest]


def _pick(take: Take, accepted: set[Subject], references: np.ndarray, limits: Likeness) -> Subject | str:
    count = len(take.subjects)
    if count == 0:
        return take.fault
    if count == 1:
        return take.subjects[0] if take.subjects[0] in accepted else UNLIKE
    if not len(references):
        return f"{count} faces, and nothing shows which is this person: add a photo of them alone"
    agreement = (_features(take.subjects) @ references.T).max(axis=1)
    second, best = np.argsort(agreement)[-2:]
    if agreement[best] < limits.same:
        return f"{count} faces, and none agrees with this person's other photos"
    if agreement[second] >= limits.same and agreement[best] - agreement[second] < (1 - limits.same) / 4:
        return f"{count} faces, and more than one could be this person"
    return take.subjects[best]
