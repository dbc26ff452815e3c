"""`/api/cameras`."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from crcstream.console.api.shapes import ENROLLING, Named, as_json, enrolled, gives, gives_json
from crcstream.console.state import Shared, State
from crcstream.errors import WireError
from crcstream.names import clean_name
from crcstream.wire.control import CameraStatus, Preview

router = APIRouter(prefix="/api/cameras", tags=["Cameras"])

FULL_WIDTH = 8192
_STILLS = 12

CameraName = Annotated[str, Query(description="The camera's name.")]
Width = Annotated[int, Query(ge=16, le=FULL_WIDTH, description="The most pixels across.")]


class Capture(Named):
    camera: str
    track: int | None = None
    """Whom to follow, from a preview or an event. Without it, one face must be in view."""
    seconds: float = Field(default=4, ge=0.1, le=30)
    force: bool = False
    """Add a face that would be held back as doubtful."""


def _preview(state: State, camera: str, width: int) -> Preview:
    camera = clean_name(camera)
    try:
        return state.control.preview(camera, width)
    except WireError:
        if camera not in (known.name for known in state.control.status().cameras):
            raise HTTPException(404, f"the daemon has no camera called {camera!r}") from None
        raise


@router.get("", **gives_json(list[CameraStatus]))
def list_cameras(state: Shared) -> Response:
    """Each camera's state and counters."""
    return as_json(state.control.status().cameras)


@router.get("/preview", **gives_json(Preview))
def preview(state: Shared, camera: CameraName, width: Width = FULL_WIDTH) -> Response:
    """The newest frame, as a base64 JPEG, with the faces being followed in it."""
    return as_json(_preview(state, camera, width))


@router.get("/snapshot", **gives("image/jpeg"))
def snapshot(state: Shared, camera: CameraName, width: Width = FULL_WIDTH) -> Response:
    """The newest frame alone."""
    return Response(_preview(state, camera, width).jpeg, media_type="image/jpeg")


@router.post("/capture", **ENROLLING)
async def capture(state: Shared, order: Capture) -> Response:
    """Enrol someone who is in front of a camera now."""
    name, track, stills = clean_name(order.name), order.track, []
    with state.darkroom.place():
        for _ in range(_STILLS):
            still = await asyncio.to_thread(_preview, state, order.camera, FULL_WIDTH)
            if track is None and len(still.faces) > 1:
                raise HTTPException(422, f"{len(still.faces)} faces are in view: say which with `track`")
            if track is None and still.faces:
                track = still.faces[0].track
            stills += [(still.jpeg, face.box) for face in still.faces if track and face.track == track]
            await asyncio.sleep(order.seconds / _STILLS)

        from crcstream.console.faces import enroll_stills

        return enrolled(
            await state.darkroom.with_gallery(
                lambda gallery: enroll_stills(gallery, name, order.camera, stills, order.force)
            )
        )
