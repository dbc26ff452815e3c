"""Looks a gallery over: for damaged files, and for samples that could cause a wrong name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crcstream.gallery.objects import DamagedObject
from crcstream.gallery.snapshot import Snapshot
from crcstream.matching.likeness import likeness
from crcstream.progress import progress


def find_damage(snapshot: Snapshot) -> list[str]:
    """A line for each object that is missing or altered, with what mends it."""
    faults = []

    def sound(digest: str, what: str, remedy: str) -> bool:
        try:
            snapshot.objects.check(digest)
        except DamagedObject as error:
            faults.append(f"{what}: object {digest[:12]} {error.cause}; {remedy}")
            return False
        return True

    for digest in dict.fromkeys(snapshot.manifest.arrays()):
        sound(digest, "features", "`crcstream gallery rebuild` makes them again")
    with progress("Verifying", snapshot.manifest.people) as advance:
        for chunk in snapshot.manifest.chunks:
            if sound(chunk.roster, f"a list of {chunk.people} people", "restore a backup"):
                for person in snapshot.roster(chunk):
                    sound(person.crops, f"the crops of {person.name!r}", "remove them and enrol them again")
                    advance(1)
    return faults


class Doubt(NamedTuple):
    """`kind` is `unlike` (the person's other samples), `misfiled` (closer to `other`) or `confusable`."""

    kind: str
    name: str
    sample: int | None
    """Counted from 1; None where two whole people are confusable."""
    origin: str | None
    other: str | None
    similarity: float


def find_doubts(snapshot: Snapshot) -> Iterator[Doubt]:
    manifest = snapshot.manifest
    people, limits = list(snapshot.people()), likeness(manifest.recipe.features)
    if not people:
        return
    rows = np.concatenate([snapshot.arrays(chunk.arrays)["rows"][:, 0] for chunk in manifest.chunks])
    offsets = np.cumsum([0] + [person.samples for person in people])
    means = np.add.reduceat(rows, offsets[:-1])
    means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-9)
    limit = limits.other_person(len(people))
    with progress("Auditing", len(people)) as advance:
        for i, person in enumerate(people):
            own = rows[offsets[i] : offsets[i + 1]]
            theirs = np.vstack([own, means[i]]) @ means.T
            theirs[:, i] = -1
            closest = (own @ own.T - 2 * np.eye(len(own))).max(axis=1) if len(own) > 1 else np.ones(1)
            for j, (likeness_to_own, scores) in enumerate(zip(closest, theirs, strict=False)):
                misfiled = scores.max() > max(limit, likeness_to_own)
                if misfiled or likeness_to_own < limits.unlike:
                    origin = str(snapshot.samples(person)[j]["origin"])
                    other = people[scores.argmax()].name if misfiled else None
                    score = float(scores.max() if misfiled else likeness_to_own)
                    yield Doubt(
                        "misfiled" if misfiled else "unlike", person.name, j + 1, origin, other, score
                    )
            for j in np.flatnonzero(theirs[-1, :i] > limit).tolist():
                yield Doubt("confusable", person.name, None, None, people[j].name, float(theirs[-1, j]))
            advance(1)
