"""One camera's thread: reads it, scouts it, reconnects, and hands messages to its process's link."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress

import cv2

from crcstream.settings import Camera, Settings
from crcstream.vision.detect import Detector
from crcstream.vision.frame import Frame
from crcstream.vision.live import live_frames
from crcstream.vision.scout import Scout
from crcstream.vision.source import SourceError, Tally, file_frames
from crcstream.vision.track import Track
from crcstream.wire.messages import WINDOW, CameraReport, Departure, Numbered, Opened, Sighting, State, Still

log = logging.getLogger(__name__)

RETRY_S = (0.25, 0.5, 1.0, 2.0, 3.0)
STUCK_S = 60.0
"""A live camera's thread that shows no progress for this long is stuck in a driver."""

Post = Callable[["CameraThread", Numbered, float], None]
"""Sends a message; the last argument is when its frame was decoded."""


class _Retired(Exception):
    pass


class CameraThread(threading.Thread):
    def __init__(
        self,
        name: str,
        run: str,
        settings: Settings,
        detector: Detector,
        post: Post,
        turn: threading.Semaphore,
    ) -> None:
        super().__init__(daemon=True, name=name)
        self._camera: Camera = settings.cameras[name]
        self._source, self._settings = self._camera.locate(), settings
        self._detector, self._post, self._turn = detector, post, turn
        live = settings.is_live(self._camera)
        self.opened = Opened(name, run, live, self._source.shown, self._source.fingerprint)
        self.credit = threading.Semaphore(WINDOW)
        self.retired = threading.Event()
        self.sent = 0
        self._tally = Tally()
        self._latest: tuple[Frame, list[Track]] | None = None
        self._active_at = time.monotonic()
        self._dropped_faces, self._delay_s = 0, 0.0
        self._rate_mark, self._fps = (time.monotonic(), 0), 0.0

    @property
    def stuck(self) -> bool:
        return self.opened.live and self.is_alive() and time.monotonic() - self._active_at > STUCK_S

    def report(self) -> CameraReport:
        now, tally, (then, frames) = time.monotonic(), self._tally, self._rate_mark
        if now - then >= 2:
            self._rate_mark, self._fps = (now, tally.frames), (tally.frames - frames) / (now - then)
        size = (latest[0].width, latest[0].height) if (latest := self._latest) else (0, 0)
        delay_ms = round(self._delay_s * 1000, 1)
        return CameraReport(
            tally.frames,
            tally.dropped,
            self._dropped_faces,
            tally.damaged,
            round(self._fps, 1),
            delay_ms,
            *size,
        )

    def still(self, request: int, width: int) -> Still:
        """The newest frame as a JPEG. Until someone asks, a preview costs one reference to it."""
        if not (latest := self._latest):
            return Still(request, b"")
        frame, tracks = latest
        width = min(width, frame.width)
        pixels = frame.view(
            (0, 0, frame.width, frame.height), width, max(1, round(frame.height * width / frame.width))
        )
        jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, 93 if width == frame.width else 80))[1]
        boxes = {track.number: track.box for track in list(tracks) if not track.hidden}
        return Still(request, jpeg.tobytes(), frame.index, frame.width, frame.height, boxes)

    def run(self) -> None:
        once = self._source.kind == "file" and not self._settings.loop
        failures = 0
        with suppress(_Retired):
            while not self.retired.is_set():
                started = self._active_at = time.monotonic()
                state = self._attempt(once)
                if state:
                    self._send(state)
                if once:
                    return
                failures = 0 if not state or time.monotonic() - started > 30 else failures + 1
                self.retired.wait(RETRY_S[min(failures, len(RETRY_S) - 1)])

    def _attempt(self, once: bool) -> State | None:
        """Read until the source ends or fails, and say which; None for a file that is to be played again."""
        try:
            self._read()
            if once:
                damaged = self._tally.damaged
                detail = f"{damaged} damaged packets were skipped" if damaged else None
                return State(self.name, self.sent, "ended", None, detail, final=True)
            if self._source.kind == "file":
                return None
            reason, detail = "disconnected", "the camera closed the stream"
        except SourceError as error:
            reason, detail = error.reason, str(error)
        except _Retired:
            raise
        except Exception as error:  # whatever one camera's frames trip over must not stop the others
            log.exception("camera %r failed", self.name)
            reason, detail = "error", f"crcstream failed with {type(error).__name__}; see its log"
        self._latest, self._delay_s = None, 0.0
        return State(self.name, self.sent, "offline", reason, detail, final=once)

    def _frames(self) -> Generator[Frame, None, None]:
        if self.opened.live:
            return live_frames(self._source, self._tally, self._camera.size, self._camera.format, self._turn)
        return file_frames(self._source, self._tally)

    def _read(self) -> None:
        camera, settings = self._camera, self._settings
        scout = Scout(self._detector, camera.min_face or settings.min_face, camera.zones, settings.every_face)
        online = False
        with closing(self._frames()) as frames:
            for frame in frames:
                if self.retired.is_set():
                    raise _Retired
                if not online:
                    self._send(State(self.name, self.sent, "online"))
                    online = True
                views, ended = scout.see(frame)
                self._depart(ended, frame.decoded_at)
                for view in views:
                    weight = view.quality.weight if view.quality and view.quality.usable else 0.0
                    crop = view.crop.tobytes() if weight and view.crop is not None else None
                    sighting = Sighting(
                        self.name, self.sent, view.track, frame.index, frame.time, view.box, 0, weight, crop
                    )
                    self._send(sighting, frame.decoded_at)
                self._latest, self._active_at = (frame, scout.tracks), time.monotonic()
                self._delay_s = self._active_at - frame.time if self.opened.live else 0.0
        self._depart(scout.finish(), time.monotonic())

    def _depart(self, tracks: list[Track], decoded_at: float) -> None:
        for track in tracks:
            self._send(
                Departure(self.name, self.sent, track.number, track.frame, track.seen_at, track.box, 0),
                decoded_at,
            )

    def _send(self, message: Numbered, decoded_at: float = 0.0) -> None:
        """Waits for credit, except with a live camera's face, which would only be stale by then."""
        if self.opened.live and isinstance(message, Sighting):
            if not self.credit.acquire(blocking=False):
                self._dropped_faces += 1
                return
        else:
            while not self.credit.acquire(timeout=0.5):
                self._active_at = time.monotonic()
                if self.retired.is_set():
                    raise _Retired
        self.sent += 1
        self._post(self, message, decoded_at)
