"""The shapes in which a gallery hands its features to the matcher."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

Arrays = dict[str, np.ndarray]

EMBEDDINGS = ("sface", "onnx")
"""The feature kinds that come from a network. The others describe a grid of patches."""


class Shard(NamedTuple):
    """Whole people, sorted by person."""

    rows: np.ndarray
    """float32 (n, k, d): each sample's own features, then those of its copies."""
    offsets: np.ndarray
    """int64 (people + 1,): person i owns rows[offsets[i]:offsets[i + 1]]."""

    @classmethod
    def of(cls, people: Sequence[np.ndarray]) -> Self:
        """From each person's rows (samples, k, d)."""
        return cls(np.concatenate(people), np.cumsum([0, *map(len, people)], dtype=np.int64))

    def people(self) -> Iterator[np.ndarray]:
        return (self.rows[start:stop] for start, stop in pairwise(self.offsets.tolist()))


class Roll:
    """Numbers the people across the shards."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self._shards = shards
        self._starts = np.cumsum([0, *(len(shard.offsets) - 1 for shard in shards)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def locate(self, person: int) -> tuple[int, int]:
        """A person's shard, and their place in it."""
        shard = int(self._starts.searchsorted(person, "right")) - 1
        return shard, person - int(self._starts[shard])

    def rows(self, person: int) -> np.ndarray:
        shard, i = self.locate(person)
        rows, offsets = self._shards[shard]
        return rows[offsets[i] : offsets[i + 1]]


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` largest values, largest first."""
    places = np.argpartition(values, -count)[-count:] if len(values) > count > 0 else np.arange(len(values))
    return places[np.argsort(-values[places], kind="stable")][:count]
