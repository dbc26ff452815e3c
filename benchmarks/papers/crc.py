"""Zhang et al., "Collaborative Representation based Classification for Face Recognition"."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_image

from benchmarks.papers.common import YALE_SIZE, beside, lighting_split, load, print_table, random_splits
from crcstream.evaluation.damage import Damage
from crcstream.evaluation.experiment import run
from crcstream.evaluation.features import Features
from crcstream.evaluation.methods import Method
from crcstream.evaluation.splits import draw_split

Published = dict[str, Sequence[float] | None]

EIGENFACES = Features("eigenfaces", (300,), YALE_SIZE)


def table_6(data: Path) -> None:
    published: Published = {
        "nn": (78.5, 90.0, 91.6),
        "lrc": (93.1, 95.1, 95.9),
        "rns-l2:alpha=0.001": (94.6, 95.8, 96.3),
        "svm": (93.4, 96.4, 97.0),
        "s-src": (93.8, 96.8, 97.9),
        "crc-rls": (92.5, 96.3, 97.9),
    }
    yale = load(data, "yaleb")
    methods, splits = [Method(name) for name in published], random_splits(yale, 32, range(5))
    plain, equalised = (
        run(yale, replace(EIGENFACES, dimensions=(50, 150, 300), equalise=equalise), methods, splits)
        for equalise in (False, True)
    )
    rows = [
        [
            f"`{name}`",
            *beside([result.rank1 for result in plain if result.method == name], figures),
            *beside([result.rank1 for result in equalised if result.method == name], None),
        ]
        for name, figures in published.items()
    ]
    header = ["Method", 50, 150, 300, "50, equalised", "150, equalised", "300, equalised"]
    print_table("Table 6: Yale B, by number of Eigenfaces", header, rows)


def table_10(data: Path) -> None:
    published: Published = {
        "nn": (30.2, 45.9),
        "lrc": (33.8, 52.9),
        "svm": (44.3, 63.0),
        "s-src:alpha=0.01": (53.5, 75.5),
        "crc-rls:alpha=0.1": (54.0, 76.8),
    }
    lfw = load(data, "lfw_aligned")
    top, left = (lfw.crops.shape[1] - 150) // 2, (lfw.crops.shape[2] - 80) // 2
    lfw = lfw._replace(crops=lfw.crops[:, top : top + 150, left : left + 80])
    methods = [Method(name) for name in published]
    splits = [draw_split(lfw.labels, None, train)._replace(strangers=np.arange(0)) for train in (5, 10)]
    columns = [run(lfw, Features("lbp"), methods, [split]) for split in splits]
    rows = [
        [f"`{name}`", *beside([results[place].rank1 for results in columns], published[name])]
        for place, name in enumerate(published)
    ]
    print_table("Table 10: LFW, LBP", ["Method", "LFW-6", "LFW-11"], rows)


def table_11(data: Path) -> None:
    robust = (100, 100, 100, 97.1, 92.3, 82.3)
    published: Published = {
        "nn": (94.0, 92.9, 85.4, 73.7, 62.9, 45.7),
        "lrc": (100, 100, 95.8, 81.0, 63.8, 44.8),
        "s-src": (100, 99.6, 93.4, 77.5, 60.9, 45.9),
        "r-src": (100, 100, 99.8, 98.5, 90.3, 65.3),
        "crc-rls": (100, 100, 95.8, 85.7, 72.8, 59.2),
        "r-crc:alpha=0.1": robust,
        "r-crc": robust,
        "blocks-crc-rls": None,
        "blocks-r-crc": None,
    }
    shares = [tenths / 10 for tenths in range(6)]
    _damage_table(
        "Table 11: Yale B, by area hidden", data, published, [Damage("occlusion", s) for s in shares]
    )
    for name in ("flower.jpg", "china.jpg"):
        picture = load_sample_image(name)[:, 106:533, ::-1].copy()  # the middle square, in BGR
        damages = [Damage("occlusion", share, picture) for share in shares[3:]]
        methods: Published = dict.fromkeys(["nn", "r-crc", "blocks-r-crc"])
        _damage_table(f"Table 11 with scikit-learn's {name} as the occluder", data, methods, damages)


def table_12(data: Path) -> None:
    robust = (100, 100, 100, 100, 100, 100, 100, 90.5, 51.0, 15.9)
    published: Published = {
        "nn": (94.0, 96.7, 97.1, 94.5, 85.4, 68.4, 46.8, 25.4, 11.0, 4.6),
        "lrc": (100, 100, 100, 99.1, 95.6, 80.4, 50.3, 26.0, 9.9, 6.2),
        "r-src": (100, 100, 100, 100, 100, 100, 99.3, 90.7, 37.5, 7.1),
        "crc-rls": (100, 100, 100, 99.8, 98.9, 96.4, 79.9, 45.7, 13.2, 4.2),
        "r-crc": robust,
        "r-crc:iterations=15,growth=1.4": robust,
    }
    damages = [Damage("corruption", tenths / 10) for tenths in range(10)]
    _damage_table("Table 12: Yale B, by share of pixels corrupted", data, published, damages)


def _damage_table(title: str, data: Path, published: Published, damages: list[Damage]) -> None:
    yale, rows = load(data, "yaleb"), []
    for name, figures in published.items():
        draws = 1 if name in ("s-src", "r-src") else 3
        results = run(yale, Features("pixels"), [Method(name)], [lighting_split(yale)] * draws, damages)
        rows.append([f"`{name}`", *beside([result.rank1 for result in results], figures)])
    print_table(title, ["Method", *(f"{damage.share:.0%}" for damage in damages)], rows)


def figure_6(data: Path) -> None:
    alphas = 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1
    yale = load(data, "yaleb")
    splits = random_splits(yale, 32, [0])
    rows = []
    for name in ("s-src", "crc-rls"):
        results = run(yale, EIGENFACES, [Method(f"{name}:alpha={alpha}") for alpha in alphas], splits)
        rows.append([f"`{name}`", *beside([result.rank1 for result in results], None)])
    print_table(
        "Figure 6: Yale B, 300 Eigenfaces, by λ", ["Method", *(f"{alpha:g}" for alpha in alphas)], rows
    )


def validation(data: Path) -> None:
    rates = 0.001, 0.01, 0.05, 0.1, 0.3
    rules = {
        "`crc-rls`, by SCI": Method("crc-rls", sci=True),
        "`s-src`, by SCI": Method("s-src", sci=True),
        "`crc-rls`, by residual": Method("crc-rls"),
        "`svm`, by margin": Method("svm"),
        "`lrc`, by residual": Method("lrc"),
        "`nn`, by distance": Method("nn"),
    }
    yale = load(data, "yaleb")
    results = run(yale, EIGENFACES, list(rules.values()), random_splits(yale, 32, range(3), strangers=0.5))
    rows = [
        [rule, *beside([result.roc[rate] for rate in rates], None)]
        for rule, result in zip(rules, results, strict=True)
    ]
    header = ["Rule", *(f"{100 * rate:g}%" for rate in rates)]
    print_table("Section 4.5: Yale B, known faces rightly named, by share of strangers named", header, rows)
