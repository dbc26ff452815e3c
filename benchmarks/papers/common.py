"""The public face sets with the papers' splits, and the command line and tables that the benchmarks share."""

import argparse
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from crcstream.errors import InputError
from crcstream.evaluation.faces import FaceSet, list_people, read_crops
from crcstream.evaluation.splits import Split, draw_split

YALE_SIZE = (48, 54)
"""Width and height of the CRC paper's Yale B crops, where nothing hides them."""


def choose(parser: argparse.ArgumentParser, known: Collection[str]) -> tuple[list[str], Path]:
    """The experiments asked for (default: all), and the data folder."""
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="holds yaleb, orl and lfw_aligned"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    return arguments.names or list(known), arguments.data


@cache
def load(data: Path, name: str) -> FaceSet:
    try:
        return read_crops(list_people(data / name))
    except InputError as error:
        raise SystemExit(f"error: {error}; name the benchmark data with --data") from None


def random_splits(faces: FaceSet, train: int, seeds: Iterable[int], strangers: float = 0) -> list[Split]:
    return [draw_split(faces.labels, seed, train, strangers) for seed in seeds]


def lighting_split(yale: FaceSet) -> Split:
    """Subsets 1 and 2 enrolled and Subset 3 as probes, by the light's angle from the camera."""
    bearings = [re.findall(r"[AE]([+-]\d+)", path.stem) for path in yale.paths]
    angles = np.degrees(np.arccos(np.cos(np.radians(np.array(bearings, float))).prod(axis=1)))
    return Split(
        np.flatnonzero(angles < 25.5), np.flatnonzero((angles >= 25.5) & (angles < 52)), np.arange(0)
    )


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)


def beside(rates: Sequence[float], published: Sequence[float] | None) -> list[str]:
    """Cells of our rates in percent, each with the paper's in brackets if there is one."""
    cells = [f"{100 * rate:.1f}" for rate in rates]
    return (
        [f"{cell} ({figure:g})" for cell, figure in zip(cells, published, strict=True)]
        if published
        else cells
    )
