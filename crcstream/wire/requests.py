"""One JSON question and one JSON answer: the shape of both the control and the replay socket."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec
import zmq

from crcstream.errors import WireError
from crcstream.wire.keys import ClientKey
from crcstream.wire.sockets import connect, new_socket

T = TypeVar("T")
Respond = Callable[[Any], None]
"""Sends the answer, or a WireError as a refusal. It may be called later than the question came."""


class NoAnswer(WireError):
    pass


class Question(msgspec.Struct, tag_field="ask", tag=str.lower):
    pass


class _Answer(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: str | None = None


def ask(
    endpoint: str, question: Question, kind: type[T], timeout_s: float = 5.0, key: ClientKey | None = None
) -> T:
    with new_socket(zmq.Context.instance(), zmq.REQ, 64 << 20) as socket:
        connect(socket, endpoint, key)
        socket.send(msgspec.json.encode(question))
        if not socket.poll(int(timeout_s * 1000)):
            raise NoAnswer(f"the daemon gave no answer on {endpoint} within {timeout_s:g} s")
        reply = socket.recv()
    try:
        answer = msgspec.json.decode(reply, type=_Answer)
        if answer.error is None:
            return msgspec.json.decode(answer.result, type=kind)
    except ValueError as error:
        raise WireError(f"the daemon's answer is malformed ({error}); is it another version?") from None
    raise WireError(answer.error)


class Desk:
    """The answering side. The owner binds `socket` and calls `serve` when it is readable."""

    def __init__(self, context: zmq.Context, questions: Any, answer: Callable[[Any, Respond], None]) -> None:
        self.socket = new_socket(context, zmq.ROUTER, 4096, queue=16)
        self._decoder, self._answer = msgspec.json.Decoder(questions), answer

    def serve(self) -> None:
        *route, body = self.socket.recv_multipart()
        respond = partial(self._respond, route)
        try:
            question = self._decoder.decode(body)
        except (ValueError, RecursionError) as error:
            return respond(WireError(f"malformed question: {error}"))
        try:
            return self._answer(question, respond)
        except WireError as error:
            return respond(error)

    def _respond(self, route: list[bytes], result: Any) -> None:
        answer = {"error": str(result)} if isinstance(result, WireError) else {"result": result}
        self.socket.send_multipart([*route, msgspec.json.encode(answer)])
