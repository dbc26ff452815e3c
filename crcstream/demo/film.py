"""Makes a video in which still photos come and go, and scores events against what it showed."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from crcstream.records import Event


class Visit(NamedTuple):
    """A photo on screen from `start` to before `end` (seconds), drifting about `centre` (pixels)."""

    name: str | None
    """None for a stranger."""
    photo: np.ndarray
    start: float
    end: float
    centre: tuple[int, int]


class Score(NamedTuple):
    known: int
    named: int
    strangers: int
    rejected: int
    wrong: int


def draw(
    visits: Sequence[Visit], size: tuple[int, int], fps: int, seconds: float | None = None
) -> Iterator[np.ndarray]:
    width, height = size
    shade = np.linspace(70, 110, height, dtype=np.uint8)[:, None, None] + np.array([14, 6, 0], np.uint8)
    backdrop = np.ascontiguousarray(np.broadcast_to(shade, (height, width, 3)))
    for index in range(round((seconds or max(visit.end for visit in visits) + 0.5) * fps)):
        now, frame = index / fps, backdrop.copy()
        for visit in visits:
            if visit.start <= now < visit.end:
                rows, columns = visit.photo.shape[:2]
                place = cv2.getRotationMatrix2D(
                    (columns / 2, rows / 2), 3 * math.sin(1.7 * now), 1 + 0.03 * math.sin(now)
                )
                place[:, 2] += np.add(
                    visit.centre, (10 * math.sin(1.3 * now) - columns / 2, 5 * math.cos(2 * now) - rows / 2)
                )
                cv2.warpAffine(visit.photo, place, size, frame, borderMode=cv2.BORDER_TRANSPARENT)
        yield frame


def write_video(path: Path, frames: Iterable[np.ndarray], fps: int) -> None:
    """As a camera would encode it: a key frame every second, and no frame that depends on a later one."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "superfast", "tune": "zerolatency"})
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.gop_size = "yuv420p", fps
        for index, pixels in enumerate(frames):
            if not index:
                encoder.height, encoder.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())


def visit_of(event: Event, visits: Sequence[Visit], fps: int) -> int | None:
    """The index of the visit that an event's box lay in."""
    if event.frame is None or event.box is None:
        return None
    x, y, width, height = event.box
    for index, visit in enumerate(visits):
        across, down = abs(x + width / 2 - visit.centre[0]), abs(y + height / 2 - visit.centre[1])
        if (
            visit.start <= event.frame / fps < visit.end
            and across < visit.photo.shape[1] / 2
            and down < visit.photo.shape[0] / 2
        ):
            return index
    return None


def score(events: Iterable[Event], visits: Sequence[Visit], fps: int) -> Score:
    named, rejected, wrong = set(), set(), 0
    for event in events:
        index = visit_of(event, visits, fps)
        truth = None if index is None else visits[index].name
        if event.type == "identified" and event.identity == truth:
            named.add(index)
        elif event.type == "identified":
            wrong += 1
        elif event.type == "rejected" and index is not None and truth is None:
            rejected.add(index)
    known = sum(visit.name is not None for visit in visits)
    return Score(known, len(named), len(visits) - known, len(rejected), wrong)
