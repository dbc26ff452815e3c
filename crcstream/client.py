"""Subscribing to a daemon's events. Loads neither OpenCV nor numba."""

import logging
import os
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Self

import msgspec
import zmq

from crcstream.addresses import leaves_machine
from crcstream.errors import SettingsError, WireError
from crcstream.names import clean_name
from crcstream.records import Event, check_event_types
from crcstream.wire.keys import read_client_key
from crcstream.wire.replay import Present, Replay
from crcstream.wire.requests import NoAnswer, ask
from crcstream.wire.sockets import connect, new_socket

log = logging.getLogger(__name__)

_EVENT = msgspec.json.Decoder(Event)
KeyFile = str | os.PathLike[str] | None


class Subscription:
    """An iterator of events that outlives restarts of the daemon. It listens from the moment it is made."""

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        since: int | None = None,
        types: Collection[str] = (),
        cameras: Collection[str] = (),
        key: KeyFile = None,
        timeout: float | None = None,
    ) -> None:
        """
        `endpoint` and `key` default to the settings. With `since`, every event after that `seq` is delivered
        once and in order, from the journal where need be. `types` and `cameras` filter. After `timeout`
        seconds without an event that passes them, iterating raises TimeoutError, and may be resumed.
        """
        if endpoint is None:
            from crcstream.config import load_settings

            settings = load_settings()
            endpoint = settings.feed
            key = key or (settings.key if leaves_machine(endpoint) else None)
        types, cameras = ([given] if isinstance(given, str) else given for given in (types, cameras))
        check_event_types(types)
        if since is not None and since < 0:
            raise SettingsError("since must be 0 or more")
        self._endpoint, self._key = endpoint, read_client_key(Path(key)) if key else None
        self._types, self._cameras, self._timeout = types, {clean_name(name) for name in cameras}, timeout
        self._last = since
        self._heartbeat: Event | None = None
        """The latest, which says where to ask for replay."""
        self._missed: Iterator[Event] = iter(())
        self._socket = new_socket(zmq.Context.instance(), zmq.SUB, 1 << 20, queue=10_000)
        connect(self._socket, endpoint, self._key)
        self._socket.subscribe(b"")

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        while True:
            event = next(self._missed, None) or self._in_order(self._receive(deadline))
            if event and self._last is not None:
                self._last = event.seq
            if event and self._wanted(event):
                return event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def present(self) -> list[Event]:
        """The latest `identified` or `rejected` event of every track that is open now."""
        deadline = time.monotonic() + (self._timeout or 10)
        while not self._heartbeat:
            self._receive(deadline)
        return self._ask(Present())

    def _wanted(self, event: Event) -> bool:
        by_camera = not self._cameras or event.camera is None or event.camera in self._cameras
        return by_camera and (not self._types or event.type in self._types)

    def _receive(self, deadline: float | None) -> Event:
        while True:
            wait = None if deadline is None else max(0, int((deadline - time.monotonic()) * 1000))
            if not self._socket.poll(wait):
                raise TimeoutError(f"no event from {self._endpoint}")
            try:
                event = _EVENT.decode(self._socket.recv_multipart()[-1])
            except (ValueError, RecursionError) as error:
                log.warning("skipped a message that is not an event: %s", error)
                continue
            if event.replay:
                self._heartbeat = event
            return event

    def _ask(self, question: Replay | Present) -> list[Event]:
        assert self._heartbeat
        endpoint, port = self._heartbeat.replay or "", self._heartbeat.replay_port
        if port and self._endpoint.startswith("tcp://"):
            endpoint = f"{self._endpoint.rpartition(':')[0]}:{port}"
        elif leaves_machine(self._endpoint) or leaves_machine(endpoint):
            raise WireError("this daemon answers only on its own host: set `replay` to a tcp endpoint there")
        return ask(endpoint, question, list[Event], key=self._key)

    def _in_order(self, event: Event) -> Event | None:
        """A live event, or None if events before it must be fetched first."""
        if self._last is None or event.seq == self._last + 1:
            return event
        if event.seq <= self._last:
            log.warning(
                "seq went back from %d to %d: the daemon has no journal, or a new one", self._last, event.seq
            )
            self._last = 0
        if self._heartbeat:
            self._missed = self._fetch(self._last, event)
        return None  # without a replay endpoint yet, the next heartbeat brings one

    def _fetch(self, last: int, live: Event) -> Iterator[Event]:
        while last + 1 < live.seq:
            try:
                page = self._ask(Replay(last))
            except NoAnswer:
                self._heartbeat = None  # the daemon is restarting
                return
            page = [event for event in page if event.seq < live.seq]
            if (resumes := page[0].seq if page else live.seq) > last + 1 and last:
                log.warning("events %d to %d are no longer in the journal", last + 1, resumes - 1)
            yield from page
            last = page[-1].seq if page else live.seq
        yield live


subscribe = Subscription


def present(endpoint: str | None = None, *, key: KeyFile = None, timeout: float = 10) -> list[Event]:
    """Who is in front of the cameras now: the latest `identified` or `rejected` event of every open track."""
    with closing(Subscription(endpoint, key=key, timeout=timeout)) as subscription:
        try:
            return subscription.present()
        except TimeoutError as error:
            raise WireError(f"{error}: is the daemon running?") from None
