"""A gallery of 10,000, padded with simulated people, since no real one of that size is at hand."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.openset import faces
from benchmarks.openset.galleries import HEADER
from crcstream.classify.arrays import unit_rows
from crcstream.matching.dictionary import assemble
from crcstream.matching.matcher import Matcher

PEOPLE = 10_000
PHOTOS = 5


def _like(examples: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws from the normal distribution that has the examples' mean and covariance."""
    flat = examples.reshape(len(examples), -1)
    drawn = rng.multivariate_normal(flat.mean(axis=0), np.cov(flat.T), count, method="eigh")
    return drawn.reshape(count, *examples.shape[1:])


def simulation_table(arguments, scratch: Path) -> Iterator[tuple]:
    """The probes are real. Simulated people have no true look-alikes, so false names are understated."""
    lens, rng = faces.open_lens(arguments.models, "neural"), np.random.default_rng(0)
    real = faces.photo_rows(lens, faces.lfw_people(arguments.data, "report"))
    strangers, models = (
        faces.photo_rows(lens, [faces.lfw_strangers(arguments.data, part)])[0] for part in ("report", "fit")
    )
    variations = np.concatenate([rows - rows.mean(axis=0) for rows in real])
    count = PEOPLE - len(real)
    # A single photo is a person plus variation, so it is shortened to the length of a person's mean.
    centres = _like(models, count, rng) * np.sqrt(1 - (variations**2).sum(axis=2).mean())
    varied = _like(variations, count * PHOTOS, rng).reshape(count, PHOTOS, *models.shape[1:])
    people = [rows[:PHOTOS] for rows in real] + list(unit_rows(centres[:, None] + varied))
    matcher = Matcher("sface", *assemble("sface", people), "crc-rls", None)

    def name(probe: np.ndarray) -> int | None:
        ranking = matcher.rank(probe)
        return ranking.person if ranking.risk <= faces.RATE and not ranking.ambiguous else None

    names = [(i, name(probe)) for i, rows in enumerate(real) for probe in rows[PHOTOS:, 0]]
    yield HEADER
    yield (
        f"100 x 5 photos and {count:,} simulated people",
        faces.share([given == i for i, given in names]),
        sum(given not in (i, None) for i, given in names),
        faces.share([name(probe) is not None for probe in strangers[:, 0]]),
    )
