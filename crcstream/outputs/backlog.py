"""The events that one webhook has yet to get: the newest in memory, and the rest in the journal."""

import hashlib
import logging
import threading
from collections import deque
from contextlib import suppress

from crcstream.errors import GalleryError
from crcstream.journal import open_journal
from crcstream.outputs.notes import Note
from crcstream.outputs.roster import Roster
from crcstream.records import Event
from crcstream.settings import Settings, Webhook

log = logging.getLogger(__name__)

IN_MEMORY = 1000


class Backlog:
    """Holds sealed events. `add` and `close` are for the listening thread, the rest for the sending one."""

    def __init__(self, hook: Webhook, settings: Settings, roster: Roster) -> None:
        self._types, self._gallery, self._roster = hook.types, settings.gallery, roster
        self._journalled = bool(settings.journal.days)
        self._recent: deque[Event] = deque(maxlen=IN_MEMORY)
        self._changed, self._closed = threading.Condition(), False
        label = hashlib.sha256(" ".join([hook.url, *sorted(hook.types)]).encode()).hexdigest()[:16]
        self.cursor = Note(settings.gallery, f"webhook-{label}", int)
        self._seq = 0
        with suppress(GalleryError), open_journal(settings.gallery) as journal:
            if journal and self._journalled:
                # A new webhook is not sent the past. A cursor past the end is from a journal that is gone.
                last, saved = journal.last_seq(), self.cursor.read()
                self.advance(last if saved is None else saved if saved <= last else 0)

    def add(self, event: Event) -> None:
        with self._changed:
            self._recent.append(event)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def pause(self, seconds: float) -> bool:
        """False, at once, if it is closed."""
        with self._changed:
            return not self._changed.wait_for(lambda: self._closed, seconds)

    def take(self) -> Event | None:
        """Waits for the next event of the wanted types. None once it is closed and empty."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._recent or self._closed)
                head = self._recent[0] if self._recent else None
            if (not head or head.seq > self._seq + 1) and (missed := self._missed(head)):
                return missed
            if not head:
                return None
            with self._changed:
                if self._recent[0] is not head:
                    continue  # pushed out meanwhile
                self._recent.popleft()
            if head.seq > self._seq and head.type in self._types:
                return head
            self._seq = max(self._seq, head.seq)

    def advance(self, seq: int) -> None:
        """Everything up to `seq` is dealt with."""
        self._seq = seq
        if self._journalled:
            self.cursor.write(seq)

    def _missed(self, head: Event | None) -> Event | None:
        if not (self._journalled and self._types):
            if head and self._seq and self._types:
                log.warning("events %d to %d are lost, as there is no journal", self._seq + 1, head.seq - 1)
            return None
        try:
            with open_journal(self._gallery) as journal:
                if not journal:
                    return None
                before, seals = head.seq if head else None, self._roster.seals()
                found = journal.events(
                    seals, after_seq=self._seq, before_seq=before, types=self._types, limit=1
                )
                return next(found, None)
        except GalleryError as error:
            log.warning("events after %d may be lost: %s", self._seq, error)
            return None
