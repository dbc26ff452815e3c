"""Open-set rates: how many known faces get their name while only so many strangers get one."""

import numpy as np
from numpy.typing import ArrayLike

FALSE_RATES = np.array([0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1])
"""The shares of strangers named at which an ROC is kept."""


def named_rates(
    known: np.ndarray, right: np.ndarray, strangers: np.ndarray, false_rates: ArrayLike
) -> np.ndarray:
    """The share of known probes that are `right` and accepted, when at most each share of strangers is.

    `known` and `strangers` are confidences. A probe that ties with a refused stranger is refused too.
    """
    allowed = np.floor(np.asarray(false_rates) * len(strangers) + 1e-9).astype(int)
    thresholds = np.append(np.sort(strangers)[::-1], -np.inf)[allowed]
    return (right & (known > thresholds[:, None])).mean(axis=1)
