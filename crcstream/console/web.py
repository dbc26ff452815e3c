"""Runs the application under uvicorn, tied to the supervisor."""

import asyncio
import logging
import signal
import socket
import ssl
from types import FrameType

import uvicorn

from crcstream.console.app import make_app
from crcstream.console.relay import Relay
from crcstream.console.state import State
from crcstream.daemon.orders import Tether

PARTING_S = 0.5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, tether: Tether, state: State) -> None:
        super().__init__(config)
        self._tether, self._state = tether, state

    async def main_loop(self) -> None:
        """In place of uvicorn's, which wakes ten times a second for features that are not used here."""
        self._tether.ready()
        while not self.should_exit:
            self._tether.pulse()
            await asyncio.sleep(0.25)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Brief, because a request that waits for the daemon, which has stopped, will never be answered."""
        self._state.streams.end()
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=PARTING_S)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGTERM:  # what any other signal means is the supervisor's decision
            super().handle_exit(sig, frame)


def serve(
    tether: Tether, listener: socket.socket, tls: ssl.SSLContext | None, token: str, relay: Relay
) -> None:
    state = State(tether.orders.settings, relay)
    config = uvicorn.Config(
        make_app(state, token),
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        limit_concurrency=512,
    )
    config.load()
    config.ssl = tls
    # Any caller can make these warn, with a malformed request.
    for name in ("uvicorn.error", "python_multipart"):
        logging.getLogger(name).setLevel(logging.ERROR)
    _Server(config, tether, state).run([listener])
