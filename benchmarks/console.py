"""What the console costs while nobody watches, and what `/api/identify` adds to the library call."""

import http.client
import json
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.measure import lfw_gallery, lfw_people, run_parts, serve_files, tree
from crcstream import Gallery, Identifier
from crcstream.console.darkroom import HOLD_S
from tests.console.daemon import TOKEN, Site
from tests.support.processes import free_port

PEOPLE = 50
PAIRS = 2
WINDOW_S = 6.0


class Call(NamedTuple):
    ms: float
    cpu_ms: float
    faces: bytes


def exact_cpu_seconds(process: psutil.Process) -> float:
    """In nanosecond steps: an idle console uses less than the 10 ms ticks of `cpu_times`."""
    return time.clock_gettime((~process.pid << 3) | 2)  # the id that clock_getcpuclockid(3) gives


def file(data: Path, scratch: Path) -> None:
    """Whole runs, which differ from each other by more than the console costs; `live` resolves that."""
    gallery, video = lfw_gallery(data, scratch, PEOPLE), data / "video" / "doorway.mp4"
    runs: dict[str, list] = {"off": [], "on": []}
    for _ in range(PAIRS):
        runs["off"].append(serve_files(gallery, "--source", video))
        runs["on"].append(serve_files(gallery, "--source", video, "--console", f"127.0.0.1:{free_port()}"))
    for label, cost in (("from ready", "steady_s"), ("with start-up", "whole_s")):
        off, on = (min(getattr(run, cost) for run in runs[state]) for state in ("off", "on"))
        print(f"CPU {label}, best of {PAIRS}: {off:.2f} s off, {on:.2f} s on ({on / off - 1:+.1%})")


def live(data: Path, scratch: Path) -> None:
    gallery, video = lfw_gallery(data, scratch, PEOPLE), data / "video" / "doorway.mp4"
    with closing(Site(gallery, "--source", video, "--realtime", quiet=True)) as site:
        site.expect("camera", state="online")
        console = site.children()["console"]
        others = [process for process in tree(site.process.pid) if process != console]
        print(f"start-up: {exact_cpu_seconds(console):.2f} s of CPU, once")
        for state in ("never opened", "opened and left"):
            time.sleep(1)
            before = exact_cpu_seconds(console), sum(map(exact_cpu_seconds, others))
            time.sleep(WINDOW_S)
            own, rest = (
                exact_cpu_seconds(console) - before[0],
                sum(map(exact_cpu_seconds, others)) - before[1],
            )
            memory = console.memory_full_info().pss / 1e6
            print(
                f"{state}: {1000 * own / WINDOW_S:.2f} ms of CPU a second, {own / rest:.2%} of the "
                f"daemon's other processes; {memory:.0f} MB PSS"
            )
            site.get("/api/cameras/preview", camera="doorway")


def identify(data: Path, scratch: Path) -> None:
    """Needs an idle machine: the console gives way to anything else that wants the CPU."""
    gallery = lfw_gallery(data, scratch, PEOPLE)
    photos = [files[-1].read_bytes() for _, files in lfw_people(data)[: 2 * PEOPLE]]
    identifier = Identifier(Gallery.open(gallery))
    with (
        closing(Site(gallery, quiet=True)) as site,
        closing(http.client.HTTPConnection(site.address)) as link,
    ):

        def post(photo: bytes) -> list:
            link.request("POST", "/api/identify", photo, {"Authorization": f"Bearer {TOKEN}"})
            return json.load(link.getresponse())["faces"]

        def timed(call: Callable[[bytes], list], photo: bytes, pause_s: float, where: psutil.Process) -> Call:
            time.sleep(pause_s)
            cpu, started = exact_cpu_seconds(where), time.perf_counter()
            faces = msgspec.json.encode(call(photo))
            return Call(
                1000 * (time.perf_counter() - started), 1000 * (exact_cpu_seconds(where) - cpu), faces
            )

        site.status()
        here, console = psutil.Process(), site.children()["console"]
        identifier.identify(photos[0])
        cv2.setNumThreads(1)  # as in the daemon
        threadpool_limits(1)
        print(
            f"the first request, which loads the models: {timed(post, photos[0], 0, console).ms / 1000:.1f} s"
        )
        for label, chosen, pause_s in (
            ("back to back", photos, 0),
            ("after a pause", photos[:7], HOLD_S + 0.1),
        ):
            # A core that has slept is slow for a moment, so the library call gets a pause too.
            pairs = [
                (timed(identifier.identify, photo, pause_s / 4, here), timed(post, photo, pause_s, console))
                for photo in chosen
            ]
            assert all(direct.faces == served.faces for direct, served in pairs)
            library = statistics.median(direct.ms for direct, _ in pairs)
            wall = statistics.median(served.ms - direct.ms for direct, served in pairs)
            cpu = statistics.median(served.cpu_ms - direct.cpu_ms for direct, served in pairs)
            print(f"{label}, median: library {library:.1f} ms, HTTP {wall:+.1f} (CPU {cpu:+.1f})")
        print(f"the console then holds {console.memory_full_info().pss / 1e6:.0f} MB PSS")


if __name__ == "__main__":
    run_parts(__doc__, {"file": file, "live": live, "identify": identify})
