"""The broker's socket, and who is on the other end of it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import zmq

from crcstream.errors import WireError
from crcstream.wire import messages
from crcstream.wire.guard import Guard
from crcstream.wire.link import SILENCE_S
from crcstream.wire.messages import Hello, Message, Refusal, Reset
from crcstream.wire.sockets import bind, new_socket

log = logging.getLogger(__name__)

_BURST = 256
"""Messages read in one go, before the broker turns to its other duties."""


@dataclass(eq=False)
class Peer:
    route: bytes
    hello: Hello
    key: str | None
    """The public key of one that came over the network."""
    heard_at: float
    welcomed: bool = False
    serial: int = 0
    """Of the last generation that a worker has answered for."""
    error: str | None = None
    faces: int = 0


class Peers:
    def __init__(self, context: zmq.Context, local: str, guard: Guard | None) -> None:
        self.socket = new_socket(context, zmq.ROUTER, messages.MAX_TO_BROKER)
        self.socket.router_mandatory = True
        self._guard = guard
        self._known: dict[bytes, Peer] = {}
        self._gone: list[Peer] = []
        bind(self.socket, local)

    def listen(self, endpoint: str) -> str:
        """Let peers with a key join at `endpoint`, and return it with the port that it got."""
        assert self._guard
        self._guard.protect(self.socket, "work")
        bind(self.socket, endpoint)
        return self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def of_role(self, role: str) -> list[Peer]:
        return [peer for peer in self._known.values() if peer.hello.role == role]

    def receive(self, now: float) -> Iterator[tuple[Peer, Message]]:
        """What admitted peers have sent, their hellos included."""
        for _ in range(_BURST):
            try:
                route = self.socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                return
            frame = self.socket.recv(copy=False)
            while frame.more:
                frame = self.socket.recv(copy=False)
            try:
                message = messages.decode_to_broker(frame.buffer)
            except WireError as error:
                log.debug("%s", error)
                if route not in self._known:
                    self._send(
                        route, Refusal(f"it speaks protocol {messages.PROTOCOL} and cannot read this hello")
                    )
                continue
            peer = (
                self._admit(route, message, frame, now)
                if isinstance(message, Hello)
                else self._known.get(route)
            )
            if peer:
                peer.heard_at = now
                yield peer, message
            elif not isinstance(message, Hello):
                self._send(route, Reset())

    def _admit(self, route: bytes, hello: Hello, frame: zmq.Frame, now: float) -> Peer | None:
        key = _user_id(frame)
        allowed = self._guard.roles.get(key) if key and self._guard else hello.role
        refusal = None
        if hello.protocol != messages.PROTOCOL:
            refusal = f"it speaks protocol {messages.PROTOCOL}, not {hello.protocol}: match the versions"
        elif allowed != hello.role:
            refusal = f"this key is not allowed to join as {hello.role}"
        if refusal:
            log.warning("refused %r: %s", hello.name, refusal)
            self._send(route, Refusal(refusal))
            return None
        for other in list(self._known.values()):
            if other.route == route or (other.hello.name, other.key) == (hello.name, key):
                self.forget(other)
        peer = self._known[route] = Peer(route, hello, key, now)
        return peer

    def send(self, peer: Peer, message: Message) -> None:
        if not self._send(peer.route, message):
            self.forget(peer)

    def _send(self, route: bytes, message: Message) -> bool:
        try:
            self.socket.send(route, zmq.SNDMORE | zmq.NOBLOCK)
            self.socket.send(messages.encode(message), zmq.NOBLOCK)
        except zmq.ZMQError:
            return False
        return True

    def forget(self, peer: Peer) -> None:
        """If it is still there, its next message gets a reset."""
        if self._known.get(peer.route) is peer:
            self._gone.append(self._known.pop(peer.route))

    def expire(self, now: float) -> None:
        for peer in list(self._known.values()):
            revoked = peer.key and self._guard and peer.key not in self._guard.roles
            if revoked or now - peer.heard_at > SILENCE_S:
                self.forget(peer)

    def take_gone(self) -> list[Peer]:
        gone, self._gone = self._gone, []
        return gone


def _user_id(frame: zmq.Frame) -> str | None:
    try:
        return str(frame["User-Id"]) or None
    except zmq.ZMQError:
        return None
