"""Reads a live source so that the newest frame comes first, however slow the consumer.

A thread takes packets off the network as they arrive and stamps them. So the backlog is known exactly,
without trusting the camera's timestamps, and can be cut before it is decoded.
"""

import queue
import threading
import time
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext, suppress

import av
from av.container import InputContainer
from av.video import VideoStream

from crcstream.addresses import Source
from crcstream.vision.frame import Frame
from crcstream.vision.source import TIMEOUT_S, MediaClock, SourceError, Tally, decode, explained, open_video

MAX_WAIT_S = 0.5
"""A packet that has waited longer is dropped, along with the rest up to the next key frame."""
MAX_BLIND_S = 0.15
"""While behind, a frame is still handed on this often, so that a busy camera is never starved."""
KEY_FRAME_WAIT_S = 30.0
_BACKLOG = 512


class _Receiver(threading.Thread):
    """Queues (arrival time, packet), and last of all (time, None) for the end or (time, error)."""

    def __init__(self, container: InputContainer, stream: VideoStream, paced: bool) -> None:
        super().__init__(daemon=True, name="receiver")
        self._container, self._stream, self._paced = container, stream, paced
        self.packets: queue.Queue[tuple[float, av.Packet | SourceError | None]] = queue.Queue(_BACKLOG)
        self.closing = threading.Event()

    def run(self) -> None:
        clock, start = MediaClock(self._stream), time.monotonic()
        ending, borrowed = None, "v4l2" in self._container.format.name
        try:
            with self._container, explained():
                # Every stream is read, because waiting for video alone never ends while audio flows.
                for packet in self._container.demux():
                    if packet.stream.index == self._stream.index:
                        if self._paced:
                            self.closing.wait(start + clock.advance(packet.dts) - time.monotonic())
                        self._put(_own_copy(packet) if borrowed else packet)
                    if self.closing.is_set():
                        return
        except SourceError as error:
            ending = error
        self._put(ending)

    def _put(self, item: av.Packet | SourceError | None) -> None:
        arrival = time.monotonic()
        while not self.closing.is_set():
            with suppress(queue.Full):
                return self.packets.put((arrival, item), timeout=0.5)
        return None


def _own_copy(packet: av.Packet) -> av.Packet:
    """A webcam's packets lie in its driver's buffers, which are unmapped when it is closed or unplugged."""
    copy = av.Packet(packet.size)
    copy.update(bytes(packet))
    copy.is_keyframe = packet.is_keyframe
    return copy


def live_frames(
    source: Source,
    tally: Tally,
    size: str = "1280x720",
    pixel_format: str | None = None,
    turn: AbstractContextManager | None = None,
) -> Generator[Frame, None, None]:
    """Fresh frames until the source ends or fails. A file is played at its own pace.

    `turn` is held while a frame is decoded and dealt with. Cameras that queue for it leave the processor
    to finish what it has started, where dozens of runnable threads would all be late together.
    """
    container, stream = open_video(source, size, pixel_format)
    # Recordings and HLS segments arrive faster than they play.
    paced = source.kind == "file" or bool(container.duration) or container.format.name == "hls"
    decoder, receiver = stream.codec_context, _Receiver(container, stream, paced)
    receiver.start()
    decoded_at = handed_at = time.monotonic()
    dropping_since: float | None = None
    try:
        while True:
            try:
                arrival, packet = receiver.packets.get(timeout=2 * TIMEOUT_S if paced else TIMEOUT_S)
            except queue.Empty:
                raise SourceError("timeout") from None
            if isinstance(packet, SourceError):
                raise packet
            if packet is None:
                return
            with turn or nullcontext():
                now = time.monotonic()
                if now - arrival > MAX_WAIT_S:
                    dropping_since = now
                elif dropping_since and (packet.is_keyframe or now - dropping_since > TIMEOUT_S):
                    dropping_since = None  # a stream that refreshes without key frames mends itself
                if dropping_since:
                    tally.frames += 1
                    tally.dropped += 1
                    decoded_at = now
                    continue
                for decoded in decode(decoder, packet, tally):
                    tally.frames += 1
                    decoded_at = now
                    if receiver.packets.qsize() > 0 and now - handed_at < MAX_BLIND_S:
                        tally.dropped += 1
                        continue
                    handed_at = now
                    yield Frame(decoded, tally.frames - 1, arrival)
            if now - decoded_at > KEY_FRAME_WAIT_S:
                raise SourceError("bad_video")
    finally:
        receiver.closing.set()
