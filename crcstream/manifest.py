"""The gallery's on-disk records. docs/gallery.md describes the format; a released one never changes."""

import hashlib
from collections.abc import Iterator
from typing import Annotated

import msgspec

from crcstream.errors import GalleryError
from crcstream.records import Recipe

FORMAT = 1

Digest = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
"""The sha256 of an object, which is also its file name."""


class Person(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: str
    """Random, and never reused: the journal and the workers know people only by this."""
    name: str
    samples: int
    crops: str
    """The object that holds their samples' crops, then those of their "not this person" examples."""
    exclusions: int = 0


class Chunk(msgspec.Struct, frozen=True):
    """A few thousand samples of whole people, so that a change rewrites one chunk and not the gallery."""

    roster: Digest
    arrays: dict[str, Digest]
    summary: dict[str, Digest]
    people: int
    samples: int


class Manifest(msgspec.Struct, frozen=True):
    recipe: Recipe
    generation: int = 0
    erasures: int = 0
    """Rises whenever a person or a sample is erased."""
    chunks: list[Chunk] = []
    projection: dict[str, Digest] = {}
    calibration: dict[str, float] | None = None

    @property
    def people(self) -> int:
        return sum(chunk.people for chunk in self.chunks)

    @property
    def samples(self) -> int:
        return sum(chunk.samples for chunk in self.chunks)

    def arrays(self) -> Iterator[str]:
        """The objects that matching needs. They hold no name and no picture."""
        yield from self.projection.values()
        for chunk in self.chunks:
            yield from chunk.arrays.values()
            yield from chunk.summary.values()


class _Envelope(msgspec.Struct):
    format: int
    sha256: str = ""
    content: msgspec.Raw = msgspec.Raw(b"null")


def encode_manifest(manifest: Manifest) -> bytes:
    content = msgspec.json.encode(manifest)
    return msgspec.json.encode(_Envelope(FORMAT, hashlib.sha256(content).hexdigest(), msgspec.Raw(content)))


def decode_manifest(data: bytes) -> Manifest:
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
        if envelope.format != FORMAT:
            raise GalleryError(
                f"the gallery has format {envelope.format}, and this crcstream reads {FORMAT}: upgrade it"
            )
        if hashlib.sha256(envelope.content).hexdigest() != envelope.sha256:
            raise GalleryError("the gallery's manifest is damaged (wrong checksum): restore it from a backup")
        return msgspec.json.decode(envelope.content, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise GalleryError(f"the gallery's manifest is damaged ({error}): restore it from a backup") from None
