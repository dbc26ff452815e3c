"""`/api/review`."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Response

from crcstream.console.api.people import Force
from crcstream.console.api.shapes import ENROLLING, Named, Shape, as_jpeg, enrolled, gives
from crcstream.console.faces import crop_of, shot_of, take_of
from crcstream.console.state import Shared, State
from crcstream.names import clean_name
from crcstream.wire.control import Doubtful

router = APIRouter(prefix="/api/review", tags=["Review"])


class Visit(Shape):
    id: int
    time: str
    camera: str
    track: int
    identity: str | None
    """The name that it narrowly got."""
    reason: str | None
    closest: str | None
    """Whom it looked most like."""
    score: float | None


def _entry(state: Shared, number: Annotated[int, Path(alias="id")]) -> Doubtful:
    for entry in state.control.review():
        if entry.id == number:
            return entry
    raise HTTPException(404, "that face is no longer up for review")


Entry = Annotated[Doubtful, Depends(_entry)]


async def _settled(state: State, entry: Doubtful, outcomes: list) -> Response:
    if (answer := enrolled(outcomes)).status_code == 200:
        await asyncio.to_thread(state.control.dismiss, entry.id)
    return answer


@router.get("")
def list_review(state: Shared) -> list[Visit]:
    """Recent faces that were rejected or narrowly named, newest first. They exist only in memory."""
    return [Visit.model_validate(entry) for entry in state.control.review()]


@router.get("/{id}/crop", **gives("image/jpeg"))
def get_crop(entry: Entry) -> Response:
    """The best view of the face."""
    return as_jpeg(crop_of(entry))


@router.get("/{id}/explain", **gives("image/png"))
async def explain(state: Shared, entry: Entry) -> Response:
    """The picture of `identify --explain` for the face."""
    with state.darkroom.place():
        picture = await state.darkroom.with_identifier(
            lambda identifier: identifier.explain(shot_of(entry, identifier.gallery.lens()))
        )
    return Response(picture, media_type="image/png")


@router.post("/{id}/confirm", **ENROLLING)
async def confirm(state: Shared, entry: Entry, who: Named, force: Force = False) -> Response:
    """Say who this is: the face becomes a sample of that person, who may be new."""
    name = clean_name(who.name)
    with state.darkroom.place():
        outcomes = await state.darkroom.with_gallery(
            lambda gallery: gallery.enroll_takes(
                [(name, [take_of(entry, gallery.lens())])], gallery.lens(), force
            )
        )
    return await _settled(state, entry, outcomes)


@router.post("/{id}/deny", **ENROLLING)
async def deny(state: Shared, entry: Entry, who: Named) -> Response:
    """Say who this is not: the face becomes one of their "not this person" examples."""
    name = (await asyncio.to_thread(state.person, who.name)).name
    with state.darkroom.place():
        outcomes = await state.darkroom.with_gallery(
            lambda gallery: gallery.exclude_takes(name, [take_of(entry, gallery.lens())], gallery.lens())
        )
    return await _settled(state, entry, outcomes)


@router.delete("/{id}", status_code=204)
def dismiss(state: Shared, entry: Entry) -> None:
    """Forget the face."""
    state.control.dismiss(entry.id)
