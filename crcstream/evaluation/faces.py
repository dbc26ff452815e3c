"""A folder per person, read into face crops of one size."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from crcstream.errors import InputError
from crcstream.parallel import map_in_order
from crcstream.progress import progress
from crcstream.vision.align import CROP_SIZE, align
from crcstream.vision.detect import Detector, find_faces
from crcstream.vision.photos import entries, list_files, read_photo
from crcstream.vision.picture import Photo

log = logging.getLogger(__name__)

Size = tuple[int, int]
"""Width and height in pixels."""

LARGEST_CROP = 200
"""Pictures with a longer side than this are taken for whole photos, unless the user says otherwise."""


class FaceSet(NamedTuple):
    """Faces in order of person, then file name."""

    crops: np.ndarray  # uint8, (n, height, width) if grey or (n, height, width, 3) if BGR
    labels: np.ndarray  # (n,), each an index into `names`
    names: list[str]
    paths: list[Path]


def list_people(folder: Path) -> dict[str, list[Path]]:
    """Each subfolder's name and files."""
    people = {
        person.name: [Path(file) for file in list_files(person)]
        for person in entries(folder)
        if person.is_dir()
    }
    if not any(people.values()):
        raise InputError(f"{folder}: expected one folder of pictures per person, and found none")
    return people


def look_like_crops(people: dict[str, list[Path]]) -> bool:
    """Whether a sample of the pictures are small and all of one size."""
    files = [file for files in people.values() for file in files]
    sizes = set()
    for file in files[:: max(1, len(files) // 16)]:
        try:
            sizes.add(read_photo(file).pixels.shape[:2])
        except InputError:
            continue  # reported when the set is read
    return len(sizes) == 1 and max(sizes.pop()) <= LARGEST_CROP


def read_crops(people: dict[str, list[Path]]) -> FaceSet:
    """Ready crops, in grey. One of another size is stretched to the size of the first."""
    return _read(people, lambda photo: grey(photo.pixels))


def read_aligned(people: dict[str, list[Path]], detector: Detector, *, cropped: bool) -> FaceSet:
    """The face nearest the middle of each picture, aligned as the daemon would.

    A picture with no face is skipped, unless the pictures are `cropped` already: then it is used whole.
    """

    def crop(photo: Photo) -> np.ndarray:
        middle = complex(photo.width, photo.height) / 2
        if faces := find_faces(detector, photo):
            return align(photo, min(faces, key=lambda face: abs(face.centre - middle)).landmarks)
        if not cropped:
            raise InputError("no face found")
        return resize(photo.pixels, (CROP_SIZE, CROP_SIZE))

    return _read(people, crop)


def _read(people: dict[str, list[Path]], crop: Callable[[Photo], np.ndarray]) -> FaceSet:
    def attempt(file: Path) -> np.ndarray | InputError:
        try:
            return crop(read_photo(file))
        except InputError as error:
            return error

    owners = {file: name for name, files in people.items() for file in files}
    crops: dict[Path, np.ndarray] = {}
    with progress("Reading faces", len(owners)) as advance:
        for file, result in zip(owners, map_in_order(attempt, owners), strict=True):
            advance(1)
            if isinstance(result, InputError):
                log.warning("%s: skipped: %s", file, result)
            else:
                first = next(iter(crops.values()), result)
                crops[file] = resize(result, (first.shape[1], first.shape[0]))
    if not crops:
        raise InputError(f"none of the {len(owners)} files holds a usable face")
    names, labels = np.unique([owners[file] for file in crops], return_inverse=True)
    return FaceSet(np.stack(list(crops.values())), labels, names.tolist(), list(crops))


def grey(crop: np.ndarray) -> np.ndarray:
    return crop if crop.ndim == 2 else cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)


def resize(crop: np.ndarray, size: Size) -> np.ndarray:
    return crop if crop.shape[1::-1] == size else cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
