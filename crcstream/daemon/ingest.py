"""The ingest role: a thread for each camera, and one link to the broker for them all."""

import math
import os
import threading
import time
from collections import deque
from contextlib import closing, suppress

from crcstream.daemon.camera import CameraThread
from crcstream.daemon.orders import Orders, Tether
from crcstream.errors import InputError
from crcstream.vision import runtime  # noqa: F401 loaded while the workers warm up, not after
from crcstream.vision.detect import Detector
from crcstream.vision.recipes import Models, open_detector
from crcstream.wire.link import Forgotten, Link
from crcstream.wire.messages import Alive, Credit, Departure, Numbered, Sighting, State, WantStill


def run(tether: Tether) -> None:
    tether.ready()
    while True:
        orders = tether.orders
        with suppress(Forgotten), closing(Link(orders.broker, orders.client_key, tether.pulse)) as link:
            tether.busy()
            recipe = link.join("ingest", orders.name)
            with closing(
                _Session(link, tether, open_detector(recipe, Models.of(orders.settings)))
            ) as session:
                while True:
                    session.step()


class _Session:
    def __init__(self, link: Link, tether: Tether, detector: Detector) -> None:
        self._link, self._tether, self._detector = link, tether, detector
        self._orders: Orders | None = None
        self._turn = threading.Semaphore(math.ceil(len(os.sched_getaffinity(0)) / tether.orders.sharers))
        self._finished: set[CameraThread] = set()
        self._cameras: dict[str, CameraThread] = {}
        self._outbox: deque[tuple[CameraThread, Numbered, float]] = deque()
        """Bounded by the cameras' credit."""
        self._bell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._bell_lock = threading.Lock()
        link.wake_on(self._bell)
        link.report = self._report

    def close(self) -> None:
        with self._bell_lock:
            for camera in self._cameras.values():
                camera.retired.set()
            os.close(self._bell)

    def _obey(self, orders: Orders) -> None:
        self._orders = orders
        for name, camera in list(self._cameras.items()):
            if orders.runs.get(name) != camera.opened.run:
                self._cameras.pop(name).retired.set()
                gone = name not in orders.runs
                reason = "removed" if gone else "restarted"
                self._link.send(
                    State(
                        name,
                        camera.sent + 1,
                        "ended" if gone else "offline",
                        reason,
                        "by a reload",
                        gone,
                    )
                )
        for name in [name for name in orders.runs if name not in self._cameras]:
            camera = self._cameras[name] = CameraThread(
                name, orders.runs[name], orders.settings, self._detector, self._post, self._turn
            )
            self._link.send(camera.opened)
            camera.start()

    def step(self) -> None:
        if self._orders is not self._tether.orders:
            self._obey(self._tether.orders)
        message = self._link.receive()
        if isinstance(message, Credit) and message.camera in self._cameras:
            self._accept(message, self._cameras[message.camera])
        elif isinstance(message, WantStill) and message.camera in self._cameras:
            self._link.send(self._cameras[message.camera].still(message.request, message.width))
        with suppress(BlockingIOError):
            os.eventfd_read(self._bell)
        while self._outbox:
            camera, outgoing, decoded_at = self._outbox.popleft()
            if isinstance(outgoing, Sighting | Departure):
                outgoing.age = time.monotonic() - decoded_at
            if not camera.retired.is_set():
                self._link.send(outgoing)

    def _accept(self, credit: Credit, camera: CameraThread) -> None:
        # A refusal of the cameras would have come first, and counts as a failure to boot.
        self._tether.ready()
        if credit.count > 0:
            camera.credit.release(credit.count)
        if credit.finished:
            self._finished = (self._finished | {camera}) & set(self._cameras.values())
            if len(self._finished) == len(self._cameras):
                self._tether.done()

    def _post(self, camera: CameraThread, message: Numbered, decoded_at: float) -> None:
        with self._bell_lock:
            if not camera.retired.is_set():
                self._outbox.append((camera, message, decoded_at))
                os.eventfd_write(self._bell, 1)

    def _report(self) -> Alive:
        for name, camera in self._cameras.items():
            if camera.stuck:
                raise InputError(f"the camera {name!r} is stuck in its driver")
        return Alive({name: camera.report() for name, camera in self._cameras.items()})
