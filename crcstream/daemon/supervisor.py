"""Starts child processes, replaces those that die or freeze, and stops them."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from crcstream.daemon.child import BUSY, DONE, FAILED, READY
from crcstream.daemon.orders import Orders
from crcstream.errors import CrcstreamError, SettingsError

log = logging.getLogger(__name__)

STOPPED_S = 1.5
HUNG_S = 10.0
BOOT_S = 300.0
"""Compiling the kernels for the first time on a small board takes minutes."""
BOOT_ATTEMPTS = 5
GRACE_S = 4.0

ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "MALLOC_ARENA_MAX": "2",
}


class _Child:
    def __init__(self, orders: Orders, vital: bool) -> None:
        self.orders = orders
        self.vital = vital
        """Whether its failure to boot stops the daemon. At the very start, anyone's does."""
        self.process: subprocess.Popen[bytes] | None = None
        self.ready = self.booted = self.done = False
        self.failures = self.crashes = 0
        self.start_at = self.started_at = self.heard_at = 0.0
        self.last_words = b""

    def start(self, now: float) -> None:
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("NOTIFY_", "WATCHDOG_"))
        }
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "crcstream.daemon.child", self.orders.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=environment | ONE_THREAD,
            start_new_session=True,
        )
        assert self.process.stdout
        os.set_blocking(self.process.stdout.fileno(), False)
        self.ready = self.booted = False
        self.started_at = self.heard_at = now
        self.last_words = b""
        self.instruct(self.orders)

    def instruct(self, orders: Orders) -> None:
        self.orders, self.done = orders, False
        if self.process and self.process.stdin:
            with suppress(BrokenPipeError):
                self.process.stdin.write(orders.model_dump_json().encode() + b"\n")

    def listen(self, now: float) -> None:
        news = self.process.stdout.read(1 << 16) if self.process and self.process.stdout else None
        if not news:
            return
        self.heard_at = now
        signs, failed, words = (b"", FAILED, news) if self.last_words else news.partition(FAILED)
        self.last_words += words if failed else b""
        self.done |= DONE in signs
        if READY in signs:
            self.booted, self.vital = True, self.orders.essential
        if READY in signs or BUSY in signs:
            self.ready = signs.rfind(READY) > signs.rfind(BUSY)

    def frozen(self, now: float) -> bool:
        silence = now - self.heard_at
        if silence < STOPPED_S or not self.process:
            return False
        with suppress(OSError):
            if Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2].startswith("T"):
                return True
        return silence > (HUNG_S if self.ready else BOOT_S)

    def signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def reap(self, deadline: float) -> None:
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(max(0, deadline - time.monotonic()))
            with self.process:
                self.process.kill()
            self.process = None


class Supervisor:
    def __init__(self) -> None:
        self._children: dict[str, _Child] = {}
        self.restarts = 0

    @property
    def ready(self) -> bool:
        return all(child.booted for child in self._children.values())

    @property
    def done(self) -> bool:
        return all(child.done for child in self._children.values())

    def arrange(self, plan: Sequence[Orders]) -> None:
        """Have exactly these children. New orders are sent to ingest and workers, and restart the rest."""
        wanted, first = {orders.name: orders for orders in plan}, not self._children
        stale = [
            name
            for name, child in self._children.items()
            if name not in wanted or (not child.orders.essential and child.orders != wanted[name])
        ]
        _stop([self._children.pop(name) for name in stale], grace_s=0.2)
        for name, orders in wanted.items():
            if name not in self._children:
                self._children[name] = _Child(orders, vital=first or orders.essential)
                self._children[name].start(time.monotonic())
            elif self._children[name].orders != orders:
                self._children[name].instruct(orders)

    def tick(self, now: float) -> None:
        """Raises, with the child's reason, if one cannot boot."""
        for child in self._children.values():
            if not child.process:
                if now >= child.start_at:
                    self.restarts += 1
                    child.start(now)
                continue
            status = child.process.poll()
            child.listen(now)
            if status is not None:
                self._mourn(child, status, now)
            elif child.frozen(now):
                log.warning("%s is frozen", child.orders.name)
                child.signal(signal.SIGKILL)

    def close(self) -> None:
        _stop(list(self._children.values()), GRACE_S)

    def _mourn(self, child: _Child, status: int, now: float) -> None:
        child.reap(now)
        name, words = child.orders.name, child.last_words.decode(errors="replace")
        cause = words[1:] or (
            f"killed by {signal.strsignal(-status)!r}" if status < 0 else f"exit status {status}"
        )
        child.failures = 1 if child.booted and now - child.started_at > 10 else child.failures + 1
        crashes = status != -signal.SIGKILL and child.failures >= BOOT_ATTEMPTS
        hopeless = not child.ready and (bool(words) or crashes or (status > 0 and not child.booted))
        if hopeless and child.vital:
            raise (SettingsError if words[:1] == "2" else CrcstreamError)(f"{name} cannot start: {cause}")
        child.crashes += status != -signal.SIGKILL
        if child.orders.finite and child.crashes >= BOOT_ATTEMPTS:
            raise CrcstreamError(f"{name} keeps crashing on its files: {cause}")
        # One that keeps failing of itself is tried ever more slowly; one killed from outside, promptly.
        delay = min(0.1 * 2 ** min(child.failures - 1, 10), 1.0 if status == -signal.SIGKILL else 30.0)
        log.log(
            logging.WARNING if status else logging.INFO, "%s stopped (%s) and is being replaced", name, cause
        )
        child.booted, child.start_at = False, now + delay


def _stop(children: Sequence[_Child], grace_s: float) -> None:
    for child in children:
        child.signal(signal.SIGTERM)
        child.signal(signal.SIGCONT)
    deadline = time.monotonic() + grace_s
    for child in children:
        child.reap(deadline)
