"""The one thread on which the console looks at faces, at a lower priority than the live cameras."""

import asyncio
import importlib
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fastapi import HTTPException

from crcstream.gallery.gallery import Gallery
from crcstream.gallery.snapshot import MANIFEST
from crcstream.records import Recipe
from crcstream.settings import Settings

if TYPE_CHECKING:
    from crcstream.identify import Identifier
    from crcstream.vision.lens import Lens

T = TypeVar("T")

MAX_WAITING = 32
NICENESS = 10
HOLD_S = 1.0
"""How long the gallery stays mapped after a photo, in case another follows."""
_WATCH_S = 0.01


class _Visit(Gallery):
    """Borrows its models from a gallery that lives on, so that it can be dropped with all that it mapped."""

    def __init__(self, lender: Gallery) -> None:
        super().__init__(lender.settings)
        self._lender = lender

    def lens(self, recipe: Recipe | None = None) -> "Lens":
        return self._lender.lens(recipe or self.recipe)


class Darkroom:
    def __init__(self, settings: Settings) -> None:
        self._lender = Gallery(settings)
        self._thread = ThreadPoolExecutor(1, "darkroom", self._start)
        self._waiting = 0
        self._held: Identifier | None = None
        self._stamp: object = None
        self._watch: asyncio.TimerHandle | None = None

    @staticmethod
    def _start() -> None:
        # Imports hold the interpreter's lock, so a starved thread would stall every page while it made them.
        importlib.import_module("crcstream.identify")
        os.nice(NICENESS)  # on Linux, of this thread alone
        # Where the kernel shares the CPU between sessions first, only the session's niceness counts.
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(NICENESS))

    @contextmanager
    def place(self) -> Iterator[None]:
        """A place in the queue. Take it before reading an upload, so that waiting uploads are bounded too."""
        if self._waiting >= MAX_WAITING:
            raise HTTPException(
                503, f"{MAX_WAITING} requests with photos are waiting already", {"Retry-After": "1"}
            )
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1

    async def with_gallery(self, job: Callable[[Gallery], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(lambda: job(_Visit(self._lender))))

    async def with_identifier(self, job: Callable[["Identifier"], T]) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(lambda: job(self._identifier())))
        finally:
            self._let_go_by(time.monotonic() + HOLD_S)

    def let_go(self) -> None:
        self._held = None

    def _identifier(self) -> "Identifier":
        from crcstream.identify import Identifier

        self._stamp = self._read_stamp()
        self._held = identifier = self._held or Identifier(_Visit(self._lender))
        return identifier

    def _let_go_by(self, deadline: float) -> None:
        """Or at once when the gallery changes, since that may be an erasure by another process."""
        if self._watch:
            self._watch.cancel()
        if time.monotonic() >= deadline or self._read_stamp() != self._stamp:
            self.let_go()
        else:
            self._watch = asyncio.get_running_loop().call_later(_WATCH_S, self._let_go_by, deadline)

    def _read_stamp(self) -> object:
        with suppress(OSError):
            status = (self._lender.path / MANIFEST).stat()
            return status.st_ino, status.st_mtime_ns
        return None
