"""The daemon's main process: the broker, the feed and the supervisor in one loop.

The broker lives here, and not in a child, so that whichever child dies, the sockets stay bound, open tracks
are remembered and `seq` goes on.
"""

import hashlib
import logging
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import zmq

from crcstream.addresses import leaves_machine
from crcstream.daemon.broker import Broker
from crcstream.daemon.control import ControlDesk
from crcstream.daemon.current import CurrentGallery
from crcstream.daemon.feed import Feed
from crcstream.daemon.orders import Orders
from crcstream.daemon.peers import Peers
from crcstream.daemon.plan import Planner
from crcstream.daemon.service import Service
from crcstream.daemon.supervisor import Supervisor
from crcstream.errors import CrcstreamError, GalleryError, InputError, SettingsError
from crcstream.files import locked, private_file, private_folder
from crcstream.gallery.gallery import Gallery
from crcstream.logs import start_logging
from crcstream.records import Event
from crcstream.settings import Settings
from crcstream.wire.control import POINTER
from crcstream.wire.guard import Guard
from crcstream.wire.sockets import bind

log = logging.getLogger(__name__)

TICK_S = 0.1
FIXED = ("gallery", "models", "embedder", "runtime", "publish", "replay", "listen", "keyring", "ray")
"""The settings that a reload cannot change."""


class Daemon:
    def __init__(
        self, load: Callable[[], Settings], listeners: Sequence[Callable[[Event], None]] = ()
    ) -> None:
        """`load` gives the settings, now and on every reload. `listeners` are called with each event."""
        self._load, self._listeners = load, listeners
        self._settings = load()
        self._explain_at = time.monotonic() + 8

    def run(self) -> None:
        """Serve until a signal comes, or until every source is a file and has ended."""
        with ExitStack() as stack:
            self._start(stack)
            try:
                with suppress(BrokenPipeError):  # whoever read a listener's output has had enough
                    self._loop()
            finally:
                self._service.notify("STOPPING=1")
                self._broker.close()

    def _start(self, stack: ExitStack) -> None:
        settings = self._settings
        start_logging(settings.log_level, settings.log_format, "broker")
        _check(settings)
        Gallery(settings).ensure()
        self._service = Service()
        folder = _claim(stack, settings)
        context = zmq.Context()
        stack.callback(context.destroy)
        remote = settings.listen or leaves_machine(settings.feed)
        keyring = settings.keyring if remote else None
        self._guard = (
            stack.enter_context(closing(Guard(context, keyring))) if remote or settings.ray else None
        )
        peers = Peers(context, f"ipc://{folder}/work", self._guard)
        if settings.listen:
            peers.listen(settings.listen)
        self._supervisor, self._planner = self._hire(peers, f"ipc://{folder}/work")
        stack.callback(self._supervisor.close)
        gallery = CurrentGallery(settings.gallery)
        feed = Feed(context, settings, folder, lambda: gallery.snapshot.names, self._guard)
        stack.callback(feed.close)
        feed.configure(settings, self._patient)
        feed.listeners += self._listeners
        self._broker = Broker(settings, gallery, peers, feed)
        self._control = ControlDesk(context, self._broker, self._supervisor)
        bind(self._control.desk.socket, f"ipc://{folder}/control")
        (settings.gallery / POINTER).write_text(f"ipc://{folder}/control")
        self._supervisor.arrange(self._plan(settings))

    def _hire(self, peers: Peers, local: str) -> tuple[Supervisor, Planner]:
        if not (self._settings.ray and self._guard):
            return Supervisor(), Planner(local)
        from crcstream.daemon.cluster import RaySupervisor

        supervisor = RaySupervisor(self._settings.ray)
        keys = [self._guard.issue("ingest"), self._guard.issue("worker")]
        return supervisor, Planner(peers.listen(f"tcp://{supervisor.host}:*"), keys)

    def _patient(self) -> bool:
        """Files lose nothing by waiting for a slow reader of the events file. Cameras would."""
        settings = self._settings
        live = (
            settings.listen or not settings.cameras or any(map(settings.is_live, settings.cameras.values()))
        )
        return not live and not self._service.stopping

    def _plan(self, settings: Settings) -> list[Orders]:
        return (
            self._planner.workers(settings)
            + self._planner.ingests(settings)
            + self._planner.clients(settings)
        )

    def _loop(self) -> None:
        broker = self._broker
        handlers = {
            broker.peers.socket: broker.receive,
            broker.feed.socket: broker.feed.greet,
            broker.feed.desk.socket: broker.feed.desk.serve,
            self._control.desk.socket: self._control.desk.serve,
        }
        poller = zmq.Poller()
        for socket in handlers:
            poller.register(socket, zmq.POLLIN)
        tick_at = retry_at = 0.0
        while not self._service.stopping:
            for socket, _ in poller.poll(max(1, int((tick_at - time.monotonic()) * 1000) + 1)):
                handlers[socket]()
            if (now := time.monotonic()) >= tick_at:
                tick_at = now + (TICK_S if broker.open_to_cameras else TICK_S / 5)
                if retry := now >= retry_at:
                    retry_at = now + 1
                self._tick(now, retry)
                if self._finished() or (broker.feed.transcript and broker.feed.transcript.unread):
                    return
            broker.flush()
            self._control.tick()

    def _tick(self, now: float, slow: bool) -> None:
        """`slow` is true once a second."""
        broker = self._broker
        self._service.feed_watchdog()
        self._service.reload(self._reload)
        self._supervisor.tick(now)
        if broker.gallery.refresh(retry=slow):
            broker.configure(self._settings)
        if slow and self._guard and "subscriber" in self._guard.refresh():
            broker.feed.expel()
        if not broker.open_to_cameras:
            self._await_readiness()
        broker.tick(now)
        if broker.open_to_cameras:
            broker.feed.tick(now)

    def _await_readiness(self) -> None:
        broker, settings = self._broker, self._settings
        if errors := [peer.error for peer in broker.peers.of_role("worker") if peer.error and not peer.key]:
            raise GalleryError(errors[0])
        if time.monotonic() > self._explain_at:
            log.info("still starting; the first start compiles the kernels, which can take minutes")
            self._explain_at += 60
        if self._supervisor.ready and (broker.workers or not settings.workers):
            broker.open_to_cameras = True
            people = broker.gallery.snapshot.manifest.people
            console = (
                f"; console at {settings.console_url} (`crcstream console` prints the sign-in link)"
                if settings.console_url
                else ""
            )
            log.info("ready: %d enrolled; events on %s%s", people, settings.feed, console)
            if not settings.cameras and not settings.listen:
                log.info("there is no camera yet: give --source, or `cameras` in the settings")
            self._service.notify("READY=1")

    def _finished(self) -> bool:
        settings = self._settings
        lanes = [self._broker.lanes.get(name) for name in settings.cameras]
        if not lanes or not all(lane and lane.finished for lane in lanes):
            return False
        if not any(lane and lane.state and lane.state.state == "ended" for lane in lanes):
            raise InputError("no source could be read")
        return True

    def _reload(self) -> None:
        old, new = self._settings, self._load()
        changed = [key for key in FIXED if getattr(old, key) != getattr(new, key)]
        if changed := changed + ["journal.days"] * (bool(old.journal.days) != bool(new.journal.days)):
            raise SettingsError(f"changing {', '.join(changed)} takes a restart")
        _check(new)
        plan = self._plan(new)
        self._broker.feed.configure(new, self._patient)
        self._settings = new
        start_logging(new.log_level, new.log_format, "broker")
        self._broker.configure(new)
        self._supervisor.arrange(plan)


