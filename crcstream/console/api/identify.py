"""`/api/identify`."""

import msgspec
from fastapi import APIRouter, HTTPException, Response

from crcstream.console.api.shapes import as_json, gives_json
from crcstream.console.api.uploads import Uploaded, takes_photos
from crcstream.console.state import Shared
from crcstream.records import Match

router = APIRouter(tags=["Identify"])


class Faces(msgspec.Struct):
    faces: list[Match]


@router.post(
    "/api/identify",
    response_class=Response,
    openapi_extra=gives_json(Faces)["openapi_extra"] | takes_photos(several=False),
)
async def identify(state: Shared, upload: Uploaded) -> Response:
    """Name the faces in one photo, largest first. Nothing is kept, and no event is published."""
    if len(upload.photos) > 1:
        raise HTTPException(422, "send one photo at a time")
    [(_, photo)] = upload.photos
    matches = await state.darkroom.with_identifier(lambda identifier: identifier.identify(photo.read()))
    return as_json(Faces(matches))
