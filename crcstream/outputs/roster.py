"""Swaps names for ids and back, so that no event waits in a queue with a name that may be erased."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from crcstream.errors import GalleryError
from crcstream.gallery.snapshot import Snapshot, read_latest
from crcstream.records import Event


class Roster:
    """Reads only the gallery's lists of people, and maps none of its arrays."""

    def __init__(self, gallery: Path) -> None:
        self._gallery, self._lock = gallery, threading.Lock()
        self._snapshot: Snapshot | None = None
        self._names: dict[str, str] = {}
        self._ids: dict[str, str] = {}

    def names(self) -> Mapping[str, str]:
        """By id, as on disk now. While the gallery is unreadable, the last that were read."""
        with self._lock, suppress(GalleryError):
            read_latest(self._gallery, self._adopt, self._snapshot)
        return self._names

    def _adopt(self, snapshot: Snapshot) -> None:
        if (names := snapshot.names) is not self._names:
            # An event can still be on its way under the name that someone had a moment ago.
            former = {name: person for person, name in self._names.items() if person in names}
            self._ids = former | {name: person for person, name in names.items()}
            self._snapshot, self._names = snapshot, names

    def sealed(self, event: Event) -> Event:
        """With the person's id as its `identity`."""
        if event.identity is None:
            return event
        self.names()
        return replace(event, identity=self._ids.get(event.identity))

    def named(self, sealed: Event) -> Event:
        """With the name that the person has now, or none if they have been erased."""
        return replace(sealed, identity=sealed.identity and self.names().get(sealed.identity))

    def seals(self) -> Mapping[str, str]:
        """Given to the journal in place of the names, this makes it yield sealed events."""
        return {person: person for person in self.names()}
