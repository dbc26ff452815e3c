"""The benchmark faces, split once into a part to fit on and a part to report on."""

import argparse
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.openset.disguises import spoil
from crcstream.classify.arrays import unit_rows
from crcstream.gallery.intake import Subject
from crcstream.matching.dictionary import sample_rows
from crcstream.matching.likeness import likeness
from crcstream.records import FeatureKind, Preset
from crcstream.vision.detect import find_faces, overlap
from crcstream.vision.lens import Lens, Shot
from crcstream.vision.photos import read_photo
from crcstream.vision.picture import Photo
from crcstream.vision.recipes import Models, make_recipe

ROOT = Path(__file__).parents[2]
REPORTED_PEOPLE = 100
RATE = 0.001
"""The default false-name rate."""


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    arguments.add_argument("--models", type=Path, default=ROOT / "models")
    return arguments


def open_lens(models: Path, preset: Preset, features: FeatureKind | None = None) -> Lens:
    cv2.setNumThreads(1)
    return Lens(make_recipe(preset, features, Models(models)), Models(models))


def share(outcomes: Sequence[bool]) -> str:
    return f"{np.mean(outcomes):.2%} ({np.sum(outcomes):,} of {len(outcomes):,})" if len(outcomes) else "-"


def shuffled(items: Sequence, rng: np.random.Generator) -> list:
    return [items[i] for i in rng.permutation(len(items))]


def _folders(root: Path) -> list[list[Path]]:
    if not root.is_dir():
        raise SystemExit(f"{root} is missing: name the benchmark data with --data")
    return [sorted(folder.iterdir()) for folder in sorted(root.iterdir()) if folder.is_dir()]


def _half(items: list, part: str) -> list:
    return items[part == "report" :: 2]


def lfw_people(data: Path, part: str) -> list[list[Path]]:
    people = _folders(data / "lfw" / "people")
    order = np.random.default_rng(0).permutation(len(people))
    return [people[i] for i in (order[-REPORTED_PEOPLE:] if part == "report" else order[:-REPORTED_PEOPLE])]


def lfw_strangers(data: Path, part: str) -> list[Path]:
    return _half(sorted((data / "lfw" / "strangers").iterdir()), part)


def orl_people(data: Path, part: str) -> list[list[Path]]:
    return _half(_folders(data / "orl"), part)


def yale_people(data: Path, part: str) -> list[list[Path]]:
    """Yale B's photos with the light within 52 degrees of the camera."""

    def lit(photo: Path) -> bool:
        angles = re.search(r"A([+-]\d+)E([+-]\d+)", photo.name)
        return bool(angles) and math.prod(math.cos(math.radians(int(a))) for a in angles.groups()) > 0.615

    return [list(filter(lit, photos)) for photos in _half(_folders(data / "yaleb"), part)]


def off_centre(box: Sequence[float], width: int, height: int) -> float:
    """How far a box is from the middle of its picture, in picture widths. LFW's labelled face is there."""
    return math.hypot(box[0] + (box[2] - width) / 2, box[1] + (box[3] - height) / 2) / width


def labelled_shot(lens: Lens, file: Path, condition: str = "clean", part: str = "fit") -> Shot | None:
    """The face in the middle of a photo, found after the photo has been spoilt; None if it is not found."""
    photo = read_photo(file)
    if condition != "clean":
        faces = find_faces(lens.detector, photo)
        if not faces:
            return None
        face = min(faces, key=lambda face: off_centre(face.region, photo.width, photo.height))
        photo = Photo(
            spoil(photo.pixels, face, condition, part, np.random.default_rng(list(file.name.encode())))
        )
    central = [(off_centre(shot.box, photo.width, photo.height), shot) for shot in lens.shots(photo)]
    distance, shot = min(central, key=lambda pair: pair[0], default=(1, None))
    return shot if distance < 0.25 else None


def rows_of(lens: Lens, shots: Iterable[Shot | None]) -> np.ndarray:
    """What a gallery would store for these shots, (n, k, d)."""
    return np.array(
        [sample_rows(lens.recipe.features, lens.describe, s.crop, s.features) for s in shots if s]
    )


def photo_rows(lens: Lens, people: list[list[Path]]) -> list[np.ndarray]:
    return [rows_of(lens, (labelled_shot(lens, file) for file in files)) for files in people]


def passes(lens: Lens, video: Path) -> list[list[Shot]]:
    """Each person's walk through a clip, in order of arrival. Faces are linked frame to frame."""
    continues = likeness(lens.recipe.features).continues
    walks: list[list[tuple[int, Shot]]] = []
    with av.open(str(video)) as container:
        for number, frame in enumerate(container.decode(video=0)):
            if number % 2:
                continue
            for shot in lens.shots(Photo(frame.to_ndarray(format="bgr24"))):
                if shot.box[2] < 32 or not shot.quality.usable:
                    continue
                near = [
                    w for w in walks if 0 < number - w[-1][0] <= 20 and overlap(shot.box, w[-1][1].box) > 0.3
                ]
                fits = [track_mean([seen for _, seen in walk]) @ shot.features for walk in near]
                if fits and max(fits) > continues:
                    near[int(np.argmax(fits))].append((number, shot))
                else:
                    walks.append([(number, shot)])
    return [[shot for _, shot in walk] for walk in walks if len(walk) >= 12]


def doorway_passes(lens: Lens, data: Path) -> dict[str, list[list[Shot]]]:
    """By part. Everybody walks through once, so two passes are two people."""
    found = passes(lens, data / "video" / "doorway.mp4")
    return {"fit": found[: len(found) // 2], "report": found[len(found) // 2 :]}


def track_mean(shots: Sequence[Shot]) -> np.ndarray:
    return unit_rows(sum(shot.features * shot.quality.weight for shot in shots))


def enrolled_from(lens: Lens, shots: Sequence[Shot]) -> np.ndarray:
    """The rows that enrolment keeps of a pass."""
    subject = Subject.of(shots[0])
    for shot in shots[1:]:
        subject.add(shot)
    return rows_of(lens, subject.shots)
