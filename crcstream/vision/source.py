"""Opens files, webcams and streams with FFmpeg, and reads a file frame by frame."""

import errno
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer
from av.video import VideoStream
from av.video.codeccontext import VideoCodecContext

from crcstream.addresses import Source
from crcstream.errors import InputError
from crcstream.vision.frame import Frame

TIMEOUT_S = 5.0
MAX_FRAME_PIXELS = 8192 * 4320

# Before 19, PyAV refuses a whole file for one tag that is not UTF-8, unless told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}

_CAUSES = {
    errno.ENOENT: "not_found",
    errno.EACCES: "forbidden",
    errno.EPERM: "forbidden",
    errno.EBUSY: "busy",
    errno.ETIMEDOUT: "timeout",
    av.error.HTTPUnauthorizedError: "unauthorized",
    av.error.HTTPForbiddenError: "forbidden",
    av.error.HTTPNotFoundError: "not_found",
    av.error.ExitError: "timeout",
    av.error.InvalidDataError: "bad_video",
    av.error.EOFError: "disconnected",
}
_ADVICE = {
    "unauthorized": "the user name or password is wrong",
    "timeout": f"no video for {TIMEOUT_S:g} s",
    "bad_video": "not video that FFmpeg can decode",
}


class SourceError(InputError):
    """`reason` is the word that a `camera` event carries."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(detail or _ADVICE[reason])
        self.reason = reason


@dataclass
class Tally:
    """Running counts for one source, kept across reconnections."""

    frames: int = 0
    dropped: int = 0
    damaged: int = 0


@contextmanager
def explained() -> Iterator[None]:
    """Turn FFmpeg's errors into ours, without their text, which quotes the address and its password."""
    try:
        yield
    except av.FFmpegError as error:
        reason = _CAUSES.get(type(error)) or _CAUSES.get(error.errno, "unreachable")
        raise SourceError(reason, _ADVICE.get(reason) or str(error.strerror)) from None


def open_video(
    source: Source, size: str = "1280x720", pixel_format: str | None = None
) -> tuple[InputContainer, VideoStream]:
    """The container and its video stream. `size` and `pixel_format` are a request to a webcam."""
    if source.kind == "webcam" and not pixel_format:
        # Uncompressed, USB carries only a few large frames a second.
        with suppress(SourceError):
            return open_video(source, size, "mjpeg")
    address, kind, timeout = source.address, None, TIMEOUT_S
    if source.kind == "file":
        # The prefix keeps a colon in a name from meaning a protocol; the list keeps a playlist offline.
        address, options = f"file:{address}", {"protocol_whitelist": "file"}
    elif source.kind == "webcam":
        kind, options = (
            "v4l2",
            {"video_size": size, "framerate": "15"}
            | ({"input_format": pixel_format} if pixel_format else {}),
        )
    else:
        options = {
            "protocol_whitelist": "http,https,tcp,tls,crypto",
            "timeout": str(int(timeout * 1e6)),
            "fpsprobesize": "0",
            "analyzeduration": "500000",
        }
        if address.startswith("rtsp"):
            options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    with explained():
        container = av.open(
            address,
            format=kind,
            container_options=options,
            timeout=None if source.kind == "file" else timeout,
            **_ANY_TAGS,
        )
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or stream.codec_context is None or container.format.name == "tty":
        container.close()
        raise SourceError("bad_video")
    decoder = stream.codec_context
    if decoder.width * decoder.height > MAX_FRAME_PIXELS:
        container.close()
        raise SourceError("bad_video", "its frames are larger than the limit of 8192x4320")
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS + (1 << 20))}
    return container, stream


def decode(decoder: VideoCodecContext, packet: av.Packet, tally: Tally) -> list[av.VideoFrame]:
    """A damaged packet is counted and passed over; the decoder mends the picture at the next key frame."""
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        tally.damaged += 1
        return []


class MediaClock:
    """Seconds since the first frame, steady even where the timestamps are missing, repeat or jump."""

    def __init__(self, stream: VideoStream) -> None:
        self._period = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        self._unit = float(stream.time_base or 0)
        self._stamp: int | None = None
        self._now = -self._period

    def advance(self, stamp: int | None) -> float:
        step = 0.0 if stamp is None or self._stamp is None else (stamp - self._stamp) * self._unit
        self._now += step if 0 < step < 10 else self._period
        self._stamp = stamp
        return self._now


def file_frames(source: Source, tally: Tally) -> Generator[Frame, None, None]:
    """Every frame of a file, as fast as they are asked for."""
    container, stream = open_video(source)
    clock, first = MediaClock(stream), tally.frames
    with container, explained():
        for packet in container.demux(stream):
            for decoded in decode(stream.codec_context, packet, tally):
                tally.frames += 1
                yield Frame(decoded, tally.frames - 1, clock.advance(decoded.pts))
    if tally.frames == first:
        raise SourceError("bad_video")
