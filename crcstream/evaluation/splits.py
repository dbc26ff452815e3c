"""Who is enrolled with which pictures, and which pictures are the probes."""

from typing import NamedTuple

import numpy as np

from crcstream.errors import InputError


class Split(NamedTuple):
    """Indices into a face set."""

    enrolled: np.ndarray
    probes: np.ndarray  # other pictures of the enrolled people
    strangers: np.ndarray  # pictures of people who are not enrolled


def draw_split(labels: np.ndarray, seed: int | None, train: int | None = None, strangers: float = 0) -> Split:
    """Enrol `train` pictures of each person (default: half), and leave out a share of people as strangers.

    Anyone with too few pictures to leave a probe is a stranger too. With no seed nothing is shuffled: the
    first pictures of the first people are enrolled.
    """
    shuffled = np.asarray if seed is None else np.random.default_rng(seed).permutation
    people = [shuffled(np.flatnonzero(labels == label)) for label in shuffled(np.unique(labels))]
    least = (train or 1) + 1
    eligible = [pictures for pictures in people if len(pictures) >= least]
    if len(eligible) < 2:
        raise InputError(
            f"this needs two people with at least {least} pictures each, and found {len(eligible)}"
        )
    known = eligible[: max(2, len(eligible) - round(strangers * len(eligible)))]
    enrolled = np.sort(np.concatenate([pictures[: train or (len(pictures) + 1) // 2] for pictures in known]))
    is_known = np.isin(labels, labels[enrolled])
    return Split(enrolled, np.setdiff1d(np.flatnonzero(is_known), enrolled), np.flatnonzero(~is_known))
