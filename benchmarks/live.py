"""Live 720p 15 fps RTSP cameras through mediamtx: delay to a name, overload, and memory.

The server and the publishers share the machine with the daemon. A delay runs from the moment that the first
frame showing a face is sent to the server, to the moment that its event is published.
"""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from benchmarks.measure import cpu_seconds, lfw_gallery, lfw_people, pss_megabytes, run_parts
from benchmarks.videos import lfw_visit
from crcstream.demo.film import Visit, draw, write_video
from tests.support.cameras import RtspServer
from tests.support.processes import Served, eventually, free_port

FPS, CLIP_S = 15, 16


class Clip:
    """Four turns of one or two enrolled people over the doorway, with sensor noise, at about 2 Mbit/s."""

    def __init__(self, data: Path, scratch: Path, number: int) -> None:
        people = iter(lfw_people(data)[6 * number :])
        self.visits: list[Visit] = []
        for turn in range(4):
            for place in range(1 + turn % 2):
                name, photos = next(people)
                start = (FPS * 4 * turn + 3 + turn + 6 * place) / FPS
                self.visits.append(
                    lfw_visit(name, photos[5], start, 4 * turn + 2.2, (400 + 480 * place, 300))
                )
        self.path = scratch / f"clip-{number}.mp4"
        if not self.path.exists():
            noise = np.random.default_rng(number).integers(0, 7, (720 + FPS * CLIP_S, 1280, 1), np.uint8)
            frames = enumerate(draw(self.visits, (1280, 720), FPS, CLIP_S))
            write_video(
                self.path, (frame + np.minimum(noise[i : i + 720], 255 - frame) for i, frame in frames), FPS
            )


class Publisher(threading.Thread):
    """Sends a clip's packets over and over, in real time, noting when each person appeared."""

    def __init__(self, clip: Clip, url: str, delay_s: float = 0) -> None:
        super().__init__(daemon=True)
        self._clip, self._url, self._delay_s = clip, url, delay_s
        self.appearances: list[tuple[float, str]] = []
        self.silent = self.closed = False
        self.start()

    def run(self) -> None:
        time.sleep(self._delay_s)
        entrances = {round(visit.start * FPS): visit.name for visit in self._clip.visits}
        options = {"rtsp_transport": "tcp"}
        with (
            suppress(av.FFmpegError),
            av.open(str(self._clip.path)) as clip,
            av.open(self._url, "w", "rtsp", container_options=options) as out,
        ):
            stream, source = out.add_stream_from_template(clip.streams.video[0]), clip.streams.video[0]
            packets = [(bytes(packet), packet.is_keyframe) for packet in clip.demux(source) if packet.size]
            start = time.time()
            for index, (body, key) in enumerate(itertools.cycle(packets)):
                time.sleep(max(0, start + index / FPS - time.time()))
                if self.closed:
                    return
                if self.silent:
                    continue
                if name := entrances.get(index % len(packets)):
                    self.appearances.append((time.time(), name))
                packet = av.Packet(body)
                packet.stream, packet.is_keyframe, packet.time_base = stream, key, Fraction(1, FPS)
                packet.pts = packet.dts = index
                out.mux(packet)

    def close(self) -> None:
        self.closed = True
        self.join()


@contextmanager
def site(
    data: Path, scratch: Path, cameras: int, workers: int = 1
) -> Iterator[tuple[Served, dict[str, Publisher], RtspServer]]:
    gallery, clips = (
        lfw_gallery(data, scratch),
        [Clip(data, scratch, number) for number in range(min(cameras, 4))],
    )
    with ExitStack() as stack:
        server = stack.enter_context(closing(RtspServer(scratch)))
        publishers = {
            f"c{i}": stack.enter_context(
                closing(Publisher(clips[i % 4], server.url(f"c{i}"), 4 * i / cameras))
            )
            for i in range(cameras)
        }
        sources = [part for name in publishers for part in ("--source", f"{name}={server.url(name)}")]
        console = ("--console", f"127.0.0.1:{free_port()}")
        daemon = stack.enter_context(
            closing(Served(gallery, *sources, "--workers", workers, *console, quiet=True))
        )
        eventually(lambda: sum(camera.state == "online" for camera in daemon.status().cameras) == cameras)
        time.sleep(2)
        yield daemon, publishers, server


def observe(data: Path, scratch: Path, cameras: int, seconds: float, workers: int = 1) -> None:
    with site(data, scratch, cameras, workers) as (daemon, publishers, _):
        pid, delays, before = daemon.process.pid, [], daemon.status().cameras
        start, cpu = time.time(), cpu_seconds(pid)
        while time.time() < start + seconds:
            time.sleep(1)
            daemon.listen()
            delays += [camera.delay_ms for camera in daemon.status().cameras]
        cores, memory = (cpu_seconds(pid) - cpu) / (time.time() - start), pss_megabytes(pid)
        after = daemon.status().cameras
        time.sleep(2)
        events = [event for event in daemon.listen() if event["type"] == "identified"]
    waits, served = [], Counter()
    for camera, publisher in publishers.items():
        named = [
            (datetime.fromisoformat(e["time"]).timestamp(), e["identity"])
            for e in events
            if e["camera"] == camera
        ]
        for at, name in publisher.appearances:
            if start <= at < start + seconds:
                waits.append(
                    1000 * min((t - at for t, who in named if who == name and 0 < t - at < 4), default=np.inf)
                )
                served[camera] += waits[-1] < np.inf
    dropped = [
        sum(getattr(c, key) for c in after) - sum(getattr(c, key) for c in before)
        for key in ("frames", "dropped_frames", "dropped_faces")
    ]
    waits = np.array(waits)
    slowest = max(event["latency_ms"] for event in events)
    print(
        f"{cameras} cameras: {cores:.2f} cores, {memory:.0f} MB\n"
        f"{np.isfinite(waits).sum()} of {len(waits)} named, median {np.median(waits):.0f} ms, "
        f"{np.mean(waits <= 500):.0%} within 500 ms; the worst camera named {min(served.values())}\n"
        f"frames, dropped frames, dropped faces: {dropped}\n"
        f"longest wait of a frame {max(delays):.0f} ms, longest latency_ms {slowest:.0f}"
    )


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "one": lambda data, scratch: observe(data, scratch, 1, 48),
            "twelve": lambda data, scratch: observe(data, scratch, 12, 32),
            "full": lambda data, scratch: observe(data, scratch, 28, 32, workers=2),
            "double": lambda data, scratch: observe(data, scratch, 56, 32, workers=2),
        },
    )
