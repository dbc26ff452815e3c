"""Answers the control socket from the broker's state."""

import itertools
import os
import time
from typing import TYPE_CHECKING

import zmq
from msgspec.structs import asdict

from crcstream.daemon.broker import Broker
from crcstream.daemon.lane import Lane
from crcstream.errors import WireError
from crcstream.wire import control as c
from crcstream.wire.messages import Still, WantStill
from crcstream.wire.requests import Desk, Respond

if TYPE_CHECKING:
    from crcstream.daemon.supervisor import Supervisor

_MAX_UNANSWERED = 256


class ControlDesk:
    def __init__(self, context: zmq.Context, broker: Broker, supervisor: "Supervisor") -> None:
        self.desk = Desk(context, c.Questions, self._answer)
        self._broker, self._supervisor = broker, supervisor
        self._started = time.monotonic()
        self._synchronising: list[Respond] = []
        self._previews: dict[int, tuple[Lane, Respond]] = {}
        self._requests = itertools.count()
        broker.on_still = self._deliver

    def tick(self) -> None:
        broker = self._broker
        if self._synchronising and all(
            peer.serial == broker.serial for peer in broker.peers.of_role("worker")
        ):
            for respond in self._synchronising:
                respond(True)
            self._synchronising = []

    def _answer(self, question: c.Questions, respond: Respond) -> None:
        broker = self._broker
        match question:
            case c.AskStatus():
                respond(self._status())
            case c.Synchronise():
                if broker.gallery.refresh():
                    broker.configure(broker.settings)
                self._synchronising = [*self._synchronising[-_MAX_UNANSWERED:], respond]
            case c.AskPreview():
                self._request_still(question, respond)
            case c.AskReview():
                respond(broker.review.entries(broker.gallery.snapshot.names))
            case c.Dismiss():
                broker.review.dismiss(question.id)
                respond(True)

    def _request_still(self, question: c.AskPreview, respond: Respond) -> None:
        lanes = self._broker.lanes
        by_source = (
            lane
            for lane in lanes.values()
            if lane.opened.fingerprint == question.camera and not lane.finished
        )
        lane = lanes.get(question.camera) or next(by_source, None)
        if not lane:
            raise WireError("the daemon has no such camera")
        if not (owner := self._broker.owners.get(lane.name)):
            raise WireError(f"the camera {lane.name!r} has no picture")
        self._previews[request := next(self._requests)] = lane, respond
        self._previews.pop(request - _MAX_UNANSWERED, None)
        self._broker.peers.send(owner, WantStill(request, lane.name, question.width))

    def _deliver(self, still: Still) -> None:
        if still.request not in self._previews:
            return None
        lane, respond = self._previews.pop(still.request)
        if not still.jpeg:
            return respond(WireError(f"the camera {lane.name!r} has no picture"))
        faces = []
        for track, box in still.tracks.items():
            number = lane.ballots[track].number if track in lane.ballots else None
            event, person = self._broker.feed.open.get((lane.name, number), (None, None))
            name = self._broker.gallery.snapshot.names.get(person or "")
            faces.append(c.PreviewFace(box, number, name, event.reason if event else None))
        return respond(c.Preview(still.jpeg, still.frame, still.width, still.height, faces))

    def _status(self) -> c.Status:
        broker = self._broker
        settings, gallery, manifest = broker.settings, broker.gallery, broker.gallery.snapshot.manifest
        recipe, ready = manifest.recipe, broker.workers
        return c.Status(
            pid=os.getpid(),
            ready=broker.open_to_cameras,
            uptime_s=round(time.monotonic() - self._started, 1),
            method=settings.method,
            false_name_rate=settings.false_name_rate,
            publish=settings.feed,
            console=settings.console_url,
            seq=broker.feed.seq,
            events=dict(broker.feed.counts),
            waiting=broker.dispatcher.waiting,
            restarts=self._supervisor.restarts,
            gallery=c.GalleryStatus(
                str(gallery.folder),
                manifest.generation,
                manifest.people,
                manifest.samples,
                recipe.preset,
                recipe.features,
                gallery.error,
            ),
            cameras=[
                _camera_status(lane)
                for lane in broker.lanes.values()
                if not (lane.finished and lane.state and lane.state.reason == "removed")
            ],
            workers=[
                c.WorkerStatus(peer.hello.name, peer.hello.pid, peer in ready, peer.faces, peer.error)
                for peer in broker.peers.of_role("worker")
            ],
        )


def _camera_status(lane: Lane) -> c.CameraStatus:
    state = lane.state
    return c.CameraStatus(
        **asdict(lane.report) | {"dropped_faces": lane.report.dropped_faces + lane.dropped},
        name=lane.name,
        source=lane.opened.shown,
        state=state.state if state else "starting",
        reason=state.reason if state else None,
        detail=state.detail if state else None,
        live=lane.opened.live,
        faces=lane.faces,
        tracks=len(lane.ballots),
        latency_ms=lane.latency_ms,
    )
