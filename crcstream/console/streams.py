"""Server-sent events: the feed for HTTP callers, resumed from the journal."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from fastapi import HTTPException

from crcstream.console.relay import Relay
from crcstream.records import Event

MAX_STREAMS = 64
MAX_BEHIND = 1000
"""A caller that falls this many events behind is cut off, and can resume from the journal."""

Backlog = Callable[[int], list[Event]]
"""The next page of the journal after a `seq`."""


class Streams:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._open: set[asyncio.Queue[Event | None]] = set()

    def check_room(self) -> None:
        if len(self._open) >= MAX_STREAMS:
            raise HTTPException(503, f"{MAX_STREAMS} event streams are open already", {"Retry-After": "5"})

    def end(self) -> None:
        """Each stream sends what it has in hand, and closes."""
        for queue in self._open:
            _offer(queue, None)

    async def follow(
        self, wanted: Callable[[Event], bool], after: int | None, backlog: Backlog
    ) -> AsyncIterator[bytes]:
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[Event | None](MAX_BEHIND + 1)

        def listen(event: Event) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(_offer, queue, event)

        # Listening comes first, so that nothing falls between the journal and the feed.
        self._relay.listeners.add(listen)
        self._open.add(queue)
        try:
            yield b": listening\n\n"
            sent = 0
            while after is not None and (page := await asyncio.to_thread(backlog, after)):
                yield b"".join(_frame(event) for event in page if wanted(event))
                after = sent = page[-1].seq
            while event := await queue.get():
                if event.seq > sent and wanted(event):
                    yield _frame(event)
                elif event.type == "heartbeat":
                    yield b": heartbeat\n\n"
        finally:
            self._relay.listeners.discard(listen)
            self._open.discard(queue)


def _offer(queue: asyncio.Queue[Event | None], event: Event | None) -> None:
    """None ends the stream, and the last place in the queue is kept for it."""
    with suppress(asyncio.QueueFull):
        queue.put_nowait(event if queue.qsize() < MAX_BEHIND else None)


def _frame(event: Event) -> bytes:
    return b"id: %d\ndata: %s\n\n" % (event.seq, event.to_json())
