"""An ingest process's or a worker's connection to the broker."""

import logging
import os
import time
from collections.abc import Callable
from typing import Literal

import zmq

from crcstream.errors import WireError
from crcstream.records import Recipe
from crcstream.wire import messages
from crcstream.wire.keys import ClientKey
from crcstream.wire.messages import Alive, Hello, Message, Refusal, Reset, Welcome
from crcstream.wire.sockets import connect, new_socket

log = logging.getLogger(__name__)

ALIVE_S = 0.5
SILENCE_S = 3.0
"""The broker forgets a peer that it has not heard from for this long."""


class Forgotten(Exception):
    """The session is over, and whatever was under way in it is lost. Join again."""


class Link:
    """One session. `tick` is called at least every ALIVE_S while the link waits, and may raise."""

    def __init__(self, endpoint: str, key: ClientKey | None, tick: Callable[[], None]) -> None:
        self._socket = new_socket(zmq.Context.instance(), zmq.DEALER, messages.MAX_FROM_BROKER)
        # Nothing is queued for a broker that isn't there, and a cut cable shows within seconds.
        self._socket.immediate = True
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 1000, int(SILENCE_S * 1000)
        self._socket.sndtimeo = int(SILENCE_S * 1000)
        self._endpoint, self._tick = endpoint, tick
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._alive_at = 0.0
        self.report: Callable[[], Message] = Alive
        connect(self._socket, endpoint, key)

    def close(self) -> None:
        self._socket.close()

    def join(self, role: Literal["ingest", "worker"], name: str) -> Recipe:
        """Wait for the broker, however long it takes, and return the gallery's recipe."""
        warn_at = time.monotonic() + 5
        while not self._socket.poll(int(ALIVE_S * 1000), zmq.POLLOUT):
            self._tick()
            if time.monotonic() > warn_at:
                log.warning(
                    "no answer from %s: is `serve` listening there, and is this key allowed?", self._endpoint
                )
                warn_at += 300
        self.send(Hello(messages.PROTOCOL, role, name, os.getpid()))
        while not isinstance(message := self.receive(), Welcome):
            pass
        return message.recipe

    def wake_on(self, descriptor: int) -> None:
        """Make `receive` return as soon as this is readable."""
        self._poller.register(descriptor, zmq.POLLIN)

    def send(self, message: Message) -> None:
        try:
            self._socket.send(messages.encode(message))
        except zmq.Again:
            raise Forgotten from None

    def receive(self, wait: bool = True) -> Message | None:
        """The next message, or None if there is none soon (or now, without `wait`)."""
        if time.monotonic() - self._alive_at >= ALIVE_S:
            self._alive_at = time.monotonic()
            self._tick()
            self.send(self.report())
        if wait:
            self._poller.poll(int(ALIVE_S * 1000))
        try:
            message = messages.decode_from_broker(self._socket.recv(zmq.NOBLOCK))
        except zmq.Again:
            return None
        except WireError as error:
            log.warning("%s", error)
            return None
        if isinstance(message, Reset):
            raise Forgotten
        if isinstance(message, Refusal):
            raise WireError(f"the daemon refused: {message.reason}")
        return message
