"""`serve --annotate`: a file source again, with boxes and names.

Events tell where a face was only when something was decided. The scout is deterministic, so a second pass
finds the very same tracks, and an event's frame and box say which of them it was about.
"""

import logging
import os
import signal
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from crcstream.errors import InputError, SettingsError
from crcstream.files import replacing
from crcstream.gallery.gallery import Gallery
from crcstream.progress import progress
from crcstream.records import Box, Event
from crcstream.settings import Settings
from crcstream.vision.detect import overlap
from crcstream.vision.frame import Frame
from crcstream.vision.recipes import open_detector
from crcstream.vision.scout import Scout
from crcstream.vision.source import Tally, file_frames, open_video

log = logging.getLogger(__name__)

NAMED, REJECTED, UNDECIDED = (110, 220, 70), (40, 170, 255), (220, 220, 220)
"""BGR."""
_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_CLOCK = Fraction(1, 90_000)
_FONT = cv2.FontFace("sans")


class Annotation:
    def __init__(self, settings: Settings, target: Path) -> None:
        """Refuses now what would otherwise fail only after the whole file had been served."""
        sources = [camera.locate() for camera in settings.cameras.values()]
        if len(sources) != 1 or sources[0].kind != "file" or settings.loop or settings.realtime:
            raise SettingsError("--annotate needs exactly one source, a file, without --realtime or `loop`")
        if target.suffix.lower() not in _FORMATS:
            raise SettingsError(f"--annotate writes a file that ends in {', '.join(_FORMATS)}")
        if target.resolve() == Path(sources[0].address).resolve():
            raise SettingsError("--annotate would overwrite the source")
        if not target.parent.is_dir() or not os.access(target.parent, os.W_OK) or target.is_dir():
            raise SettingsError(f"--annotate cannot write {target}: its folder is missing or closed")
        self._settings, self._target, self._source = settings, target, sources[0]
        self._events: defaultdict[int, list[Event]] = defaultdict(list)
        """By frame."""
        self._ended = False

    def hear(self, event: Event) -> None:
        self._ended |= event.state == "ended"
        if event.frame is not None:
            self._events[event.frame].append(event)

    def write(self) -> None:
        if not self._ended:
            log.warning("%s is not written, because the source was not read to its end", self._target)
            return
        # The daemon's handlers only set a flag, which nobody reads any more.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        source, video = open_video(self._source)
        with source:
            rate, length = video.average_rate or video.guessed_rate or 25, video.frames
        try:
            with (
                replacing(self._target) as file,
                av.open(file, "w", _FORMATS[self._target.suffix.lower()]) as container,
                progress("Annotating", length) as advance,
            ):
                stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
                encoder = stream.codec_context
                encoder.time_base = _CLOCK
                for frame, pixels in self._drawn():
                    if not frame.index:
                        # H.264 halves the colour planes, so both sides must be even.
                        encoder.height, encoder.width = (side + side % 2 for side in pixels.shape[:2])
                    picture = av.VideoFrame.from_ndarray(pixels, "bgr24")
                    picture.pts, picture.time_base = round(frame.time / _CLOCK), _CLOCK
                    container.mux(stream.encode(picture))
                    advance(1)
                container.mux(stream.encode())
        except (OSError, av.FFmpegError) as error:
            raise InputError(f"cannot write {self._target}: {error.strerror}") from None
        log.info("wrote %s", self._target)

    def _drawn(self) -> Iterator[tuple[Frame, np.ndarray]]:
        """A name shows from the frame that settled it to the last one that was surely the same person's."""
        settings, gallery = self._settings, Gallery(self._settings)
        [camera] = settings.cameras.values()
        detector = open_detector(gallery.recipe, gallery.models)
        scout = Scout(detector, camera.min_face or settings.min_face, camera.zones, settings.every_face)
        verdicts: dict[int, Event] = {}
        for frame in file_frames(self._source, Tally()):
            scout.see(frame)
            boxes = {track.number: track.box for track in scout.tracks if not track.hidden}
            events = self._events.pop(frame.index, [])
            for event in events:
                if event.type != "left" and (number := _track_at(event.box, boxes)) is not None:
                    verdicts[number] = event
            pixels = frame.view((0, 0, frame.width, frame.height), frame.width, frame.height)
            for number, box in boxes.items():
                _draw(pixels, box, verdicts.get(number))
            left = {event.track for event in events if event.type == "left"}
            verdicts = {number: event for number, event in verdicts.items() if event.track not in left}
            yield frame, pixels


def _track_at(box: Box | None, boxes: dict[int, Box]) -> int | None:
    shares = {number: (box == other, overlap(box, other)) for number, other in boxes.items() if box}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best is not None and shares[best][1] > 0.5 else None


def _draw(pixels: np.ndarray, box: Box, verdict: Event | None) -> None:
    x, y, width, height = box
    colour = UNDECIDED if not verdict else NAMED if verdict.identity else REJECTED
    size = max(13, pixels.shape[0] // 32)
    cv2.rectangle(pixels, (x, y), (x + width, y + height), colour, max(2, size // 8))
    if verdict:
        text, margin = verdict.identity or (verdict.reason or "unknown").replace("_", " "), size // 3
        across, down = (
            cv2.getTextSize((0, 0), text, (0, 0), _FONT, size, 500)[2] + 2 * margin,
            size + 2 * margin,
        )
        left, top = max(0, min(x - 1, pixels.shape[1] - across)), y - down if y >= down else y + height
        cv2.rectangle(pixels, (left, top), (left + across, top + down), colour, cv2.FILLED)
        cv2.putText(pixels, text, (left + margin, top + size + margin // 2), (20, 20, 20), _FONT, size, 500)
