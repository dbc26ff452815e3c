"""Turns what the daemon shows (review crops and stills) into what the gallery enrols.

The vision code is imported where it is used: that is on the darkroom's thread, and only when someone asks.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from crcstream.gallery.gallery import Gallery
from crcstream.gallery.snapshot import SAMPLE
from crcstream.records import Box
from crcstream.wire.control import Doubtful

if TYPE_CHECKING:
    from crcstream.gallery.enrolment import Outcome
    from crcstream.gallery.intake import Take
    from crcstream.vision.lens import Lens, Shot


def crop_of(entry: Doubtful) -> np.ndarray:
    return np.frombuffer(entry.crop, np.uint8).reshape(SAMPLE["crop"].shape).copy()


def shot_of(entry: Doubtful, lens: "Lens") -> "Shot":
    """Ingest sends only usable crops, and a lone shot is weighed against no other, so its quality is moot."""
    from crcstream.vision.lens import Shot
    from crcstream.vision.quality import Quality

    crop = crop_of(entry)
    return Shot((0, 0, crop.shape[1], crop.shape[0]), crop, Quality(1, 1, 1, 1, 1), lens.describe(crop))


def take_of(entry: Doubtful, lens: "Lens") -> "Take":
    from crcstream.gallery.intake import Subject, Take

    return Take(entry.camera, [Subject.of(shot_of(entry, lens))])


def enroll_stills(
    gallery: Gallery, name: str, camera: str, stills: Sequence[tuple[bytes, Box]], force: bool
) -> list["Outcome"]:
    """`stills` are whole frames as JPEG, each with the box of the one track to enrol."""
    from crcstream.gallery.intake import Subject, Take
    from crcstream.matching.likeness import likeness

    lens, take = gallery.lens(), Take(camera, fault="that face is not in view")
    for jpeg, box in stills:
        if not (shot := _shot_at(lens, jpeg, box)):
            continue
        if not shot.quality.usable:
            take.fault = f"the face is {shot.quality.fault}"
        elif not take.subjects:
            take.subjects.append(Subject.of(shot))
        # The daemon takes a moment to notice that someone else has stepped into a track.
        elif take.subjects[0].features @ shot.features >= likeness(lens.recipe.features).same:
            take.subjects[0].add(shot)
    return gallery.enroll_takes([(name, [take])], lens, force)


def _shot_at(lens: "Lens", jpeg: bytes, box: Box) -> "Shot | None":
    from crcstream.vision.detect import overlap
    from crcstream.vision.photos import read_photo

    x, y, width, height = box
    left, top = max(0, x - width), max(0, y - height)
    across, down = x + 2 * width - left, y + 2 * height - top
    shots = lens.shots(read_photo(read_photo(jpeg).view((left, top, across, down), across, down)))
    return next((shot for shot in shots if overlap(shot.box, (x - left, y - top, width, height)) > 0.7), None)
