"""Thirty minutes of four RTSP cameras with a fault every 20 seconds: does anything grow?

Children are killed only in the first five minutes and the last, since a new process would hide a leak. The
two samples are taken at the same point of the cycle of faults, with every camera online.
"""

import itertools
import signal
import time
from pathlib import Path

import numpy as np

from benchmarks.live import Clip, Publisher, site
from benchmarks.measure import lfw_people, run_parts, tree
from crcstream import Gallery
from tests.support.processes import eventually

FAULT_S = 20


def soak(data: Path, scratch: Path, minutes: int) -> None:
    with site(data, scratch, 4, workers=2) as (daemon, publishers, server):
        gallery, (guest, photos) = Gallery.open(daemon.status().gallery.path), lfw_people(data)[-1]
        recoveries: dict[str, list[float]] = {}

        def recovered(fault: str, workers: set[int] = frozenset()) -> None:
            start = time.monotonic()

            def well() -> bool:
                status = daemon.status()
                ready = sum(worker.ready and worker.pid not in workers for worker in status.workers)
                return ready == 2 and all(camera.state == "online" for camera in status.cameras)

            eventually(well)
            recoveries.setdefault(fault, []).append(time.monotonic() - start)

        def republish(*names: str) -> None:
            for name in names:
                publishers[name].close()
                publishers[name] = Publisher(Clip(data, scratch, int(name[1:])), server.url(name))

        def unplug() -> None:
            publishers["c0"].close()
            time.sleep(8)
            republish("c0")
            recovered("camera unplugged")

        def silence() -> None:
            publishers["c1"].silent = True
            time.sleep(8)
            publishers["c1"].silent = False
            recovered("camera silent")

        def outage() -> None:
            server.close()
            time.sleep(8)
            server.start()
            republish(*publishers)
            recovered("server down")

        def change() -> None:
            gallery.enroll(guest, *photos[:3])
            gallery.remove(guest)
            daemon.process.send_signal(signal.SIGHUP)

        def hit(child: str, number: signal.Signals) -> None:
            victim, start = daemon.children()[child], time.monotonic()
            victim.send_signal(number)
            eventually(lambda: not victim.is_running() and daemon.children().get(child))
            if child.startswith("ingest"):
                eventually(lambda: any(camera.state != "online" for camera in daemon.status().cameras))
            recovered("", {victim.pid})
            recoveries.setdefault(f"{child} {number.name}", []).append(time.monotonic() - start)

        def kills() -> None:
            for child, number in itertools.product(
                ("worker-1", "ingest-1"), (signal.SIGKILL, signal.SIGSTOP)
            ):
                hit(child, number)
                time.sleep(5)

        def cycles(seconds: float) -> None:
            for _ in range(max(1, round(seconds / (4 * FAULT_S)))):
                for fault in (unplug, silence, outage, change):
                    start = time.monotonic()
                    fault()
                    daemon.listen()
                    time.sleep(max(0, start + FAULT_S - time.monotonic()))

        def sample() -> np.ndarray:
            """Private memory, since the share of a library changes with whatever else runs on the machine."""
            readings = []
            for _ in range(8):
                time.sleep(1)
                processes = tree(daemon.process.pid)
                readings.append(
                    [(anonymous_megabytes(p.pid), p.num_fds(), p.num_threads()) for p in processes]
                )
            each = np.median(readings, axis=0)
            print(
                {p.cmdline()[-1][:9]: row.round(1).tolist() for p, row in zip(processes, each, strict=True)}
            )
            return each.sum(axis=0)

        kills()
        cycles(60 * minutes / 6)
        first = sample()
        cycles(60 * minutes * 5 / 6)
        last = sample()
        kills()
        events = daemon.listen()
    print(f"memory {first[0]:.1f} -> {last[0]:.1f} MB ({last[0] / first[0] - 1:+.2%})")
    print(f"descriptors {first[1]:.0f} -> {last[1]:.0f}; threads {first[2]:.0f} -> {last[2]:.0f}")
    print(
        "slowest recovery, s:", {fault: round(max(times), 1) for fault, times in recoveries.items() if fault}
    )
    print(f"{len(events)} events; gaps in seq: {events[-1]['seq'] - events[0]['seq'] + 1 - len(events)}")


def anonymous_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024 / 1e6


if __name__ == "__main__":
    run_parts(__doc__, {"thirty": lambda data, scratch: soak(data, scratch, 30)})
