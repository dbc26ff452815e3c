"""Prometheus metrics, read from the daemon when they are scraped. No label ever holds a person's name."""

import threading
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from crcstream.console.relay import Relay
from crcstream.errors import WireError
from crcstream.records import EVENT_TYPES
from crcstream.wire.control import CameraStatus, Control, Status

Kind = type[Counter] | type[Gauge]

_DAEMON: list[tuple[Kind, str, str, Callable[[Status], float]]] = [
    (Gauge, "uptime_seconds", "Time since the daemon started.", lambda s: s.uptime_s),
    (Gauge, "workers", "Workers that are ready.", lambda s: sum(worker.ready for worker in s.workers)),
    (Gauge, "waiting_faces", "Crops that wait for a worker.", lambda s: s.waiting),
    (Counter, "restarts", "Child processes that were replaced.", lambda s: s.restarts),
    (Gauge, "gallery_people", "People enrolled.", lambda s: s.gallery.people),
    (Gauge, "gallery_samples", "Samples enrolled.", lambda s: s.gallery.samples),
    (Gauge, "gallery_generation", "The generation in use.", lambda s: s.gallery.generation),
    (Gauge, "gallery_damaged", "1 if the gallery on disk is unusable.", lambda s: bool(s.gallery.error)),
]
_CAMERA: list[tuple[Kind, str, str, Callable[[CameraStatus], float]]] = [
    (Gauge, "camera_online", "1 while the camera gives frames.", lambda c: c.state == "online"),
    (Gauge, "camera_fps", "Frames per second.", lambda c: c.fps),
    (Gauge, "camera_delay_seconds", "How far behind the camera ingest is.", lambda c: c.delay_ms / 1000),
    (Gauge, "tracks", "Faces being followed.", lambda c: c.tracks),
    (Counter, "frames", "Frames decoded.", lambda c: c.frames),
    (Counter, "dropped_frames", "Frames passed over for a newer one.", lambda c: c.dropped_frames),
    (Counter, "faces", "Crops identified.", lambda c: c.faces),
    (Counter, "dropped_faces", "Crops that no worker reached in time.", lambda c: c.dropped_faces),
    (Counter, "damaged_packets", "Packets that could not be decoded.", lambda c: c.damaged_packets),
]


class Metrics(Collector):
    def __init__(self, control: Control, relay: Relay) -> None:
        self._control, self._relay = control, relay
        self._lock, self._registry = threading.Lock(), CollectorRegistry()
        self._registry.register(self)
        self._latency = Histogram(
            "crcstream_latency_seconds",
            "From the decoding of a frame to the verdict that it settled.",
            ["camera"],
            registry=self._registry,
            buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5),
        )

    def render(self) -> bytes:
        with self._lock:
            while self._relay.latencies:
                camera, milliseconds = self._relay.latencies.popleft()
                self._latency.labels(camera).observe(milliseconds / 1000)
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        try:
            status = self._control.status()
        except WireError:
            status = None
        yield Gauge("crcstream_up", "1 if the daemon answers and is ready.", bool(status and status.ready))
        if not status:
            return
        for kind, name, text, of_daemon in _DAEMON:
            yield kind(f"crcstream_{name}", text, of_daemon(status))
        for kind, name, text, of_camera in _CAMERA:
            family = kind(f"crcstream_{name}", text, labels=["camera"])
            for camera in status.cameras:
                family.add_metric([camera.name], of_camera(camera))
            yield family
        events = Counter("crcstream_events", "Events published.", labels=["type"])
        for event_type in EVENT_TYPES:
            events.add_metric([event_type], status.events.get(event_type, 0))
        yield events
