"""Progress of long work, on standard error. Silent unless the command line turns it on."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

QUIET_S = 1.0
LOG_EVERY_S = 5.0


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount done: a bar on a terminal, an occasional line elsewhere."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + (QUIET_S if terminal else LOG_EVERY_S)
    done = 0
    bar = None

    def advance(amount: int) -> None:
        nonlocal done, due, bar
        done += amount
        if time.monotonic() < due or not log.isEnabledFor(logging.INFO):
            return
        if not terminal:
            log.info("%s: %d of %d", label, done, total)
            due = time.monotonic() + LOG_EVERY_S
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
            bar.add_task(label, total=total)
            bar.start()
        bar.update(bar.task_ids[0], completed=done)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()
