"""Passes crops from cameras to workers, and their answers to the ballots and on to the feed."""

import logging
import time
from collections.abc import Callable

import numpy as np

from crcstream.daemon.current import CurrentGallery
from crcstream.daemon.feed import Feed
from crcstream.daemon.lane import Item, Lane
from crcstream.daemon.peers import Peer, Peers
from crcstream.daemon.review import Review
from crcstream.errors import GalleryError
from crcstream.matching.likeness import likeness
from crcstream.records import Event, Finding
from crcstream.settings import Settings
from crcstream.voting import Reading, Rules, Verdict
from crcstream.wire import messages as m
from crcstream.wire.dispatch import Dispatcher, Urgency

log = logging.getLogger(__name__)

MAX_CAMERAS = 4096
_CREDIT_BATCH = m.WINDOW // 8


class Broker:
    rules: Rules

    def __init__(self, settings: Settings, gallery: CurrentGallery, peers: Peers, feed: Feed) -> None:
        self.gallery, self.peers, self.feed = gallery, peers, feed
        self.lanes: dict[str, Lane] = {}
        self.owners: dict[str, Peer] = {}
        self.dispatcher: Dispatcher[Item] = Dispatcher()
        self.review = Review()
        self.serial = 0
        self.on_still: Callable[[m.Still], None] = lambda still: None
        self.open_to_cameras = False
        """Cameras wait until the daemon is ready, so that no subscriber or worker misses their start."""
        self._manifest = gallery.snapshot.manifest
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take up the settings and the gallery as they are now."""
        old, new = self._manifest, self.gallery.snapshot.manifest
        self.settings, self._manifest, now = settings, new, time.monotonic()
        self.rules = Rules(settings.false_name_rate, likeness(new.recipe.features))
        self.serial += 1
        if new.erasures != old.erasures:
            self.review.clear()  # a rejected face may be the erased person's
        for lane in self.lanes.values():
            lane.regard(self.gallery.snapshot.names.__contains__, now)
        for peer in self.peers.of_role("worker"):
            self.dispatcher.leave(peer)
            self.peers.send(peer, m.Generation(self.serial, new, settings.method))
        if new.recipe != old.recipe:
            log.info("the gallery now has %s features; every camera starts again", new.recipe.features)
            for peer in self.peers.of_role("worker") + self.peers.of_role("ingest"):
                self.peers.forget(peer)
            for lane in self.lanes.values():
                lane.close(now)

    @property
    def workers(self) -> list[Peer]:
        """Those that can take a job."""
        return [
            peer for peer in self.peers.of_role("worker") if peer.serial == self.serial and not peer.error
        ]

    def receive(self) -> None:
        now = time.monotonic()
        for peer, message in self.peers.receive(now):
            if isinstance(message, m.Hello):
                self._bury(now)
                self._welcome(peer)
            elif peer.hello.role == "worker":
                self._from_worker(peer, message, now)
            else:
                self._from_ingest(peer, message, now)

    def tick(self, now: float) -> None:
        self.peers.expire(now)
        for item in self.dispatcher.review(now):
            item.ready = True
            self._advance(item.lane, now)
        for peer in self.peers.of_role("ingest"):
            self._welcome(peer)
        self.review.expire(now)

    def flush(self) -> None:
        """Deal out jobs and publish; call after anything has happened."""
        now = time.monotonic()
        self._bury(now)
        for worker, job, item in self.dispatcher.deal(now):
            assert isinstance(worker, Peer) and isinstance(item.message, m.Sighting) and item.message.crop
            totals = [total.tobytes() for total in item.totals or ()]
            self.peers.send(worker, m.Job(job, item.message.crop, item.message.weight, totals))
        self.feed.flush()

    def close(self) -> None:
        for lane in self.lanes.values():
            lane.close(time.monotonic())
            if lane.state and lane.state.state == "online":
                lane.interrupt("stopped", "the daemon is stopping", time.monotonic())

    def submit(self, item: Item, urgency: Urgency, expires: float) -> None:
        self.dispatcher.submit(item, urgency, expires)

    def announce(self, lane: Lane, verdict: Verdict, decoded_at: float) -> None:
        now = time.monotonic()
        lane.latency_ms = round((now - decoded_at) * 1000, 1)
        event = Event(
            type=verdict.type,
            camera=lane.name,
            track=verdict.track,
            frame=verdict.sight.frame,
            box=verdict.sight.box,
            score=None if verdict.score is None else round(verdict.score, 4),
            reason=verdict.reason,
            method=self.settings.method,
            latency_ms=lane.latency_ms,
        )
        self.review.note(self.feed.publish(event, verdict.person), verdict, self.rules.false_name_rate, now)

    def announce_state(self, lane: Lane) -> None:
        state = lane.state
        assert state is not None
        level = logging.WARNING if state.state == "offline" and state.reason != "stopped" else logging.INFO
        cause = f": {state.detail}" if state.detail else ""
        log.log(level, "camera %r (%s) %s%s", lane.name, lane.opened.shown, state.state, cause)
        self.feed.publish(
            Event(
                type="camera", camera=lane.name, state=state.state, reason=state.reason, detail=state.detail
            )
        )

    def _welcome(self, peer: Peer) -> None:
        if peer.welcomed or (peer.hello.role == "ingest" and not self.open_to_cameras):
            return
        peer.welcomed = True
        self.peers.send(peer, m.Welcome(self._manifest.recipe))
        if peer.hello.role == "worker":
            self.peers.send(peer, m.Generation(self.serial, self._manifest, self.settings.method))
        if peer.key:
            log.info("%s %r joined", peer.hello.role, peer.hello.name)

    def _bury(self, now: float) -> None:
        for peer in self.peers.take_gone():
            if peer.key:
                log.warning("%s %r is gone", peer.hello.role, peer.hello.name)
            self.dispatcher.leave(peer)
            for name in [name for name, owner in self.owners.items() if owner is peer]:
                del self.owners[name]
                # A file is simply read again, and carries on where it was.
                if self.lanes[name].opened.live and not self.lanes[name].finished:
                    self.lanes[name].interrupt(
                        "ingest_lost", "the process that reads it stopped answering", now
                    )

    def _from_ingest(self, peer: Peer, message: m.Message, now: float) -> None:
        if isinstance(message, m.Sighting | m.Departure | m.State):
            if self.owners.get(message.camera) is peer:
                self.lanes[message.camera].receive(message, now)
                self._give_credit(self.lanes[message.camera])
        elif isinstance(message, m.Alive):
            for name, report in message.cameras.items():
                if self.owners.get(name) is peer:
                    self.lanes[name].report = report
        elif isinstance(message, m.Opened):
            self._open(peer, message, now)
        elif isinstance(message, m.Still):
            self.on_still(message)

    def _open(self, peer: Peer, opened: m.Opened, now: float) -> None:
        lane, owner = self.lanes.get(opened.camera), self.owners.get(opened.camera, peer)
        if lane and owner is not peer and not lane.finished:
            self.peers.send(
                peer, m.Refusal(f"{owner.hello.name!r} has a camera called {opened.camera!r} already")
            )
        elif not lane and len(self.lanes) >= MAX_CAMERAS:
            self.peers.send(peer, m.Refusal(f"it has its limit of {MAX_CAMERAS} cameras"))
        else:
            self.owners[opened.camera] = peer
            if lane:
                lane.reopen(opened, now)
            else:
                self.lanes[opened.camera] = Lane(opened, self)
            self.peers.send(peer, m.Credit(opened.camera, 0))

    def _from_worker(self, peer: Peer, message: m.Message, now: float) -> None:
        if isinstance(message, m.Results) and message.serial == self.serial:
            for result in message.results:
                if item := self.dispatcher.complete(peer, result.job):
                    peer.faces += 1
                    item.reading, item.ready = self._reading(result, item), True
                    self._advance(item.lane, now)
        elif isinstance(message, m.Loaded):
            if message.error and message.error != peer.error:
                log.error("%s cannot use the gallery: %s", peer.hello.name, message.error)
            peer.serial, peer.error = message.serial, message.error
            if peer in self.workers:
                self.dispatcher.join(peer)
        elif isinstance(message, m.Fetch):
            self.peers.send(peer, m.Blob(message.digest, self._object(message.digest)))

    def _object(self, digest: str) -> bytes:
        try:
            return self.gallery.snapshot.objects.read(digest) if digest in self.gallery.arrays else b""
        except GalleryError:
            return b""

    def _reading(self, result: m.Result, item: Item) -> Reading | None:
        """None for an answer that doesn't fit its question."""
        size, totals, names = len(result.features), item.totals or [], self.gallery.snapshot.names
        if not size or size % 4 or len(result.joined) != len(totals) or any(t.nbytes != size for t in totals):
            return None
        alone, *joined = (f if f.person in names else Finding() for f in (result.alone, *result.joined))
        return Reading(np.frombuffer(result.features, np.float32), alone, joined)

    def _advance(self, lane: Lane, now: float) -> None:
        lane.advance(now)
        self._give_credit(lane)

    def _give_credit(self, lane: Lane) -> None:
        if (lane.credit >= _CREDIT_BATCH or lane.finished) and (owner := self.owners.get(lane.name)):
            self.peers.send(owner, m.Credit(lane.name, lane.credit, lane.finished))
            lane.credit = 0
