"""The console's one subscription, shared by the event streams and the metrics."""

import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from crcstream.client import Subscription
from crcstream.outputs.tap import subscribe_within
from crcstream.records import Event


class Relay:
    def __init__(self, gallery: Path) -> None:
        self.listeners: set[Callable[[Event], None]] = set()
        """Called on the relay's thread."""
        self.latencies: deque[tuple[str, float]] = deque(maxlen=10_000)
        """The camera and the milliseconds of each verdict that no scrape has counted yet."""
        threading.Thread(target=self._pass_on, args=(subscribe_within(gallery),), daemon=True).start()

    def _pass_on(self, events: Subscription) -> None:
        for event in events:
            if event.type in ("identified", "rejected") and event.camera and event.latency_ms is not None:
                self.latencies.append((event.camera, event.latency_ms))
            for listener in self.listeners.copy():
                listener(event)
