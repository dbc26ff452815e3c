"""Galleries of many shapes, enrolled and queried through Gallery and Identifier under default settings."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.openset import faces
from crcstream import Gallery, Identifier
from crcstream.vision.lens import Lens
from crcstream.vision.photos import read_photo

HEADER = "Gallery", "Known faces named right", "Named as someone else", "Strangers named"


class Trials:
    """Enrols a gallery per trial and counts what becomes of the middle face of each probe photo."""

    def __init__(self, arguments, scratch: Path, preset: str, method: str = "crc-rls") -> None:
        self._settings = {"models": arguments.models, "preset": preset, "method": method}
        self._folders = (scratch / f"{preset}-{method}-{number}" for number in itertools.count())
        self._lens = _Remembering(faces.open_lens(arguments.models, preset))

    def row(self, label: str, trials: list[tuple[list[list], list[list[Path]], list[Path]]]) -> tuple:
        """A trial is each person's photos to enrol, each one's photos to name, and the strangers."""
        right, wrong, named = [], [], []
        for enrolled, known, strangers in trials:
            gallery = Gallery.open(next(self._folders), create=True, **self._settings)
            gallery.lens = lambda recipe=None: self._lens
            list(gallery.enroll_many((f"p{i}", photos) for i, photos in enumerate(enrolled)))
            identifier = Identifier(gallery)
            # Enrolment skips a lone photo with bystanders, and someone who is not enrolled is not known.
            for i in (int(person.name[1:]) for person in gallery.people()):
                photos = known[i] if i < len(known) else []
                names = [_middle_name(identifier, photo) for photo in photos]
                right += [name == f"p{i}" for name in names]
                wrong += [name not in (None, f"p{i}") for name in names]
            named += [_middle_name(identifier, photo) is not None for photo in strangers]
        return label, faces.share(right), sum(wrong), faces.share(named)


class _Remembering(Lens):
    """Looks at each photo once, however many galleries it is tried on."""

    def __init__(self, lens: Lens) -> None:
        vars(self).update(vars(lens))
        self._seen: dict[int, list] = {}

    def shots(self, picture):
        key = hash(picture.pixels.tobytes())
        if key not in self._seen:
            self._seen[key] = super().shots(picture)
        return self._seen[key]


@functools.cache
def _pixels(file: Path) -> np.ndarray:
    return read_photo(file).pixels


def _middle_name(identifier: Identifier, file: Path) -> str | None:
    pixels = _pixels(file)
    matches = identifier.identify(pixels)
    return (
        min(matches, key=lambda m: faces.off_centre(m.box, *pixels.shape[1::-1])).identity
        if matches
        else None
    )


def _frames(files: list[Path], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The photos, then shaken and noisy copies of the first, as a video of one moment gives."""
    frames, still = list(map(_pixels, files)), _pixels(files[0])
    while len(frames) < count:
        motion = cv2.getRotationMatrix2D((125, 125), rng.normal(0, 5), rng.uniform(0.5, 1))
        shaken = cv2.warpAffine(still, motion, still.shape[1::-1]) * rng.uniform(0.6, 1.1)
        frames.append(np.clip(shaken + rng.normal(0, 6, still.shape), 0, 255).astype(np.uint8))
    return frames


def _groups(people: list[list[Path]], size: int, photos: int) -> list[tuple[list, list]]:
    groups = (people[start : start + size] for start in range(0, len(people) - size + 1, size))
    return [([files[:photos] for files in group], [files[photos:] for files in group]) for group in groups]


def gallery_table(arguments, scratch: Path) -> Iterator[tuple]:
    people, strangers = (
        faces.lfw_people(arguments.data, "report"),
        faces.lfw_strangers(arguments.data, "report"),
    )
    trials, rng = Trials(arguments, scratch, "neural"), np.random.default_rng(0)
    draws = [[faces.shuffled(files, rng) for files in people] for _ in range(5)]
    yield HEADER
    for size, photos in itertools.chain.from_iterable(itertools.product((1, 5, 100), [n]) for n in (5, 1)):
        groups = [group for draw in draws[: 5 if size == 100 else 1] for group in _groups(draw, size, photos)]
        label = f"{size} x {photos} photo{'s' * (photos > 1)}"
        yield trials.row(label, [(*group, strangers) for group in groups])
    yield trials.row(
        "1 x 100 frames", [([_frames(f[:5], 100, rng)], [f[5:]], strangers) for f in draws[0][:40]]
    )
    lopsided = []
    for draw in draws:
        counts = [5, 5, *rng.integers(2, 6, len(draw) - 2)]
        enrolled = [_frames(draw[0][:5], 300, rng), _frames(draw[1][:5], 100, rng)]
        enrolled += [files[:count] for files, count in zip(draw[2:], counts[2:], strict=True)]
        lopsided.append((enrolled, [files[5:] for files in draw], strangers))
    yield trials.row("1 x 300 frames, 1 x 100, 98 x 2 to 5 photos", lopsided)
    crowded = [
        (enrolled + [[file] for file in others[:400]], known, others[400:])
        for draw in draws
        for (enrolled, known), others in [(_groups(draw, 100, 5)[0], faces.shuffled(strangers, rng))]
    ]
    yield trials.row("100 x 5 photos, 400 x 1", crowded)
    for method in ("r-crc", "lgsr"):
        groups = [(*_groups(draw, 100, 5)[0], strangers) for draw in draws]
        yield Trials(arguments, scratch, "neural", method).row(f"100 x 5 photos, `{method}`", groups)


def classic_table(arguments, scratch: Path) -> Iterator[tuple]:
    trials, rng = Trials(arguments, scratch, "classic"), np.random.default_rng(0)
    yield HEADER
    for name, split in (("ORL", faces.orl_people), ("Yale B", faces.yale_people), ("LFW", faces.lfw_people)):
        for size, photos in ((1, 1), (1, 5), (8, 5)):
            rounds = []
            for _ in range(20):
                draw = [
                    faces.shuffled(files, rng)[:10]
                    for files in faces.shuffled(split(arguments.data, "report"), rng)
                ]
                rounds.append(
                    (*_groups(draw, size, photos)[0], [file for files in draw[size:20] for file in files])
                )
            yield trials.row(f"{name}, {size} x {photos}", rounds)
