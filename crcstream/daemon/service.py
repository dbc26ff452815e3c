"""Being a well-behaved service: signals, and systemd's notify protocol."""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from crcstream.errors import CrcstreamError

log = logging.getLogger(__name__)


class Service:
    """Signal handlers only set flags, which the main loop acts on. Create it in the main thread."""

    def __init__(self) -> None:
        self.stopping = self._reloading = False
        self._watchdog_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6
        self._fed_at = 0.0
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if number == signal.SIGHUP:
            self._reloading = True
        else:
            self.stopping = True

    def notify(self, message: str) -> None:
        if address := os.environ.get("NOTIFY_SOCKET"):
            with (
                suppress(OSError),
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel,
            ):
                channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)

    def feed_watchdog(self) -> None:
        if self._watchdog_s and time.monotonic() - self._fed_at >= self._watchdog_s / 3:
            self._fed_at = time.monotonic()
            self.notify("WATCHDOG=1")

    def reload(self, apply: Callable[[], None]) -> None:
        """If SIGHUP has come, call `apply`. Settings that it refuses leave the old ones in force."""
        if self._reloading:
            self._reloading = False
            self.notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
            try:
                apply()
                log.info("settings reloaded")
            except CrcstreamError as error:
                log.error("keeping the old settings: %s", error)
            self.notify("READY=1")
