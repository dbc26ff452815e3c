"""How one of the daemon's own subscribers listens to it."""

import signal
import time
from collections.abc import Iterator
from pathlib import Path

from crcstream.client import Subscription
from crcstream.daemon.orders import Tether
from crcstream.errors import WireError
from crcstream.records import Event
from crcstream.wire.control import Control


def subscribe_within(gallery: Path, timeout: float | None = None) -> Subscription:
    """The private feed beside the control socket. It needs no key, wherever `publish` points."""
    if not (control := Control(gallery).endpoint()):
        raise WireError(f"no daemon is serving the gallery {gallery}")
    return Subscription(f"{control.rpartition('/')[0]}/feed", timeout=timeout)


def follow(tether: Tether, events: Subscription) -> Iterator[Event | None]:
    """Each event, or None for the subscription's timeout, until SIGTERM has come and nothing is in hand."""
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    tether.ready()
    pulsed_at = 0.0
    while True:
        stopping = bool(signals)
        if not stopping and (now := time.monotonic()) - pulsed_at >= 1:
            pulsed_at = now
            tether.pulse()
        try:
            yield next(events)
        except TimeoutError:
            if stopping:
                return
            yield None
