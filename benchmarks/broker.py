"""The most faces and events a second that one broker carries, with stand-ins for ingest and the workers.

The stand-ins speak the real protocol with full-size crops, from one process that shares the machine.
"""

import os
import threading
import time
from contextlib import closing
from pathlib import Path

from benchmarks.measure import cpu_seconds, run_parts
from crcstream.records import Finding
from crcstream.wire import messages as m
from crcstream.wire.keys import make_key, read_client_key
from crcstream.wire.link import Link
from tests.support.processes import Served, free_port
from tests.support.synthetic import add_person, empty_gallery, features_of

CAMERAS, WORKERS, SECONDS = 16, 8, 8
CROP, BOX, FEATURES = os.urandom(m.CROP_BYTES), (1, 2, 30, 40), features_of(0).tobytes()


def stand_in(endpoint: str, keys: dict, person: str, crops_per_track: int, stop: threading.Event) -> None:
    links = [Link(endpoint, keys.get("worker" if i else "ingest"), lambda: None) for i in range(WORKERS + 1)]
    for i, link in enumerate(links):
        link.join("worker" if i else "ingest", f"stand-in-{i}")
    sent, finding, serial = dict.fromkeys(map(str, range(CAMERAS)), 0), Finding(person, 0.8, 1e-12), 0

    def send(camera: str, count: int) -> None:
        for index in range(sent[camera], sent[camera] + count):
            # Four faces are in view at a time.
            turn, step = divmod(index // 4, crops_per_track + 1)
            head = (camera, index, 4 * turn + index % 4, index, index / 10, BOX, 0)
            links[0].send(m.Sighting(*head, 1.0, CROP) if step < crops_per_track else m.Departure(*head))
        sent[camera] += count

    for camera in sent:
        links[0].send(m.Opened(camera, "", True, "stand-in", ""))
        send(camera, m.WINDOW // 4)
    while not stop.is_set():
        for link in links:
            results = []
            while message := link.receive(wait=False):
                if isinstance(message, m.Job):
                    results.append(m.Result(message.id, FEATURES, finding, [finding] * len(message.totals)))
                elif isinstance(message, m.Credit):
                    send(message.camera, message.count)
                elif isinstance(message, m.Generation):
                    link.send(m.Loaded(serial := message.serial))
            if results:
                link.send(m.Results(serial, results))
        time.sleep(0.0005)
    for link in links:
        link.close()


def measure(scratch: Path, encrypted: bool, crops_per_track: int) -> None:
    gallery = empty_gallery(folder := scratch / f"{encrypted}-{crops_per_track}")
    add_person(gallery, 0)
    for role in ("ingest", "worker"):
        make_key(folder / "keyring.json", role, role, folder / role)
    keys = {role: read_client_key(folder / role) for role in ("ingest", "worker") if encrypted}
    listen, env = f"tcp://127.0.0.1:{free_port()}", {"CRCSTREAM_KEYRING": str(folder / "keyring.json")}
    with closing(Served(folder, "--workers", 0, "--listen", listen, env=env, quiet=True)) as daemon:
        daemon.status()
        endpoint, stop = (
            listen if encrypted else daemon.control.endpoint().replace("control", "work"),
            threading.Event(),
        )
        thread = threading.Thread(
            target=stand_in, args=(endpoint, keys, gallery.people()[0].id, crops_per_track, stop)
        )
        thread.start()
        marks = []
        for pause in (1, SECONDS):
            time.sleep(pause)
            status = daemon.status()
            marks.append(
                (
                    time.monotonic(),
                    sum(c.faces for c in status.cameras),
                    status.seq,
                    cpu_seconds(daemon.process.pid),
                )
            )
        stop.set()
        thread.join()
    elapsed, faces, events, cpu = (after - before for before, after in zip(*marks, strict=True))
    print(
        f"{crops_per_track} crops a track: {faces / elapsed:.0f} faces/s, {events / elapsed:.0f} events/s; "
        f"the broker took {cpu / elapsed:.2f} cores, {1e6 * cpu / faces:.0f} us a face"
    )


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            name: lambda _, scratch, encrypted=encrypted: [
                measure(scratch, encrypted, crops) for crops in (10, 2)
            ]
            for name, encrypted in (("local", False), ("encrypted", True))
        },
    )
