"""`/api/people`."""

import asyncio
from typing import TYPE_CHECKING, Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response

from crcstream.console.api.shapes import ENROLLING, Named, Shape, as_jpeg, enrolled, gives
from crcstream.console.api.uploads import Upload, Uploaded, takes_photos
from crcstream.console.state import Shared, State, find_person
from crcstream.gallery.gallery import Gallery
from crcstream.gallery.snapshot import Snapshot
from crcstream.manifest import Person
from crcstream.names import clean_name

if TYPE_CHECKING:
    from crcstream.gallery.intake import Take

router = APIRouter(prefix="/api/people", tags=["People"])

_REVISION = 16
"""Hex digits of the hash of a person's crops."""


class Summary(Shape):
    id: str
    """Stays the same when the person is renamed."""
    name: str
    samples: int
    exclusions: int
    """How many "not this person" examples they have."""
    revision: str
    """Changes whenever the samples do."""

    @classmethod
    def of(cls, person: Person) -> "Summary":
        return cls(
            id=person.id,
            name=person.name,
            samples=person.samples,
            exclusions=person.exclusions,
            revision=person.crops[:_REVISION],
        )


class Sample(Shape):
    index: int
    origin: str
    """The file or camera that it came from."""
    excluded: bool
    """True for a "not this person" example."""


async def _key(person: Annotated[str, Path(description="A name, percent-encoded, or an id.")]) -> str:
    return unquote(person)


Key = Annotated[str, Depends(_key)]
Force = Annotated[bool, Query(description="Add photos that would be held back as doubtful.")]
Index = Annotated[int, Path(ge=0)]


def _takes(gallery: Gallery, upload: Upload) -> list["Take"]:
    from crcstream.gallery.intake import take_file

    lens = gallery.lens()
    return [take_file(lens, origin, photo.read()) for origin, photo in upload.photos]


async def _enroll(state: State, name: str, upload: Upload, force: bool) -> Response:
    force = force or upload.fields.get("force", "").lower() in ("true", "1", "yes", "on")
    return enrolled(
        await state.darkroom.with_gallery(
            lambda gallery: gallery.enroll_takes([(name, _takes(gallery, upload))], gallery.lens(), force)
        )
    )


@router.get("")
def list_people(state: Shared) -> list[Summary]:
    """Everyone enrolled, by name."""
    return [Summary.of(person) for person in state.gallery().people()]


@router.post("", **ENROLLING, openapi_extra=takes_photos(several=True, name="The person's name."))
async def enroll(
    state: Shared,
    upload: Uploaded,
    name: Annotated[str | None, Query(description="In place of the form's field.")] = None,
    force: Force = False,
) -> Response:
    """Add a person, or more samples of one. Photos sent together are checked against each other."""
    if not (name := name or upload.fields.get("name")):
        raise HTTPException(422, "no name: send it with curl -F name=NAME, or as ?name=NAME")
    return await _enroll(state, clean_name(name), upload, force)


@router.get("/{person}/samples")
def list_samples(state: Shared, key: Key) -> list[Sample]:
    """A person's samples, then their "not this person" examples."""

    def read(snapshot: Snapshot) -> list[Sample]:
        person = find_person(snapshot, key)
        origins = enumerate(snapshot.samples(person)["origin"].tolist())
        return [Sample(index=i, origin=origin, excluded=i >= person.samples) for i, origin in origins]

    return state.gallery().read(read)


@router.post("/{person}/samples", **ENROLLING, openapi_extra=takes_photos(several=True))
async def add_samples(state: Shared, key: Key, upload: Uploaded, force: Force = False) -> Response:
    """Add samples of someone who is enrolled."""
    return await _enroll(state, (await asyncio.to_thread(state.person, key)).name, upload, force)


@router.post("/{person}/exclusions", **ENROLLING, openapi_extra=takes_photos(several=True))
async def add_exclusions(state: Shared, key: Key, upload: Uploaded) -> Response:
    """Add "not this person" examples: a face closer to one than to the person never gets their name."""
    name = (await asyncio.to_thread(state.person, key)).name
    return enrolled(
        await state.darkroom.with_gallery(
            lambda gallery: gallery.exclude_takes(name, _takes(gallery, upload), gallery.lens())
        )
    )


@router.get("/{person}/samples/{index}", **gives("image/jpeg"))
def get_sample(state: Shared, key: Key, index: Index) -> Response:
    """One sample's aligned crop."""

    def read(snapshot: Snapshot) -> Response:
        person = _having(find_person(snapshot, key), index)
        # Unchecked, since hashing all of a person's crops for each thumbnail would take quadratic time.
        return as_jpeg(snapshot.objects.array(person.crops, check=False)[index]["crop"])

    return state.gallery().read(read)


@router.delete("/{person}/samples/{index}", status_code=204)
def delete_sample(
    state: Shared,
    key: Key,
    index: Index,
    revision: Annotated[str | None, Query(description="Refuse if the person's is another by now.")] = None,
) -> None:
    """Erase one sample. Those after it move up by one."""
    person = _having(state.person(key), index)
    if revision not in (None, person.crops[:_REVISION]):
        raise HTTPException(409, "the samples have changed meanwhile, so nothing was erased")
    state.darkroom.let_go()
    state.gallery().remove_samples(person.name, [index])


def _having(person: Person, index: int) -> Person:
    if index >= (count := person.samples + person.exclusions):
        raise HTTPException(404, f"{person.name!r} has no such sample; there are {count}")
    return person


# These come last and take the rest of the path, so that a slash in a name also works unescaped.


@router.get("/{person:path}")
def get_person(state: Shared, key: Key) -> Summary:
    """One person."""
    return Summary.of(state.person(key))


@router.patch("/{person:path}")
def rename_person(state: Shared, key: Key, change: Named) -> Summary:
    """Give a person another name. Their history follows."""
    person = state.person(key)
    state.gallery().rename(person.name, change.name)
    return Summary.of(state.person(person.id))


@router.delete("/{person:path}", status_code=204)
def erase_person(state: Shared, key: Key) -> None:
    """Erase a person: their crops, features and name, on disk, in the daemon and in the journal."""
    name = state.person(key).name
    state.darkroom.let_go()
    state.gallery().remove(name)
