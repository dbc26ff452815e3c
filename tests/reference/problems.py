"""Small seeded problems that are correlated as faces are, with classes of unequal size."""

from typing import NamedTuple

import numpy as np

from crcstream.classify.arrays import unit_rows

# Fewer and more features than samples; widths below, at and past a vector's, so every masked tail is met.
SHAPES = [(5, 7), (9, 32), (14, 45), (4, 131)]


class Problem(NamedTuple):
    samples: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    truth: np.ndarray


def problem(classes, features, queries=3, seed=0, noise=0.3):
    rng = np.random.default_rng([seed, classes, features])
    sizes = rng.permutation(classes) % 9 + 1
    centres = rng.normal(size=features) + 0.7 * rng.normal(size=(classes, features))
    labels, truth = np.repeat(np.arange(classes), sizes), rng.integers(classes, size=queries)
    samples, probes = (
        unit_rows(centres[which] + noise * rng.normal(size=(len(which), features)))
        for which in (labels, truth)
    )
    return Problem(samples, np.concatenate([[0], np.cumsum(sizes)]), labels, probes, truth)
