"""Misses under disguises and poor cameras, beside the ways that other programs match the same embeddings."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.stats import trim_mean

from benchmarks.openset import faces
from benchmarks.openset.disguises import CONDITIONS
from crcstream.classify.arrays import unit_rows
from crcstream.matching.dictionary import assemble
from crcstream.matching.matcher import Matcher

DRAWS = 10
PHOTOS = 5
RATES = (0.01, faces.RATE)

Scorer = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Probes (n, d) -> each one's closest person, and a score."""


def nearest_cosine(people: list[np.ndarray]) -> Scorer:
    samples = np.array([rows[:, 0] for rows in people])
    return lambda probes: _best((samples @ probes.T).max(axis=1).T)


def trimmed_mean(people: list[np.ndarray]) -> Scorer:
    """Frigate's rule: the cosine to each person's mean, less the top and bottom 15% of each coordinate."""
    means = unit_rows([trim_mean(rows[:, 0], 0.15) for rows in people])
    return lambda probes: _best(probes @ means.T)


def collaborative(people: list[np.ndarray]) -> Scorer:
    """The score is minus the risk, and an ambiguous match is no match."""
    matcher = Matcher("sface", *assemble("sface", people), "crc-rls", None)

    def score(probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rankings = list(map(matcher.rank, probes))
        return np.array([r.person for r in rankings]), np.array(
            [-1 if r.ambiguous else -r.risk for r in rankings]
        )

    return score


def _best(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return scores.argmax(axis=1), scores.max(axis=1)


def _scores(
    scorer: Callable, rows: list, probes: list, strangers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of known faces (minus infinity for the wrong person) and of strangers, over every draw."""
    rng, known, unknown = np.random.default_rng(0), [], []
    for _ in range(DRAWS):
        orders = [rng.permutation(len(own)) for own in rows]
        score = scorer([own[order[:PHOTOS]] for own, order in zip(rows, orders, strict=True)])
        held = [
            (i, probes[i][j].features)
            for i, order in enumerate(orders)
            for j in order[PHOTOS:]
            if probes[i][j]
        ]
        who, scores = score(np.array([features for _, features in held]))
        known.append(np.where(who == [i for i, _ in held], scores, -np.inf))
        unknown.append(score(strangers)[1])
    return np.concatenate(known), np.concatenate(unknown)


def occlusion_table(arguments, scratch: Path) -> Iterator[tuple]:
    """Strangers are spoilt like the known faces. A face that the detector loses counts for no method."""
    lens = faces.open_lens(arguments.models, "neural")
    people = [
        [f for f in files if faces.labelled_shot(lens, f)]
        for files in faces.lfw_people(arguments.data, "report")
    ]
    rows = faces.photo_rows(lens, people)
    yield (
        "Probes",
        "Nearest cosine",
        "Trimmed mean",
        "crcstream",
        "Default settings: missed",
        "strangers named",
    )
    for condition in CONDITIONS:
        *probes, others = (
            [faces.labelled_shot(lens, file, condition, "report") for file in files]
            for files in (*people, faces.lfw_strangers(arguments.data, "report"))
        )
        strangers, cells = np.array([shot.features for shot in others if shot]), []
        for scorer in (nearest_cosine, trimmed_mean, collaborative):
            known, unknown = _scores(scorer, rows, probes, strangers)
            cells.append(
                " / ".join(f"{np.mean(known <= np.quantile(unknown, 1 - rate)):.1%}" for rate in RATES)
            )
        yield (
            condition,
            *cells,
            f"{np.mean(known < -faces.RATE):.1%}",
            f"{np.mean(unknown >= -faces.RATE):.2%}",
        )
