"""Wall time of each command and call, on small and large input."""

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import cv2
import msgspec
import numpy as np

from benchmarks.loop import Loop
from benchmarks.measure import lfw_gallery, lfw_people, run_parts, tree
from crcstream import Event, Gallery, Identifier
from crcstream.classify.arrays import unit_rows
from crcstream.gallery.draft import Entry
from crcstream.journal import Journal
from tests.support.processes import Background, Served, eventually, free_port, run
from tests.support.synthetic import add_person, empty_gallery


def seconds(work: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(times))


def time_command(label: str, *arguments: object, times: int = 1) -> None:
    print(f"{label}: {seconds(lambda: run(*arguments), times):.2f} s")


def time_identify(label: str, identifier: Identifier, photo: Path) -> None:
    print(f"Identifier.identify, {label}: {1000 * seconds(lambda: identifier.identify(photo), 9):.1f} ms")


def until_printed(text: str, *arguments: object) -> float:
    with closing(Background(*arguments, quiet=True)) as command:
        start = time.perf_counter()
        while text not in command.log + command.output:
            assert command.process.poll() is None, command.log
            time.sleep(0.005)
        return time.perf_counter() - start


def start_up(data: Path, scratch: Path) -> None:
    gallery, photo = ("--gallery", lfw_gallery(data, scratch)), lfw_people(data)[0][1][5]
    time_command("--help", "--help", times=5)
    time_command("identify, one photo", "identify", photo, *gallery, times=5)
    for command in ("list", "verify", "audit"):
        time_command(f"gallery {command}", "gallery", command, *gallery, times=3)
    serve = (
        "serve",
        *gallery,
        "--publish",
        f"ipc://{scratch}/e",
        "--console",
        f"127.0.0.1:{free_port()}",
        "--source",
        data / "video" / "backs.mp4",
    )
    print(f"serve, until ready: {statistics.median(until_printed('ready:', *serve) for _ in range(3)):.2f} s")
    with closing(Served(gallery[1], quiet=True)) as daemon:
        daemon.status()
        waits = [
            until_printed("heartbeat", "watch", "--json", "--connect", daemon.endpoint) for _ in range(5)
        ]
        print(f"watch, until its first event: {statistics.median(waits):.2f} s")
        time_command("status", "status", *gallery, times=5)
    identifier, large = Identifier(Gallery.open(gallery[1])), scratch / "large.jpg"
    cv2.imwrite(str(large), cv2.resize(cv2.imread(str(photo)), (7000, 7000)))
    time_identify("250x250", identifier, photo)
    time_identify("49 megapixels", identifier, large)


def photos(data: Path, scratch: Path) -> None:
    """2,000 photos: every LFW person's, and strangers as people of one photo to make up the number."""
    files = [(name, photo) for name, album in lfw_people(data) for photo in album]
    files += [(photo.stem, photo) for photo in sorted((data / "lfw" / "strangers").iterdir())][
        : 2000 - len(files)
    ]
    for name, photo in files:
        (scratch / "tree" / name).mkdir(parents=True, exist_ok=True)
        (scratch / "tree" / name / photo.name).symlink_to(photo)
    loop = Loop(scratch)
    peer = seconds(lambda: [loop.look(cv2.imread(str(photo))) for _, photo in files])
    print(f"OpenCV loop: {len(files) / peer:.0f} photos/s")
    gallery = ("--gallery", scratch / "tree-gallery")
    for command in (["enroll", "--tree", scratch / "tree"], ["identify", scratch / "tree"]):
        taken = seconds(lambda command=command: run(*command, *gallery))
        print(f"{command[0]}: {len(files) / taken:.0f} photos/s with start-up, {peer / taken:.1f}x")
    for command in (["verify"], ["audit"], ["export", scratch / "all.zip"], ["rebuild"]):
        time_command(f"gallery {command[0]}", "gallery", *command, *gallery)
    time_command("gallery import", "gallery", "import", scratch / "all.zip", "--gallery", scratch / "new")


def simulated_gallery(path: Path, samples: int) -> Gallery:
    """People of five samples with random features. They share one file of blank crops, to spare the disk."""
    gallery, noise = empty_gallery(path), np.random.default_rng(0)
    add_person(gallery, 0, 5)
    with gallery.change() as draft:
        model = draft.get("0")
        for number in range(1, samples // 5):
            rows = unit_rows(
                noise.standard_normal(128, np.float32)
                + 0.7 * noise.standard_normal(model.rows.shape, np.float32)
            )
            person = msgspec.structs.replace(model.person, id=f"{number:016x}", name=str(number))
            draft.put(Entry(person, rows, model.excluded))
    return gallery


def scale(data: Path, scratch: Path, samples: int) -> None:
    name, album = lfw_people(data)[0]
    times = {}
    for size in (5, samples):
        gallery = simulated_gallery(scratch / f"simulated-{samples}-{size}", size)
        with closing(Served(gallery.path, "--workers", 2, quiet=True)) as daemon:
            base, live, rounds = daemon.status().gallery.people, [], []

            def taken_up(daemon: Served = daemon, people: int = base + 1) -> bool:
                status = daemon.control.status()
                return status.gallery.people == people and all(worker.ready for worker in status.workers)

            for _ in range(5):
                enrol = seconds(lambda gallery=gallery: gallery.enroll(name, *album[:5]))
                live.append(seconds(lambda: eventually(taken_up)))
                rounds.append((enrol, seconds(lambda gallery=gallery: gallery.remove(name))))
            maps = [
                m for p in tree(daemon.process.pid) for m in p.memory_maps() if str(gallery.path) in m.path
            ]
        times[size] = np.median(rounds, axis=0)
    (enrol, remove), alone = 1000 * times[samples], 1000 * times[5][0]
    mapped, copied = sum(m.size for m in maps) / 1e6, sum(m.anonymous for m in maps) / 1e6
    print(f"enrol: {enrol:.0f} ms, against {alone:.0f} ms in a gallery of one person")
    print(f"live {1000 * max(live):.0f} ms later at most; remove, until no worker maps it: {remove:.0f} ms")
    print(f"two workers map {mapped:.0f} MB and copy {copied:.0f} MB of it")
    time_identify("one photo", Identifier(gallery), album[5])
    for command in (["identify", album[5]], ["enroll", name, *album[:5]], ["gallery", "list"]):
        time_command(f"the {command[0]} command", *command, "--gallery", gallery.path)


def history(data: Path, scratch: Path) -> None:
    """A full journal: a million events."""
    gallery = Gallery.open(lfw_gallery(data, scratch))
    people, now = gallery.people(), time.time()
    with closing(Journal(gallery.path)) as journal:
        first = journal.last_seq() + 1
        journal.append(
            [
                (
                    Event(type="left", seq=first + i, camera=f"c{i % 4}", track=i),
                    now - (1e6 - i) / 2,
                    people[i % 100].id,
                )
                for i in range(10**6)
            ]
        )
    for flags in (["--limit", 50], ["--since", "1h"], ["--person", people[0].name], ["--json"]):
        time_command(f"history {flags[0]}", "history", *flags, "--gallery", gallery.path)


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "start": start_up,
            "photos": photos,
            "100k": lambda data, scratch: scale(data, scratch, 100_000),
            "1m": lambda data, scratch: scale(data, scratch, 1_000_000),
            "history": history,
        },
    )
