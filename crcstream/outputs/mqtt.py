"""Publishes events to an MQTT broker, and keeps its retained messages equal to the state of the home."""

import hashlib
import logging
import os
import socket
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec
from paho.mqtt.client import MQTTMessageInfo

from crcstream.daemon.orders import Tether
from crcstream.errors import GalleryError, WireError
from crcstream.journal import open_journal
from crcstream.outputs.connection import Connection, Login, confirmed
from crcstream.outputs.home import Home
from crcstream.outputs.notes import Note
from crcstream.outputs.roster import Roster
from crcstream.outputs.tap import follow, subscribe_within
from crcstream.records import Event
from crcstream.settings import Settings
from crcstream.wire.control import Control

log = logging.getLogger(__name__)

FRESH_S = 60.0
"""An event that could not be sent for this long is dropped: an automation would take it for news."""
MAX_WAITING = 1000
MAX_IN_FLIGHT = 5000
MAX_PEOPLE = 1000
"""A larger gallery gets no presence entities, which would swamp Home Assistant."""
CAMERA_GRACE_S = 60.0
"""A camera of the last run that has not been heard of by then is withdrawn."""
RETRY_S = (0.25, 0.5, 1.0, 2.0, 5.0)
PARTING_S = 1.5


class Ledger(msgspec.Struct):
    topics: set[str] = set()
    """Those on which the broker may retain something of ours."""
    cameras: set[str] = set()


class Sent(NamedTuple):
    receipt: MQTTMessageInfo
    event: tuple[float, Event] | None = None
    cleared: str | None = None


def run(tether: Tether) -> None:
    settings = tether.orders.settings
    with subscribe_within(settings.gallery, timeout=0.25) as events:
        bridge = Bridge(settings)
        for event in follow(tether, events):
            bridge.tick(event)
    bridge.close()


