"""Writes the events file from a thread, so that a pipe nobody reads delays no camera."""

import logging
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crcstream.errors import CrcstreamError

log = logging.getLogger(__name__)

BACKLOG = 10_000


class Transcript:
    def __init__(self, target: Path | str, patient: Callable[[], bool]) -> None:
        """`target` is a file to append to, or "-". While `patient()`, a slow reader is waited for."""
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            self._file = os.open(target, flags, 0o600) if isinstance(target, Path) else os.dup(1)
        except OSError as error:
            raise CrcstreamError(f"cannot write the events to {target}: {error.strerror}") from None
        self._patient = patient
        self._lines: queue.Queue[bytes | None] = queue.Queue(BACKLOG)
        self._losing = False
        self.unread = False
        """Whether the reader of a pipe has gone."""
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def add(self, line: bytes | None) -> None:
        while True:
            patient = self._patient()
            with suppress(queue.Full):
                return self._lines.put(line, block=patient, timeout=0.1)
            if not patient:
                return self._lose("nothing reads them")

    def close(self) -> None:
        self.add(None)
        self._writer.join(1)
        while self._writer.is_alive() and self._patient():
            self._writer.join(0.1)

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            try:
                rest = line + b"\n"
                while rest:
                    rest = rest[os.write(self._file, rest) :]
                self._losing &= not self._lines.empty()
            except BrokenPipeError:
                self.unread = True
            except OSError as error:
                self._lose(str(error.strerror))
        os.close(self._file)

    def _lose(self, cause: str) -> None:
        if not self._losing:
            log.error("events are missing from the events file, though still published: %s", cause)
        self._losing = True
