"""Chao et al., "Locality-constrained group sparse representation for robust face recognition".

The paper reports each method at its best λ. Here that λ is chosen on splits other than the reported ones.
"""

from pathlib import Path

from benchmarks.papers.common import load, print_table, random_splits
from crcstream.evaluation.experiment import Result, run
from crcstream.evaluation.faces import FaceSet
from crcstream.evaluation.features import Features
from crcstream.evaluation.methods import Method

_ALPHAS = 0.001, 0.01, 0.1
_CANDIDATES = {
    "knn": ["knn"],
    "s-src": [f"s-src:alpha={alpha}" for alpha in _ALPHAS],
    "group-src": [f"group-src:alpha={alpha}" for alpha in _ALPHAS],
    "llc": [f"llc:alpha={alpha}" for alpha in _ALPHAS],
    "lgsr": [f"lgsr:alpha_group={group},alpha_locality={local}" for group in _ALPHAS for local in _ALPHAS],
}
_FIRST_TUNING_SEED = 100


def figure_2(data: Path) -> None:
    dimensions = 10, 20, 30, 40, 60, 100
    columns = [_tuned(load(data, "orl"), Features("eigenfaces", (count,)), 5, 5, 5) for count in dimensions]
    rows = [[f"`{name}`", *(f"{100 * column[name].rank1:.1f}" for column in columns)] for name in _CANDIDATES]
    print_table("Figure 2: ORL, by number of Eigenfaces", ["Method", *dimensions], rows)


def table_1(data: Path) -> None:
    published = {"knn": 93.2, "s-src": 94.2, "group-src": 94.4, "llc": 95.0, "lgsr": 95.4}
    results = _tuned(load(data, "orl"), Features("fisherfaces"), 5, 5, 5)
    rows = [[f"`{name}`", _cell(results[name], figure)] for name, figure in published.items()]
    print_table("Table 1: ORL, Fisherfaces", ["Method", "Rank-1"], rows)


def table_2(data: Path) -> None:
    published = {
        "knn": (76.7, 87.0, 93.3),
        "s-src": (84.4, 93.0, 97.8),
        "group-src": (84.4, 93.0, 97.8),
        "llc": (84.7, 93.2, 97.9),
        "lgsr": (85.2, 93.5, 98.1),
    }
    counts = 8, 16, 32
    columns = [_tuned(load(data, "yaleb"), Features("fisherfaces"), train, 3, 1) for train in counts]
    rows = [
        [f"`{name}`", *(_cell(column[name], figure) for column, figure in zip(columns, figures, strict=True))]
        for name, figures in published.items()
    ]
    print_table("Table 2: Yale B, Fisherfaces, by pictures enrolled per person", ["Method", *counts], rows)


def _tuned(
    faces: FaceSet, features: Features, train: int, trials: int, tuning_trials: int
) -> dict[str, Result]:
    tuning = random_splits(faces, train, range(_FIRST_TUNING_SEED, _FIRST_TUNING_SEED + tuning_trials))
    everything = [Method(name) for names in _CANDIDATES.values() for name in names]
    rates = {result.method: result.rank1 for result in run(faces, features, everything, tuning)}
    best = [Method(max(names, key=rates.__getitem__)) for names in _CANDIDATES.values()]
    return dict(
        zip(_CANDIDATES, run(faces, features, best, random_splits(faces, train, range(trials))), strict=True)
    )


def _cell(result: Result, published: float) -> str:
    return f"{100 * result.rank1:.1f} ± {100 * result.rank1_sd:.1f} ({published:g})"