class Bridge:
    def __init__(self, settings: Settings) -> None:
        assert settings.mqtt
        self._home, self._roster = Home(settings.mqtt), Roster(settings.gallery)
        # The same after a restart, so that the broker fires a dead connection's will before our `online`.
        identity = hashlib.sha256(os.fsencode(f"{socket.gethostname()} {settings.gallery}")).hexdigest()
        self._login = Login(settings.mqtt, f"crcstream{identity[:14]}")
        self._note = Note(settings.gallery, "mqtt", Ledger)
        self._saved = self._note.read() or Ledger()
        self._topics, self._unheard = set(self._saved.topics), set(self._saved.cameras)
        self._waiting: deque[tuple[float, Event]] = deque(maxlen=MAX_WAITING)
        self._in_flight: deque[Sent] = deque()
        self._retained: dict[str, bytes] = {}
        """What this connection has been told."""
        self._names: Mapping[str, str] | None = None
        self._absent: dict[str, bytes] = {}
        """The messages about `_names`, with nobody present."""
        self._started_at, self._retry_at, self._failures = time.monotonic(), 0.0, 0
        self._fault: str | None = None
        self._recall(settings)
        self._connection: Connection | None = self._connect()

    def _recall(self, settings: Settings) -> None:
        """What happened before this process started, which may be in the middle of the daemon's life."""
        home = self._home
        home.cameras = dict.fromkeys(self._unheard, "offline")
        with suppress(WireError):
            for camera in Control(settings.gallery).status().cameras:
                home.cameras[camera.name] = "offline" if camera.state == "starting" else camera.state
                self._unheard.discard(camera.name)
        with suppress(GalleryError), open_journal(settings.gallery) as journal:
            if journal and settings.journal.days:
                for event, person in journal.open_tracks():
                    home.hear(msgspec.structs.replace(event, identity=person))
                seals = self._roster.seals()
                for name in home.cameras:
                    for event in journal.events(
                        seals, camera=name, types=["identified"], limit=1, newest_first=True
                    ):
                        home.remember(event)

    def _connect(self) -> Connection:
        return Connection(self._login, self._home.status_topic, self._home.filters)

    def tick(self, event: Event | None = None) -> None:
        now = time.monotonic()
        if event and event.camera:
            self._home.hear(event := self._roster.sealed(event))
            self._waiting.append((now, event))
            self._unheard.discard(event.camera or "")
        while self._unheard and now - self._started_at > CAMERA_GRACE_S:
            self._home.forget(self._unheard.pop())
        while self._in_flight and confirmed(self._in_flight[0].receipt):
            if (cleared := self._in_flight.popleft().cleared) and not self._retained.get(cleared):
                self._topics.discard(cleared)
                self._retained.pop(cleared, None)
        if not (connection := self._connection):
            self._connection = self._connect() if now >= self._retry_at else None
        elif connection.fault:
            self._mourn(connection.fault, now)
        elif connection.up and len(self._in_flight) < MAX_IN_FLIGHT:
            self._publish(connection, now)

    def close(self) -> None:
        deadline = time.monotonic() + PARTING_S
        while self._connection and not self._connection.up and time.monotonic() < deadline:
            time.sleep(0.02)  # a short file can be over before the broker has answered
            self.tick()
        self.tick()
        if self._connection:
            self._connection.close(PARTING_S)

    def _mourn(self, fault: str, now: float) -> None:
        if fault != self._fault:
            log.warning(
                "no connection to %s:%d, and trying on: %s", self._login.host, self._login.port, fault
            )
        unconfirmed = [sent.event for sent in self._in_flight if sent.event]
        self._waiting = deque([*unconfirmed, *self._waiting], MAX_WAITING)
        self._connection, self._fault, self._names = None, fault, None
        self._in_flight, self._retained = deque(), {}
        self._retry_at = now + RETRY_S[min(self._failures, len(RETRY_S) - 1)]
        self._failures += 1

    def _publish(self, connection: Connection, now: float) -> None:
        first = self._names is None
        self._retain(connection, self._changes(connection))
        if first:
            log.info("connected to %s:%d", self._login.host, self._login.port)
            self._fault, self._failures = None, 0
            connection.publish(self._home.status_topic, b"online", retain=True)
        while self._waiting:
            heard_at, event = entry = self._waiting.popleft()
            if now - heard_at <= FRESH_S:
                topic, body = self._home.event_topic(event), self._roster.named(event).to_json()
                self._in_flight.append(Sent(connection.publish(topic, body, retain=False), event=entry))

    def _changes(self, connection: Connection) -> dict[str, bytes]:
        """The retained messages to send; an empty one deletes."""
        home, names = self._home, self._roster.names()
        if names is self._names and not (self._waiting or connection.found or self._cameras_changed()):
            return {}
        while connection.found:
            self._topics.add(connection.found.popleft())
        if names is not self._names:
            if len(names) > MAX_PEOPLE >= len(self._names or ()):
                log.warning("with more than %d people enrolled, their presence is not published", MAX_PEOPLE)
            self._names, self._absent = names, home.of_people(names if len(names) <= MAX_PEOPLE else {})
        wanted = home.of_cameras(names) | self._absent
        wanted |= {topic: b"ON" for topic in home.presence_topics() if topic in wanted}
        wanted = dict.fromkeys(self._topics - wanted.keys(), b"") | wanted
        return {topic: payload for topic, payload in wanted.items() if self._retained.get(topic) != payload}

    def _cameras_changed(self) -> bool:
        return self._saved.cameras != self._home.cameras.keys()

    def _retain(self, connection: Connection, changes: dict[str, bytes]) -> None:
        self._topics |= changes.keys()
        # Noted before it is sent, so that whatever happens next, it can be withdrawn.
        if self._topics != self._saved.topics or self._cameras_changed():
            self._saved = Ledger(set(self._topics), set(self._home.cameras))
            self._note.write(self._saved)
        for topic, payload in changes.items():
            receipt = connection.publish(topic, payload, retain=True)
            self._in_flight.append(Sent(receipt, cleared=None if payload else topic))
        self._retained |= changes
