"""Finds who is in a photo or a video, and keeps a few varied shots of each."""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from crcstream.addresses import Source
from crcstream.classify.arrays import unit_rows
from crcstream.errors import InputError
from crcstream.matching.likeness import likeness
from crcstream.parallel import map_in_order
from crcstream.progress import LOG_EVERY_S, progress
from crcstream.vision.frame import Frame
from crcstream.vision.lens import Lens, Shot
from crcstream.vision.photos import NotAPhoto, PhotoSource, list_files, read_photo
from crcstream.vision.scout import Scout
from crcstream.vision.source import SourceError, Tally, file_frames

log = logging.getLogger(__name__)

SHOTS_PER_VIDEO = 12
BATCH_FILES = 2500
MAX_SUBJECTS = 256
"""People told apart in one video."""

_MIN_FACE = 28
_CROP_EVERY_S = 0.18


@dataclass(eq=False)
class Subject:
    """One person within one input."""

    shots: list[Shot]
    total: np.ndarray
    """The quality-weighted sum of every shot's features, kept or not."""
    seen: int = 1

    @classmethod
    def of(cls, shot: Shot) -> "Subject":
        return cls([shot], shot.features * shot.quality.weight)

    @property
    def features(self) -> np.ndarray:
        return unit_rows(self.total)

    def add(self, shot: Shot) -> None:
        """Over the limit, drop the poorer of the two most alike, so that the set stays varied."""
        self.shots.append(shot)
        self.total = self.total + shot.features * shot.quality.weight
        self.seen += 1
        if len(self.shots) > SHOTS_PER_VIDEO:
            features = np.array([kept.features for kept in self.shots])
            alike = np.triu(features @ features.T + 2, 1)
            twins = np.unravel_index(alike.argmax(), alike.shape)
            del self.shots[min(twins, key=lambda i: self.shots[i].quality.weight)]


@dataclass
class Take:
    """What one input holds: its subjects, or the reason that it has none."""

    origin: str
    subjects: list[Subject] = field(default_factory=list)
    fault: str = "no face found"


def take_all(
    lens: Lens, people: Sequence[tuple[str, Sequence[PhotoSource]]]
) -> Iterator[list[tuple[str, list[Take]]]]:
    """Each person's takes, on all cores, in batches of whole people that fit in memory."""
    files: dict[str, list[tuple[str, PhotoSource]]] = {}
    for name, inputs in people:
        listed = files.setdefault(name, [])
        for number, source in enumerate(inputs, 1):
            if isinstance(source, bytes | np.ndarray):
                listed.append((f"photo {number}", source))
            else:
                listed += [(path, path) for path in list_files(source)]
        if len(listed) > BATCH_FILES:
            raise InputError(f"{len(listed)} files for {name!r}: one person can have at most {BATCH_FILES}")
    takes = map_in_order(lambda file: take_file(lens, *file), itertools.chain(*files.values()))
    batch, size = [], 0
    with progress("Finding faces", sum(map(len, files.values()))) as advance:
        for name, listed in files.items():
            found = []
            for take in itertools.islice(takes, len(listed)):
                found.append(take)
                advance(1)
            batch.append((name, found))
            if (size := size + len(listed)) > BATCH_FILES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def take_file(lens: Lens, origin: str, source: PhotoSource) -> Take:
    """A photo or, where `source` is a path, a video; told apart by content, whatever the name's ending."""
    try:
        try:
            shots = lens.shots(read_photo(source))
        except NotAPhoto:
            if isinstance(source, bytes):
                raise
            return take_video(lens, origin, file_frames(Source("file", str(source), origin), Tally()))
    except InputError as error:
        neither = isinstance(error, SourceError) and error.reason == "bad_video"
        return Take(origin, fault="not a picture or video in a known format" if neither else str(error))
    take = Take(origin, [Subject.of(shot) for shot in shots if shot.quality.usable])
    if shots:
        take.fault = f"the face is {shots[0].quality.fault}"
    return take


def take_video(lens: Lens, origin: str, frames: Iterable[Frame]) -> Take:
    """Groups crops by likeness, not by track alone, since tracks swap people and people leave and return."""
    limits = likeness(lens.recipe.features)
    scout, take = Scout(lens.detector, _MIN_FACE, every_face=True), Take(origin)
    followed: dict[int, Subject] = {}
    looked_at, report_at = -_CROP_EVERY_S, time.monotonic() + 2 * LOG_EVERY_S
    for frame in frames:
        if frame.time - looked_at < _CROP_EVERY_S:
            continue
        looked_at = frame.time
        if frame.decoded_at > report_at:
            log.info("%s: %d frames read", origin, frame.index)
            report_at += LOG_EVERY_S
        present: list[Subject] = []
        for view in scout.see(frame)[0]:
            if view.crop is None or view.quality is None:
                continue
            if not view.quality.usable:
                take.fault = f"the face is {view.quality.fault}"
                continue
            shot = Shot(view.box, view.crop, view.quality, lens.describe(view.crop))
            # Two faces in one frame are two people, however alike.
            fits = {s: float(s.features @ shot.features) for s in take.subjects if s not in present}
            subject = followed.get(view.track)
            if subject not in fits or fits[subject] < limits.continues:
                subject = max((s for s in fits if fits[s] >= limits.same), key=fits.__getitem__, default=None)
            if subject:
                subject.add(shot)
            elif len(take.subjects) < MAX_SUBJECTS:
                take.subjects.append(subject := Subject.of(shot))
            else:
                return Take(origin, fault=f"more than {MAX_SUBJECTS} different faces")
            followed[view.track] = subject
            present.append(subject)
    # A glimpse or two is a hand in the way or a false detection, unless it is all there is.
    most = max((subject.seen for subject in take.subjects), default=0)
    take.subjects = [subject for subject in take.subjects if subject.seen > 2 or subject.seen * 3 > most]
    return take
