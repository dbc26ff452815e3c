"""Runs every method on one kind of features, over splits, dimensions and damage."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from crcstream.classify.arrays import Floats
from crcstream.evaluation.damage import Damage
from crcstream.evaluation.faces import FaceSet
from crcstream.evaluation.features import Features
from crcstream.evaluation.methods import Contender, Enrolled, Judge
from crcstream.evaluation.rates import FALSE_RATES, named_rates
from crcstream.evaluation.splits import Split
from crcstream.progress import progress

T = TypeVar("T")

# Enough probes to compile a method's kernels before it is timed.
_WARM_UP = 32


@dataclass(frozen=True)
class Result:
    """Means over the splits. Rates are shares from 0 to 1; the counts are those of the first split."""

    features: str
    dimensions: int
    method: str
    damage: str
    damage_share: float
    rank1: float
    rank1_sd: float
    roc: dict[float, float]  # strangers named -> known faces rightly named; empty without strangers
    feature_ms: float  # CPU time per face
    method_ms: float
    people: int
    enrolled: int
    probes: int
    strangers: int


class _Trial(NamedTuple):
    dimensions: int
    rank1: float
    roc: np.ndarray | None
    feature_s: float
    method_s: float


def run(
    faces: FaceSet,
    features: Features,
    methods: Sequence[Contender],
    splits: Sequence[Split],
    damages: Sequence[Damage] = (Damage(),),
    seed: int = 0,
) -> list[Result]:
    """One result per number of dimensions, method and damage. Only probes and strangers are damaged."""
    features.describe(faces.crops[:1])
    clean, clean_s = _timed(features.describe, faces.crops)
    trials: dict[tuple[int, Contender, Damage], list[_Trial]] = defaultdict(list)
    with progress(f"Evaluating {features.kind}", len(splits) * len(damages) * len(methods)) as advance:
        for number, split in enumerate(splits):
            asked = np.concatenate([split.probes, split.strangers])
            samples, labels = clean[split.enrolled], faces.labels[split.enrolled]
            projections = features.projections(samples, labels)
            crops = faces.crops[split.enrolled]
            galleries = [Enrolled(project(samples), labels, crops, features) for project in projections]
            judges = {method: [method.fit(gallery) for gallery in galleries] for method in methods}
            for damage in damages:
                described = (
                    features.describe(damage.apply(faces.crops[asked], seed + number))
                    if damage.share
                    else clean[asked]
                )
                projected = [_timed(project, described) for project in projections]
                for method in methods:
                    for place, (judge, (probes, took)) in enumerate(
                        zip(judges[method], projected, strict=True)
                    ):
                        trial = _trial(judge, probes, faces.labels[split.probes], clean_s + took)
                        trials[place, method, damage].append(trial)
                    advance(1)
    counts = len(np.unique(faces.labels[splits[0].enrolled])), *map(len, splits[0])
    order = sorted(trials, key=lambda key: (damages.index(key[2]), key[0]))
    return [_summary(features.kind, key[1], key[2], trials[key], counts) for key in order]


def _timed(function: Callable[[np.ndarray], T], faces: np.ndarray) -> tuple[T, float]:
    """The result, and the CPU seconds that it took per face."""
    start = time.process_time()
    return function(faces), (time.process_time() - start) / len(faces)


def _trial(judge: Judge, probes: Floats, truth: np.ndarray, feature_s: float) -> _Trial:
    """`probes` are the known faces, whose labels are `truth`, followed by the strangers."""
    judge(probes[:_WARM_UP])
    judge(probes[:1])
    verdicts, method_s = _timed(judge, probes)
    right = verdicts.labels[: len(truth)] == truth
    known, strangers = np.split(verdicts.confidence, [len(truth)])
    roc = named_rates(known, right, strangers, FALSE_RATES) if len(strangers) else None
    return _Trial(probes.shape[1], float(right.mean()), roc, feature_s, method_s)


def _summary(
    kind: str, method: Contender, damage: Damage, trials: list[_Trial], counts: tuple[int, ...]
) -> Result:
    rank1 = [trial.rank1 for trial in trials]
    curves = [trial.roc for trial in trials if trial.roc is not None]
    return Result(
        kind,
        trials[0].dimensions,
        method.name,
        damage.kind,
        damage.share,
        float(np.mean(rank1)),
        float(np.std(rank1)),
        dict(zip(FALSE_RATES.tolist(), np.mean(curves, axis=0).tolist(), strict=True)) if curves else {},
        1000 * min(trial.feature_s for trial in trials),
        1000 * min(trial.method_s for trial in trials),
        *counts,
    )
