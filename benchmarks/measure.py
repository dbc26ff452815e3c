"""What the system benchmarks share: their arguments, a scratch folder, and the cost of a process tree."""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from crcstream import Gallery
from tests.support.models import fetch_models
from tests.support.processes import Served

os.environ["CRCSTREAM_CONFIG"] = os.devnull


@contextmanager
def bench(description: str, parts: dict | None = None) -> Iterator[tuple[argparse.Namespace, Path]]:
    """The parsed arguments and a scratch folder. `arguments.parts` are the chosen keys of `parts`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public benchmark data")
    if parts:
        parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    arguments = parser.parse_args()
    arguments.data = arguments.data.absolute()
    os.environ["CRCSTREAM_MODELS"] = str(fetch_models())
    with tempfile.TemporaryDirectory(prefix="crc") as scratch:
        yield arguments, Path(scratch)


def run_parts(description: str, parts: dict) -> None:
    with bench(description, parts) as (arguments, scratch):
        for name in arguments.parts:
            print(f"\n## {name}", flush=True)
            parts[name](arguments.data, scratch)


def tree(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    """User and system time so far of a process and all below it, living or reaped."""
    total = 0.0
    for process in tree(pid):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def pss_megabytes(pid: int) -> float:
    return sum(process.memory_full_info().pss for process in tree(pid)) / 1e6


def lfw_people(data: Path) -> list[tuple[str, list[Path]]]:
    return [(folder.name, sorted(folder.iterdir())) for folder in sorted((data / "lfw" / "people").iterdir())]


def lfw_gallery(data: Path, scratch: Path, people: int = 100) -> Path:
    """The first so many LFW people, from five photos each; made once for a scratch folder."""
    path = scratch / f"lfw-{people}"
    if not path.exists():
        gallery = Gallery.open(path, create=True)
        list(gallery.enroll_many((name, photos[:5]) for name, photos in lfw_people(data)[:people]))
    return path


class FileRun(NamedTuple):
    events: list[dict]
    steady_s: float
    """CPU of all processes from "ready" to their exit."""
    whole_s: float
    """With start-up."""


def serve_files(gallery: Path, *arguments: object) -> FileRun:
    def reaped() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = reaped()
    with closing(Served(gallery, *arguments, quiet=True)) as daemon:
        daemon.expect("heartbeat")
        start_up = cpu_seconds(daemon.process.pid)
        while daemon.process.poll() is None:
            time.sleep(0.2)
            daemon.listen()
        assert daemon.process.returncode == 0, daemon.log
        return FileRun(daemon.listen(0.1), reaped() - before - start_up, reaped() - before)
