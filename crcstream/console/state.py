"""What the routes share, and how they find the person that a URL names."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from crcstream.console.darkroom import Darkroom
from crcstream.console.metrics import Metrics
from crcstream.console.relay import Relay
from crcstream.console.streams import Streams
from crcstream.gallery.gallery import Gallery
from crcstream.gallery.snapshot import Snapshot
from crcstream.manifest import Person
from crcstream.names import clean_name
from crcstream.settings import Settings
from crcstream.wire.control import Control


class State:
    def __init__(self, settings: Settings, relay: Relay) -> None:
        self.settings = settings
        self.control = Control(settings.gallery)
        self.darkroom = Darkroom(settings)
        self.streams = Streams(relay)
        self.metrics = Metrics(self.control, relay)

    def gallery(self) -> Gallery:
        """A new one for each request, so that nothing it has read outlives an erasure."""
        return Gallery(self.settings)

    def person(self, key: str) -> Person:
        return self.gallery().read(lambda snapshot: find_person(snapshot, key))


def find_person(snapshot: Snapshot, key: str) -> Person:
    """By id, or else by name."""
    name, people = clean_name(key), list(snapshot.people())
    found = [p for p in people if p.id == key] or [p for p in people if p.name == name]
    if not found:
        raise HTTPException(404, f"nobody called {name!r} is enrolled")
    return found[0]


async def _state(request: Request) -> State:
    return request.app.state.console


Shared = Annotated[State, Depends(_state)]
