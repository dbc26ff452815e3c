"""`crcstream watch` and `crcstream history`."""

import csv
import logging
import sys
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crcstream.cli.options import Config, GalleryPath, Json, Key, gallery_for, print_table, settings_for
from crcstream.errors import SettingsError, WireError

if TYPE_CHECKING:
    from crcstream.records import Event

_COLUMNS = ("seq", "time", "type", "camera", "track", "identity", "score", "reason", "state")


def show_event(event: "Event", json: bool) -> None:
    if json:
        print(event.to_json().decode(), flush=True)
    elif event.type != "heartbeat":
        what = event.identity or event.state or event.reason or "(nobody enrolled)"
        more = f"  {event.detail}" if event.detail else ""
        more += "" if event.track is None else f"  track {event.track}, frame {event.frame}"
        more += f", score {event.score:.2f}" if event.type == "identified" else ""
        clock = datetime.fromisoformat(event.time).astimezone()
        print(f"{clock:%T}  {event.camera}  {event.type:<10}  {what}{more}", flush=True)


def watch(
    connect: Annotated[
        str | None, Option(metavar="ENDPOINT", help="The daemon's --publish endpoint.")
    ] = None,
    since: Annotated[
        int | None, Option(metavar="SEQ", help="First replay every event after this one.")
    ] = None,
    present: Annotated[bool, Option("--present", help="Print who is in view now, and stop.")] = False,
    json: Json = False,
    key: Key = None,
    gallery: GalleryPath = None,
    config: Config = None,
) -> None:
    """Print a daemon's events as they happen."""
    from crcstream import client
    from crcstream.addresses import leaves_machine
    from crcstream.wire.control import Control

    settings = settings_for(config, publish=connect, key=key, gallery=gallery)
    endpoint = settings.feed
    if not settings.publish:
        with suppress(WireError):  # the gallery's daemon knows where it publishes
            endpoint = Control(settings.gallery).status().publish
    key = settings.key if leaves_machine(endpoint) else None
    if present:
        for event in client.present(endpoint, key=key):
            show_event(event, json)
        return
    silent = False
    with client.subscribe(endpoint, since=since, key=key, timeout=7) as events, suppress(KeyboardInterrupt):
        while True:
            try:
                show_event(next(events), json)
                silent = False
            except TimeoutError:
                if not silent:
                    logging.getLogger(__name__).warning("nothing from %s; waiting for the daemon", endpoint)
                silent = True


def history(
    person: Annotated[str | None, Option(metavar="NAME", help="Only this person's events.")] = None,
    camera: Annotated[str | None, Option(metavar="NAME", help="Only this camera's.")] = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="From an ISO date or time, or so long ago: 30m, 12h, 2d.")
    ] = None,
    until: Annotated[str | None, Option(metavar="WHEN", help="Up to, and without, this moment.")] = None,
    type: Annotated[
        list[str] | None, Option(metavar="TYPE", help="Only these; repeatable. All but heartbeat by default.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the newest N.")] = None,
    json: Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    gallery: GalleryPath = None,
    config: Config = None,
) -> None:
    """Look up past events in the journal, oldest first."""
    if json and as_csv:
        raise SettingsError("give --json or --csv, not both")
    from crcstream.gallery.history import read_history

    events = read_history(gallery_for(config, gallery), person, camera, since, until, type or (), limit)
    rows = ([getattr(event, column) for column in _COLUMNS] for event in events)
    if json:
        sys.stdout.buffer.writelines(event.to_json() + b"\n" for event in events)
    elif as_csv:
        writer = csv.writer(sys.stdout)
        writer.writerow(_COLUMNS)
        writer.writerows([_inert(cell) for cell in row] for row in rows)
    else:
        print_table([column.upper() for column in _COLUMNS], rows)


def _inert(cell: object) -> object:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
