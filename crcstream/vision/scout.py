"""Turns one camera's frames into a few good crops per face.

It works from the video and its times alone and hears no verdicts, so a file always gives the same crops.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crcstream.records import Box
from crcstream.vision.align import align
from crcstream.vision.detect import MAX_FACES, Detector, Face, examine, overlap, scan
from crcstream.vision.frame import Frame
from crcstream.vision.motion import Motion
from crcstream.vision.picture import Region
from crcstream.vision.quality import Quality, assess
from crcstream.vision.track import LOST_S, Track, pair

LOOK_S = 0.045
"""The least time between searches: every frame at 15 fps, every other one at 25 or 30."""
SWEEP_S = 3.0
"""The whole frame is searched this often, whether or not anything moves."""


@dataclass(frozen=True, slots=True)
class View:
    """One sight of a track's face. `crop` and `quality` are None if a close look could not align it."""

    track: int
    box: Box
    crop: np.ndarray | None
    quality: Quality | None


class Scout:
    def __init__(
        self, detector: Detector, min_face: int, zones: Sequence[Region] = (), every_face: bool = False
    ) -> None:
        """`zones` are in fractions of the frame."""
        self._detector, self._min_face, self._every_face = detector, min_face, every_face
        self._zones = zones or [(0, 0, 1, 1)]
        self._zoom = min(1.0, detector.smallest / min_face)
        self._motion = Motion(cell=max(8, min_face // 3))
        self._looked_at = self._swept_at = -math.inf
        self._shape = (0, 0)
        self._numbered = 0
        self.tracks: list[Track] = []

    def see(self, frame: Frame) -> tuple[list[View], list[Track]]:
        """The crops worth identifying in this frame, and the tracks that ended."""
        due = self._every_face or frame.time - self._looked_at >= LOOK_S
        if not due and not any(track.owed(frame.time) for track in self.tracks):
            return [], []
        ended = self.finish() if frame.luma.shape != self._shape else []
        self._shape = frame.luma.shape
        examined = self._look(frame) if due else {}
        views = [
            self._crop(frame, track, examined.get(track))
            for track in self.tracks
            if not track.hidden
            and (
                self._every_face
                or (track.wants_crop(frame.luma, frame.time) if due else track.owed(frame.time))
            )
        ]
        lost = [track for track in self.tracks if track.hidden and frame.time - track.seen_at > LOST_S]
        self.tracks = [track for track in self.tracks if track not in lost]
        return views, ended + lost

    def finish(self) -> list[Track]:
        ended, self.tracks = self.tracks, []
        return ended

    def _look(self, frame: Frame) -> dict[Track, Face]:
        """Search where something moved and bring the tracks up to date. Returns the close looks it took."""
        self._looked_at = frame.time
        region = self._region(frame)
        faces = scan(self._detector, frame, region, self._zoom) if region else []
        faces = [face for face in faces if self._in_zone(frame, face)]
        pairs = pair(self.tracks, faces, frame.time)
        examined = {}
        for track in self.tracks:
            face = pairs.get(track)
            if not face and not track.hidden:
                if not region or overlap(region, track.face.region) == 0:
                    face = track.face  # nothing moved there
                elif face := self._find_again(frame, track, list(pairs.values())):
                    examined[track] = pairs[track] = face
            if face:
                self._follow(frame, track, face)
            else:
                track.hidden = True
        for face in faces:
            if face not in pairs.values() and (started := self._start(frame, face)):
                examined[started] = started.face
        return examined

    def _region(self, frame: Frame) -> Region | None:
        moved = self._motion.changed(frame.luma)
        whole = (0.0, 0.0, float(frame.width), float(frame.height))
        if self._every_face or frame.time - self._swept_at >= SWEEP_S:
            self._swept_at, moved = frame.time, whole
        if not moved:
            return None
        moved = _grown(moved, self._min_face)
        # A face must be inside entirely, even if only its mouth moved.
        touched = [
            _grown(t.face.region, t.face.width / 2) for t in self.tracks if overlap(moved, t.face.region) > 0
        ]
        region = _around([moved, *touched])
        self._motion.searched(region, frame.luma)
        zones = [_grown(zone, 2 * self._min_face) for zone in self._pixel_zones(frame)]
        return _common(region, _common(_around(zones), whole) or whole)

    def _pixel_zones(self, frame: Frame) -> Iterator[Region]:
        for x, y, w, h in self._zones:
            yield x * frame.width, y * frame.height, w * frame.width, h * frame.height

    def _in_zone(self, frame: Frame, face: Face) -> bool:
        centre = face.centre
        return any(
            0 <= centre.real - x <= w and 0 <= centre.imag - y <= h for x, y, w, h in self._pixel_zones(frame)
        )

    def _find_again(self, frame: Frame, track: Track, taken: list[Face]) -> Face | None:
        face = examine(self._detector, frame, track.expected(frame.time))
        free = face and all(overlap(face.region, other.region) < 0.5 for other in taken)
        return face if face and free and self._in_zone(frame, face) else None

    def _follow(self, frame: Frame, track: Track, face: Face) -> None:
        track.move(face, frame.time)
        track.frame, track.box = frame.index, face.box(frame)

    def _start(self, frame: Frame, likely: Face) -> Track | None:
        if likely.width < 0.9 * self._min_face or len(self.tracks) >= MAX_FACES:
            return None
        face = examine(self._detector, frame, likely)
        if not face or face.width < self._min_face:
            return None
        if any(overlap(face.region, track.face.region) > 0.6 for track in self.tracks if not track.hidden):
            return None
        self._numbered += 1
        self.tracks.append(Track(self._numbered, face, frame.time, frame.index, face.box(frame)))
        return self.tracks[-1]

    def _crop(self, frame: Frame, track: Track, face: Face | None) -> View:
        face = face or examine(self._detector, frame, track.expected(frame.time))
        if face:
            self._follow(frame, track, face)
        track.cropped(frame.luma, frame.time)
        if not face:
            return View(track.number, track.box, None, None)
        crop = align(frame, face.landmarks)
        return View(track.number, track.box, crop, assess(frame, face, crop))


def _grown(region: Region, margin: float) -> Region:
    x, y, w, h = region
    return x - margin, y - margin, w + 2 * margin, h + 2 * margin


def _around(regions: Sequence[Region]) -> Region:
    left, top = min(r[0] for r in regions), min(r[1] for r in regions)
    return left, top, max(r[0] + r[2] for r in regions) - left, max(r[1] + r[3] for r in regions) - top


def _common(a: Region, b: Region) -> Region | None:
    left, top = max(a[0], b[0]), max(a[1], b[1])
    width, height = min(a[0] + a[2], b[0] + b[2]) - left, min(a[1] + a[3], b[1] + b[3]) - top
    return (left, top, width, height) if width > 0 and height > 0 else None
