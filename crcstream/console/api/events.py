"""`/api/events`."""

from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Response
from fastapi.responses import StreamingResponse

from crcstream.console.api.shapes import as_json, gives, gives_json
from crcstream.console.state import Shared, State
from crcstream.gallery.history import read_history
from crcstream.journal import open_journal
from crcstream.names import clean_name
from crcstream.records import EVENT_TYPES, Event, EventType

router = APIRouter(prefix="/api/events", tags=["Events"])

MAX_EVENTS = 10_000
_PAGE = 500
_MAX_SEQ = 2**63 - 1

Types = Annotated[
    list[EventType] | None, Query(alias="type", description="Repeatable. All but `heartbeat` by default.")
]
OneCamera = Annotated[str | None, Query(description="Only this camera's.")]


def _need_journal(state: State) -> None:
    if not state.settings.journal.days:
        raise HTTPException(409, "the daemon's journal is turned off, so there are no past events")


@router.get("", **gives_json(list[Event]))
def history(
    state: Shared,
    person: Annotated[str | None, Query(description="Only this person's, by name or id.")] = None,
    camera: OneCamera = None,
    types: Types = None,
    since: Annotated[str | None, Query(description="An ISO date or time, or an age: 30m, 12h, 2d.")] = None,
    until: Annotated[str | None, Query(description="Up to, and without, this moment.")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_EVENTS, description="The newest so many.")] = 100,
    before: Annotated[int | None, Query(ge=0, le=_MAX_SEQ, description="Only below this `seq`.")] = None,
) -> Response:
    """Past events from the journal, oldest first."""
    _need_journal(state)
    name = state.person(person).name if person else None
    return as_json(
        list(read_history(state.gallery(), name, camera, since, until, types or (), limit, before))
    )


@router.get("/stream", **gives("text/event-stream"))
async def stream(
    state: Shared,
    camera: OneCamera = None,
    types: Types = None,
    after: Annotated[int | None, Query(ge=0, le=_MAX_SEQ, description="Start after this `seq`.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=_MAX_SEQ, description="Replaces `after`.")] = None,
) -> Response:
    """Events as they happen, as server-sent events whose `id` is the `seq`."""
    state.streams.check_room()
    if (after := after if last_event_id is None else last_event_id) is not None:
        _need_journal(state)
    camera, kinds = camera and clean_name(camera), types or [k for k in EVENT_TYPES if k != "heartbeat"]

    def wanted(event: Event) -> bool:
        return event.type in kinds and (not camera or event.camera in (None, camera))

    def backlog(seq: int) -> list[Event]:
        names = state.gallery().read(lambda snapshot: snapshot.names)
        with open_journal(state.settings.gallery) as journal:
            return list(journal.events(names, after_seq=seq, types=kinds, limit=_PAGE)) if journal else []

    events = state.streams.follow(wanted, after, backlog)
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
