"""The start of every child process: reads its orders, and runs its role for as long as its parent lives."""

import ctypes
import importlib
import logging
import os
import select
import signal
import sys

from crcstream.daemon.orders import Orders
from crcstream.errors import CrcstreamError
from crcstream.logs import start_logging

ALIVE, READY, BUSY, DONE, FAILED = b".", b"R", b"B", b"D", b"!"
"""What a child writes to its parent. FAILED is followed by the exit status and the reason."""

_PR_SET_PDEATHSIG = 1


class PipeTether:
    def __init__(self) -> None:
        # Stray prints from libraries must not be taken for signs of life.
        self._out = os.dup(1)
        os.dup2(2, 1)
        self._buffer = b""
        while not self._read():
            pass

    def _read(self) -> bool:
        if not (data := os.read(0, 1 << 16)):
            raise SystemExit(0)
        *lines, self._buffer = (self._buffer + data).split(b"\n")
        if lines:
            self.orders = Orders.model_validate_json(lines[-1])
            start_logging(self.orders.settings.log_level, self.orders.settings.log_format, self.orders.name)
        return bool(lines)

    def tell(self, news: bytes) -> None:
        try:
            os.write(self._out, news)
        except BrokenPipeError:
            raise SystemExit(0) from None

    def pulse(self) -> None:
        self.tell(ALIVE)
        while select.select([0], [], [], 0)[0]:
            self._read()

    def ready(self) -> None:
        self.tell(READY)

    def done(self) -> None:
        self.tell(DONE)

    def busy(self) -> None:
        self.tell(BUSY)


def main() -> None:
    # The kernel ends this process with its parent, even if it is stopped or stuck in a library by then.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # systemd and terminals signal everyone at once, but the parent decides what those signals mean.
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    tether = PipeTether()
    try:
        importlib.import_module(tether.orders.role).run(tether)
    except Exception as error:
        expected = isinstance(error, CrcstreamError)
        if not expected:
            logging.getLogger("crcstream").exception("crashed")
        status = error.exit_status if isinstance(error, CrcstreamError) else 1
        tether.tell(FAILED + f"{status}{error if expected else repr(error)}"[:2000].encode(errors="replace"))
        sys.stderr.flush()
        os._exit(1)  # threads may be blocked in FFmpeg


if __name__ == "__main__":
    main()