def _check(settings: Settings) -> None:
    if not settings.workers and not settings.listen:
        raise SettingsError("workers: 0 leaves nobody to identify faces, unless `listen` lets workers join")
    if settings.replay and not settings.feed.startswith("tcp://"):
        raise SettingsError("replay: is needed only when `publish` is a tcp endpoint")
    if settings.replay and settings.replay.rpartition(":")[0] != settings.feed.rpartition(":")[0]:
        raise SettingsError("replay: should be the tcp address of `publish`, with another port")
    sources = [camera.locate() for camera in settings.cameras.values()]
    if (
        sources
        and not settings.ray
        and all(s.kind == "file" and not Path(s.address).exists() for s in sources)
    ):
        raise InputError(
            f"{sources[0].shown}: no such file (a camera is a number, /dev/video0 or an rtsp:// address)"
        )


def _claim(stack: ExitStack, settings: Settings) -> Path:
    """Become the gallery's only daemon, and return a folder for its sockets."""
    pointer = private_file(settings.gallery / POINTER)
    for patience in (0.1, 0.1, 0):  # a client holds the lock for an instant to see whether anyone does
        with suppress(BlockingIOError):
            stack.enter_context(locked(pointer, wait=False))
            break
        time.sleep(patience)
    else:
        raise CrcstreamError(f"another daemon is serving the gallery {settings.gallery} already")
    pointer.write_text("")
    folder = settings.runtime / hashlib.sha256(os.fsencode(settings.gallery.resolve())).hexdigest()[:8]
    try:
        # The folder is as open as the runtime folder, so that the subscribers' group can reach `replay`.
        mode = private_folder(settings.runtime).stat().st_mode
        private_folder(folder).chmod(0o750 if mode & 0o017 == 0o010 else 0o700)
    except OSError as error:
        raise SettingsError(f"runtime: cannot make the folder {folder}: {error.strerror}") from None
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder
