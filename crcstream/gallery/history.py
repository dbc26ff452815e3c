"""Past events, filtered as people ask for them."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from crcstream.errors import GalleryError, SettingsError
from crcstream.gallery.gallery import Gallery
from crcstream.journal import FILE, open_journal
from crcstream.names import clean_name
from crcstream.records import EVENT_TYPES, Event, check_event_types

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_moment(text: str) -> float:
    """Unix time. A date or time without a zone is local."""
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text):
        return time.time() - float(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise SettingsError(
            f"{text!r} is not a time; write 2027-01-31, 2027-01-31T18:00, or an age such as 30m or 2d"
        ) from None


def read_history(
    gallery: Gallery,
    person: str | None = None,
    camera: str | None = None,
    since: str | None = None,
    until: str | None = None,
    types: Sequence[str] = (),
    limit: int | None = None,
    before_seq: int | None = None,
) -> Iterator[Event]:
    """Oldest first; with `limit`, the newest so many. Heartbeats come only if `types` asks for them."""
    check_event_types(types)
    names, wanted = gallery.read(
        lambda snapshot: (snapshot.names, snapshot.person(person).id if person else None)
    )
    start, end = (parse_moment(moment) if moment else None for moment in (since, until))
    camera = clean_name(camera) if camera else None
    if not (gallery.path / FILE).exists():
        raise GalleryError("this gallery has no journal: no daemon has served it with the journal on")

    def events() -> Iterator[Event]:
        with open_journal(gallery.path) as journal:
            if journal:
                found = journal.events(
                    names,
                    person=wanted,
                    camera=camera,
                    since=start,
                    until=end,
                    before_seq=before_seq,
                    types=types or [kind for kind in EVENT_TYPES if kind != "heartbeat"],
                    limit=limit or -1,
                    newest_first=bool(limit),
                )
                yield from reversed(list(found)) if limit else found

    return events()
