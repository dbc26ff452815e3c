"""The private control socket of a gallery's daemon: its questions, its answers, and the client."""

import fcntl
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from crcstream.errors import WireError
from crcstream.records import Box
from crcstream.wire.messages import CameraReport
from crcstream.wire.requests import Question, ask

POINTER = "daemon.lock"
"""In the gallery. The daemon holds a lock on it, and writes its control endpoint there."""

T = TypeVar("T")


class AskStatus(Question):
    pass


class Synchronise(Question):
    """Answered once no worker maps a generation older than the one on disk."""


class AskPreview(Question):
    camera: str
    """A name, or a source's fingerprint."""
    width: Annotated[int, msgspec.Meta(ge=16, le=8192)]


class AskReview(Question):
    pass


class Dismiss(Question):
    id: int


Questions = AskStatus | Synchronise | AskPreview | AskReview | Dismiss


class CameraStatus(CameraReport, kw_only=True):
    name: str
    source: str
    state: str
    """`starting`, `online`, `offline` or `ended`."""
    reason: str | None
    detail: str | None
    live: bool
    faces: int
    """Crops identified so far."""
    tracks: int
    latency_ms: float | None
    """Of the latest verdict."""


class WorkerStatus(msgspec.Struct):
    name: str
    pid: int
    ready: bool
    faces: int
    error: str | None


class GalleryStatus(msgspec.Struct):
    path: str
    generation: int
    people: int
    samples: int
    preset: str
    features: str
    error: str | None
    """Why the generation on disk is not the one in use."""


class Status(msgspec.Struct):
    pid: int
    ready: bool
    uptime_s: float
    method: str
    false_name_rate: float
    publish: str
    console: str | None
    seq: int
    events: dict[str, int]
    """Published since the start, by type."""
    waiting: int
    """Crops that wait for a worker."""
    restarts: int
    gallery: GalleryStatus
    cameras: list[CameraStatus]
    workers: list[WorkerStatus]


class PreviewFace(msgspec.Struct):
    box: Box
    """In the camera's own pixels."""
    track: int | None
    identity: str | None
    reason: str | None


class Preview(msgspec.Struct):
    jpeg: bytes
    frame: int
    width: int
    """Of the camera's frames, which the picture may be smaller than."""
    height: int
    faces: list[PreviewFace]


class Doubtful(msgspec.Struct):
    """A recent track that was rejected, or named narrowly. It exists only in the daemon's memory."""

    id: int
    time: str
    camera: str
    track: int
    identity: str | None
    reason: str | None
    closest: str | None
    score: float | None
    crop: bytes
    """BGR (112, 112, 3)."""


class NotRunning(WireError):
    pass


class Control:
    def __init__(self, gallery: Path) -> None:
        self._gallery = gallery

    def endpoint(self) -> str | None:
        """None unless a daemon is serving this gallery."""
        try:
            with (self._gallery / POINTER).open() as pointer:
                try:
                    fcntl.flock(pointer, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return pointer.read() or None
        except PermissionError:
            raise WireError(f"the gallery {self._gallery} belongs to another user: use sudo") from None
        except (FileNotFoundError, NotADirectoryError):
            pass
        return None

    def _ask(self, question: Question, kind: type[T], timeout_s: float = 5.0) -> T:
        if not (endpoint := self.endpoint()):
            raise NotRunning(
                f"no daemon is serving the gallery {self._gallery}; `crcstream serve` starts one"
            )
        return ask(endpoint, question, kind, timeout_s)

    def status(self) -> Status:
        return self._ask(AskStatus(), Status)

    def synchronise(self) -> None:
        """Return once a running daemon has let go of everything that is no longer in the gallery."""
        for _ in range(10):
            try:
                self._ask(Synchronise(), bool, timeout_s=3)
                return
            except WireError:
                if not self.endpoint():
                    return
        raise WireError(
            "erased on disk, but the daemon has not confirmed it: restart the daemon to clear its memory"
        )

    def preview(self, camera: str, width: int = 8192) -> Preview:
        return self._ask(AskPreview(camera, width), Preview)

    def review(self) -> list[Doubtful]:
        """Newest first."""
        return self._ask(AskReview(), list[Doubtful])

    def dismiss(self, identifier: int) -> None:
        self._ask(Dismiss(identifier), bool)
