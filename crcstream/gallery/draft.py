"""The next generation of a gallery, built by changing people and rewriting only their chunks."""

import secrets
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import msgspec
import numpy as np

from crcstream.errors import GalleryError
from crcstream.gallery.snapshot import Snapshot
from crcstream.manifest import Chunk, Manifest, Person
from crcstream.matching.dictionary import Shard, project, sample_limit, summarise
from crcstream.records import Recipe

CHUNK_SAMPLES = 4096


class Entry(NamedTuple):
    person: Person
    rows: np.ndarray
    """float32 (samples, copies, d)."""
    excluded: np.ndarray
    """float32 (exclusions, d)."""


def read_entries(snapshot: Snapshot, chunk: Chunk) -> Iterator[Entry]:
    arrays = snapshot.arrays(chunk.arrays)
    offsets, excluded_offsets = arrays["offsets"].tolist(), arrays["excluded_offsets"].tolist()
    for i, person in enumerate(snapshot.roster(chunk)):
        rows = arrays["rows"][offsets[i] : offsets[i + 1]]
        yield Entry(person, rows, arrays["excluded"][excluded_offsets[i] : excluded_offsets[i + 1]])


class Draft:
    def __init__(self, base: Snapshot, recipe: Recipe | None = None) -> None:
        """With a `recipe`, start from nobody, for features made another way."""
        self.base = base
        self.recipe = recipe or base.manifest.recipe
        self.calibration = base.manifest.calibration if self.recipe == base.manifest.recipe else None
        self.erases = False
        self._edited = recipe is not None
        self._chunks: list[Chunk | dict[str, Entry]] = [] if recipe else list(base.manifest.chunks)
        self._room = CHUNK_SAMPLES - base.manifest.chunks[-1].samples if self._chunks else 0

    @cached_property
    def _homes(self) -> dict[str, int]:
        """The position of each name's chunk."""
        chunks = [chunk for chunk in self._chunks if isinstance(chunk, Chunk)]
        return {person.name: i for i, chunk in enumerate(chunks) for person in self.base.roster(chunk)}

    @property
    def changed(self) -> bool:
        return self._edited or self.calibration != self.base.manifest.calibration

    def _opened(self, position: int) -> dict[str, Entry]:
        chunk = self._chunks[position]
        if isinstance(chunk, Chunk):
            chunk = self._chunks[position] = {
                entry.person.name: entry for entry in read_entries(self.base, chunk)
            }
        return chunk

    def get(self, name: str) -> Entry | None:
        return self._opened(self._homes[name])[name] if name in self._homes else None

    def entry(self, person: Person) -> Entry:
        return self._opened(self._homes[person.name])[person.name]

    def put(self, entry: Entry) -> None:
        name, self._edited = entry.person.name, True
        if name not in self._homes:
            if self._room < len(entry.rows):
                self._chunks.append({})
                self._room = CHUNK_SAMPLES
            self._room -= len(entry.rows)
            self._homes[name] = len(self._chunks) - 1
        self._opened(self._homes[name])[name] = entry

    def store(self, name: str, samples: np.ndarray, rows: np.ndarray, excluded: np.ndarray) -> None:
        """Set all that is kept of a person: SAMPLE records for `rows` and then for `excluded`."""
        known = self.get(name)
        identifier = known.person.id if known else secrets.token_hex(8)
        person = Person(identifier, name, len(rows), self.base.objects.put_array(samples), len(excluded))
        self.put(Entry(person, rows, excluded))

    def pop(self, name: str) -> Entry:
        self._edited = True
        return self._opened(self._homes.pop(name)).pop(name)

    def finish(self) -> Manifest:
        """Write the changed chunks and the projection, and return a manifest that names them."""
        old, features = self.base.manifest, self.recipe.features
        chunks = [
            chunk if isinstance(chunk, Chunk) else self._write(list(chunk.values()))
            for chunk in self._chunks
            if chunk
        ]
        samples, limit = sum(chunk.samples for chunk in chunks), sample_limit(features)
        if limit and samples > limit:
            raise GalleryError(
                f"a gallery of {features} features holds at most {limit} samples, not {samples}"
            )
        projection = old.projection if chunks else {}
        if chunks and self._edited:
            # Hashing every chunk would cost more than the change. Whoever matches checks them first.
            load = partial(self.base.objects.array, check=False)
            shards = [Shard(load(c.arrays["rows"]), load(c.arrays["offsets"], check=True)) for c in chunks]
            summaries = [{name: load(digest) for name, digest in chunk.summary.items()} for chunk in chunks]
            projection = self._put(project(features, shards, summaries))
        return Manifest(
            self.recipe, old.generation + 1, old.erasures + self.erases, chunks, projection, self.calibration
        )

    def _write(self, entries: list[Entry]) -> Chunk:
        people = [entry.person for entry in entries]
        shard = Shard(np.concatenate([e.rows for e in entries]), np.cumsum([0] + [p.samples for p in people]))
        arrays = shard._asdict() | {
            "ids": np.array([person.id for person in people], "S16"),
            "excluded": np.concatenate([entry.excluded for entry in entries]),
            "excluded_offsets": np.cumsum([0] + [person.exclusions for person in people]),
        }
        roster = self.base.objects.put(msgspec.json.encode(people))
        summary = summarise(self.recipe.features, shard)
        return Chunk(roster, self._put(arrays), self._put(summary), len(people), len(shard.rows))

    def _put(self, arrays: dict[str, np.ndarray]) -> dict[str, str]:
        return {name: self.base.objects.put_array(array) for name, array in arrays.items()}
