"""What a gallery stores for the matcher: each sample's rows, and what is precomputed from them."""

import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crcstream.matching import looks, patches
from crcstream.matching.likeness import likeness
from crcstream.matching.odds import SELF_CALIBRATION_PEOPLE, shipped
from crcstream.matching.ranker import Ranker
from crcstream.matching.shard import EMBEDDINGS, Arrays, Roll, Shard
from crcstream.matching.tails import fit_tail
from crcstream.records import FeatureKind
from crcstream.vision import occluders

__all__ = ["Arrays", "Dictionary", "Shard", "assemble", "project", "sample_limit", "sample_rows", "summarise"]

_TRIAL_PEOPLE = 128
"""The most people, and about the number of probes, in a gallery's trial of itself."""
_TRIAL_SAMPLES = 12


class Dictionary(NamedTuple):
    """A gallery's arrays, in the order that Matcher takes them."""

    shards: list[Shard]
    summaries: list[Arrays]
    projection: Arrays


def sample_limit(features: FeatureKind) -> int | None:
    """The most samples that a gallery may hold, where every change fits a subspace to them all."""
    return 3000 if features in ("eigenfaces", "fisherfaces") else None


def sample_rows(
    features: FeatureKind, describe: Callable[[np.ndarray], np.ndarray], crop: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The rows (k, d) to store for an aligned crop whose features are `own`."""
    mirrored = np.ascontiguousarray(crop[:, ::-1])
    if features not in EMBEDDINGS:
        return np.stack([own, describe(mirrored)])
    # Seeded by the crop, so that the disguises vary from photo to photo but not from run to run.
    rng = np.random.default_rng(zlib.crc32(mirrored.data))
    return np.stack(
        [own, describe(occluders.sunglasses(mirrored, rng)), describe(occluders.mask(mirrored, rng))]
    )


def summarise(features: FeatureKind, shard: Shard) -> Arrays:
    """The part of the precomputation that depends on this shard alone."""
    return looks.summarise(shard) if features in EMBEDDINGS else {}


def project(features: FeatureKind, shards: Sequence[Shard], summaries: Sequence[Arrays]) -> Arrays:
    """The part that depends on the whole gallery."""
    projection = looks.project(summaries) if features in EMBEDDINGS else patches.project(features, shards)
    return projection | _own_tail(features, Roll(shards))


def assemble(features: FeatureKind, people: Sequence[np.ndarray], per_shard: int = 800) -> Dictionary:
    """A gallery in memory, from each person's rows (samples, k, d)."""
    shards = [Shard.of(people[start : start + per_shard]) for start in range(0, len(people), per_shard)]
    summaries = [summarise(features, shard) for shard in shards]
    return Dictionary(shards, summaries, project(features, shards, summaries))


def _own_tail(features: FeatureKind, roll: Roll) -> Arrays:
    """Try the gallery's people as strangers to each other, a group at a time against all the rest."""
    if len(roll) < SELF_CALIBRATION_PEOPLE:
        return {}
    people = [
        _spread(roll.rows(i), _TRIAL_SAMPLES) for i in _spread(np.arange(len(roll)), _TRIAL_PEOPLE).tolist()
    ]
    folds = 2 if len(people) > 32 else 4
    probes_each, twin = max(1, _TRIAL_PEOPLE // len(people)), likeness(features).other_person(len(roll))
    best: list[float] = []
    typical: list[float] = []
    for fold in range(folds):
        shard = Shard.of([rows for i, rows in enumerate(people) if i % folds != fold])
        summaries = [summarise(features, shard)]
        projection = looks.project(summaries) if features in EMBEDDINGS else {}
        ranker = Ranker(features, [shard], summaries, projection, "crc-rls", shipped(features).lift)
        probes = np.concatenate([_spread(rows[:, 0], probes_each) for rows in people[fold::folds]])
        # Someone enrolled under two names is no stranger to themselves.
        strange = (probes @ shard.rows[:, 0].T).max(axis=1) < twin
        scores = ranker.trial(probes[strange])
        best, typical = best + scores[0], typical + scores[1]
    if len(best) < SELF_CALIBRATION_PEOPLE:
        return {}
    tail = fit_tail(best, round(len(people) * (1 - 1 / folds)), typical=typical)
    return {"own_tail": np.array([*tail, len(people)])}


def _spread(items: np.ndarray, most: int) -> np.ndarray:
    """At most that many of the items, evenly spaced."""
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]
