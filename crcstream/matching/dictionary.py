"""What a gallery stores for the matcher: each sample's rows, and what is precomputed from them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crcstream.classify.spectrum import Spectrum
from crcstream.records import FeatureKind

Arrays = dict[str, np.ndarray]
EMBEDDINGS = ("sface", "onnx")


class Shard(NamedTuple):
    """Whole people, sorted by person."""

    rows: np.ndarray
    """float32 (n, k, d): each sample's own features, then those of its copies."""
    offsets: np.ndarray
    """int64 (people + 1,): person i owns rows[offsets[i]:offsets[i + 1]]."""


def sample_limit(features: FeatureKind) -> int | None:
    """The most samples that a gallery may hold, where every change redoes the whole projection."""
    return None if features in EMBEDDINGS else 2000


def sample_rows(
    features: FeatureKind, describe: Callable[[np.ndarray], np.ndarray], crop: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The rows (k, d) to store for an aligned crop whose features are `own`."""
    return np.stack([own, describe(np.ascontiguousarray(crop[:, ::-1]))])


def summarise(features: FeatureKind, shard: Shard) -> Arrays:
    """The part of the precomputation that depends on this shard alone."""
    means = np.add.reduceat(shard.rows.sum(axis=1), shard.offsets[:-1])
    means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12)
    return {"means": means}


def project(features: FeatureKind, shards: Sequence[Shard], summaries: Sequence[Arrays]) -> Arrays:
    """The part that depends on the whole gallery."""
    return Spectrum.from_samples(np.concatenate([summary["means"] for summary in summaries]))._asdict()
