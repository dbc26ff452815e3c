"""One generation of a gallery, for reading."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from crcstream.errors import GalleryError
from crcstream.gallery.objects import DamagedObject, Objects
from crcstream.manifest import Chunk, Manifest, Person, decode_manifest
from crcstream.names import clean_name

MANIFEST = "manifest.json"
OBJECTS = "objects"

SAMPLE = np.dtype([("crop", "u1", (112, 112, 3)), ("origin", "<U64")])
"""An aligned BGR crop, and the name of the file or camera that it came from."""

T = TypeVar("T")
_ROSTER = msgspec.json.Decoder(list[Person])


class Snapshot:
    def __init__(self, manifest: Manifest, objects: Objects, previous: "Snapshot | None" = None) -> None:
        """What `previous` has already read and checked is not read again."""
        self.manifest, self.objects = manifest, objects
        rosters, arrays = (previous._rosters, previous._arrays) if previous else ({}, {})
        self._rosters: dict[str, list[Person]] = {
            c.roster: rosters[c.roster] for c in manifest.chunks if c.roster in rosters
        }
        self._arrays: dict[str, np.ndarray] = {d: arrays[d] for d in manifest.arrays() if d in arrays}

    def roster(self, chunk: Chunk) -> list[Person]:
        if chunk.roster not in self._rosters:
            try:
                self._rosters[chunk.roster] = _ROSTER.decode(self.objects.read(chunk.roster))
            except ValueError:
                raise DamagedObject(chunk.roster, "is not a list of people") from None
        return self._rosters[chunk.roster]

    def people(self) -> Iterator[Person]:
        for chunk in self.manifest.chunks:
            yield from self.roster(chunk)

    @cached_property
    def names(self) -> dict[str, str]:
        """Each person's name, by id."""
        return {person.id: person.name for person in self.people()}

    def person(self, name: str) -> Person:
        name = clean_name(name)
        for person in self.people():
            if person.name == name:
                return person
        raise GalleryError(f"nobody called {name!r} is enrolled; `crcstream gallery list` shows who is")

    def samples(self, person: Person) -> np.ndarray:
        """SAMPLE records: the person's own, then their "not this person" examples."""
        samples = self.objects.array(person.crops)
        if samples.dtype != SAMPLE or samples.shape != (person.samples + person.exclusions,):
            raise DamagedObject(person.crops, "does not hold that person's crops")
        return samples

    def arrays(self, digests: dict[str, str]) -> dict[str, np.ndarray]:
        for digest in set(digests.values()) - self._arrays.keys():
            self._arrays[digest] = self.objects.array(digest)
        return {name: self._arrays[digest] for name, digest in digests.items()}

    def digests(self) -> set[str]:
        """Every object that this generation is made of."""
        rosters = {chunk.roster for chunk in self.manifest.chunks}
        crops = [person.crops for chunk in self.manifest.chunks for person in self.roster(chunk)]
        return {*self.manifest.arrays(), *rosters, *crops}


def read_manifest(folder: Path) -> Manifest | None:
    """None where no gallery has been made yet."""
    try:
        return decode_manifest((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        if (folder / OBJECTS).is_dir() and any((folder / OBJECTS).iterdir()):
            raise GalleryError(
                f"the gallery {folder} has lost its {MANIFEST}: restore it from a backup"
            ) from None
        return None
    except PermissionError:
        raise GalleryError(
            f"the gallery {folder} belongs to another user: use sudo, or another --gallery"
        ) from None
    except OSError as error:
        raise GalleryError(f"cannot read the gallery {folder}: {error.strerror}") from None


def read_latest(folder: Path, read: Callable[[Snapshot], T], previous: Snapshot | None = None) -> T:
    """`read` of the current generation. Readers take no lock, and try again if a writer got between."""
    manifest = read_manifest(folder)
    while manifest:
        try:
            current = previous and previous.manifest == manifest
            return read(
                previous if previous and current else Snapshot(manifest, Objects(folder / OBJECTS), previous)
            )
        except DamagedObject:
            tried, manifest = manifest, read_manifest(folder)
            if manifest == tried:
                raise
    raise GalleryError(f"there is no gallery at {folder}; `crcstream enroll NAME PHOTO...` makes one")
