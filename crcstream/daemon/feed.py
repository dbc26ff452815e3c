"""Numbers events, and sends them to the journal, the subscribers and the events file."""

import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import zmq
from msgspec.structs import replace

from crcstream import journal
from crcstream.addresses import leaves_machine, split_host_port
from crcstream.daemon.transcript import Transcript
from crcstream.errors import WireError
from crcstream.records import Event
from crcstream.settings import Settings
from crcstream.wire.guard import Guard
from crcstream.wire.replay import PAGE, Present, Replay
from crcstream.wire.requests import Desk, Respond
from crcstream.wire.sockets import bind, new_socket

log = logging.getLogger(__name__)

HEARTBEAT_S = 5.0
PRUNE_S = 3.0
SUBSCRIBER_QUEUE = 10_000
"""Events held for a slow subscriber; past that it loses the newest, and nobody else is affected."""


class Feed:
    def __init__(
        self,
        context: zmq.Context,
        settings: Settings,
        folder: Path,
        names: Callable[[], Mapping[str, str]],
        guard: Guard | None,
    ) -> None:
        self.settings, self._names = settings, names
        self.counts: Counter[str] = Counter()
        self.open: dict[tuple[str | None, int | None], tuple[Event, str | None]] = {}
        """The latest event of each open track, and its person's id."""
        self.listeners: list[Callable[[Event], None]] = []
        self._pending: list[tuple[Event, float, str | None]] = []
        self._failing = False
        self._heartbeat_at = self._pruned_at = 0.0
        port = split_host_port(settings.replay)[1] if settings.replay else None
        self._heartbeat = Event(type="heartbeat", replay=f"ipc://{folder}/replay", replay_port=port)
        # XPUB is a PUB that also hears who subscribes, so a newcomer can be greeted with a heartbeat.
        self.socket = new_socket(context, zmq.XPUB, 4096, SUBSCRIBER_QUEUE)
        self.socket.xpub_verbose = True
        self.desk = Desk(context, Replay | Present, self._answer)
        self._remote: list[tuple[zmq.Socket, str]] = []
        # For the daemon's own subscribers, which have no key: bound before the socket may come to need one.
        bind(self.socket, f"ipc://{folder}/feed")
        self._bind(self.socket, settings.feed, guard)
        for endpoint in filter(None, (self._heartbeat.replay, settings.replay)):
            self._bind(self.desk.socket, endpoint, guard)
        self.transcript: Transcript | None = None
        self._journal = _open_journal(settings.gallery) if settings.journal.days else None
        self.seq = self._journal.last_seq() if self._journal else 0
        for event, person in self._journal.open_tracks() if self._journal else []:
            self.publish(replace(event, type="left", reason=None, latency_ms=None), person)

    def _bind(self, socket: zmq.Socket, endpoint: str, guard: Guard | None) -> None:
        if guard and leaves_machine(endpoint):
            guard.protect(socket, "feed")
            self._remote.append((socket, endpoint))
        bind(socket, endpoint, for_group=True)

    def expel(self) -> None:
        """Drop every remote subscriber, as one can't be singled out. Those still allowed reconnect."""
        for socket, endpoint in self._remote:
            socket.unbind(socket.last_endpoint.decode())  # type: ignore[union-attr]
            for _ in range(50):  # the port is released by another thread
                with suppress(WireError):
                    bind(socket, endpoint)
                    break
                time.sleep(0.02)
            else:
                bind(socket, endpoint)

    def publish(self, event: Event, person: str | None = None) -> Event:
        """Stamp an event and queue it for `flush`. Its identity is the name that `person` has now."""
        self.seq += 1
        moment, name = time.time(), self._names().get(person or "")
        stamp = datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        event, person = replace(event, seq=self.seq, time=stamp, identity=name), person if name else None
        self._pending.append((event, moment, person))
        self.counts[event.type] += 1
        if event.type == "left":
            self.open.pop((event.camera, event.track), None)
        elif event.track is not None:
            self.open[event.camera, event.track] = (event, person)
        return event

    def flush(self) -> None:
        """Journal first, so that whatever a subscriber has seen can be replayed after a crash."""
        if not self._pending:
            return
        entries, self._pending = self._pending, []
        if self._journal:
            try:
                self._journal.append(entries)
                self._failing = False
            except sqlite3.Error as error:  # a full disk must not stop recognition, nor flood the log
                if not self._failing:
                    log.error("cannot write to the journal, though events are still published: %s", error)
                self._failing = True
        for event, _, _ in entries:
            self.socket.send(event.topic(), zmq.SNDMORE)
            self.socket.send(body := event.to_json())
            if self.transcript:
                self.transcript.add(body)
            for listener in self.listeners:
                listener(event)

    def greet(self) -> None:
        """Call when the socket is readable."""
        notice = self.socket.recv()
        if notice[:1] == b"\x01" and b"heartbeat//".startswith(notice[1:]):
            self._heartbeat_at = 0.0

    def tick(self, now: float) -> None:
        if not self._heartbeat_at or now - self._heartbeat_at >= HEARTBEAT_S:
            self._heartbeat_at = now
            self.publish(self._heartbeat)
        if self._journal and now - self._pruned_at >= PRUNE_S:
            self._pruned_at = now
            with suppress(sqlite3.Error):  # appending reports whatever is wrong
                self._journal.prune(self.settings.journal.days, self.settings.journal.max_events)

    def configure(self, settings: Settings, patient: Callable[[], bool]) -> None:
        """Take up settings, opening the events file anew, as log rotation expects."""
        new = Transcript(settings.events, patient) if settings.events else None
        if self.transcript:
            self.transcript.close()
        self.settings, self.transcript = settings, new

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self.flush()
        self.socket.close(linger=1000)
        self.desk.socket.close()
        if self._journal:
            self._journal.close()
        if self.transcript:
            self.transcript.close()

    def _answer(self, question: Replay | Present, respond: Respond) -> None:
        names = self._names()
        if isinstance(question, Present):
            return respond(
                [replace(event, identity=names.get(person or "")) for event, person in self.open.values()]
            )
        if not self._journal:
            raise WireError("the daemon's journal is turned off, so nothing can be replayed")
        try:
            return respond(list(self._journal.events(names, after_seq=question.since, limit=PAGE)))
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise WireError(f"the journal cannot be read: {error}") from None


def _open_journal(gallery: Path) -> journal.Journal | None:
    path = gallery / journal.FILE
    try:
        try:
            return journal.Journal(gallery)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise
            log.error(
                "the journal is damaged (%s); it is kept as %s, and seq starts again",
                error,
                path.replace(f"{path}.damaged"),
            )
            return journal.Journal(gallery)
    except (OSError, sqlite3.Error) as error:
        log.error("running without a journal, because %s cannot be opened: %s", path, error)
        return None
