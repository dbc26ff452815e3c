"""Refits a gallery's calibration on the strangers of its own site. Only three numbers are kept of them."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crcstream.errors import GalleryError, InputError
from crcstream.gallery.gallery import Gallery
from crcstream.gallery.intake import take_file
from crcstream.gallery.snapshot import Snapshot
from crcstream.matching.dictionary import Dictionary, Shard
from crcstream.matching.site import fit_site, miss_rate
from crcstream.parallel import map_in_order
from crcstream.progress import progress
from crcstream.vision.lens import Lens
from crcstream.vision.photos import list_files


class Calibration(NamedTuple):
    """What a calibration found. A face is one person in one file, however long they are seen in a video."""

    faces: int
    strangers: int
    """How many different people the faces seem to be."""
    skipped: list[tuple[str, str]]
    """Files without a usable face, and why."""
    enrolled: list[tuple[str, str]]
    """Files that show an enrolled person, and who. These faces were left out."""
    lookalikes: list[tuple[str, str]]
    """Files with a stranger who would have been named without this calibration, and as whom."""
    still_named: int
    false_name_rate: float
    """Expected of further strangers like these."""
    miss_rate: float | None
    """Of enrolled samples, each held out from the gallery; None where nobody has two."""
    miss_rate_before: float | None


def calibrate(gallery: Gallery, strangers: Iterable[str | os.PathLike[str]]) -> Calibration:
    """Fit on photos, videos or folders of people who are not enrolled, replacing any earlier fit."""
    recipe, names, dictionary = gallery.read(
        lambda s: (s.manifest.recipe, [p.name for p in s.people()], _load(s))
    )
    if not names:
        raise GalleryError("nobody is enrolled yet, so there is nothing to calibrate")
    origins, probes, skipped = _faces(
        gallery.lens(recipe), [file for path in strangers for file in list_files(path)]
    )
    method, rate = gallery.settings.method, gallery.settings.false_name_rate
    fit = fit_site(recipe.features, dictionary, method, rate, probes)
    misses = [miss_rate(recipe.features, dictionary, method, rate, site) for site in (fit.numbers, None)]
    with gallery.change() as draft:
        if draft.recipe != recipe:
            raise GalleryError("the gallery was rebuilt meanwhile, so nothing was changed: try again")
        draft.calibration = fit.numbers
    enrolled, lookalikes = (
        [(origins[face], names[person]) for face, person in found.items()]
        for found in (fit.enrolled, fit.lookalikes)
    )
    faces, different = len(probes) - len(enrolled), int(fit.numbers["strangers"])
    return Calibration(
        faces, different, skipped, enrolled, lookalikes, fit.still_named, fit.false_name_rate, *misses
    )


def reset(gallery: Gallery) -> bool:
    """Forget the site's calibration. Returns whether there was one."""
    gallery.read(lambda snapshot: None)
    with gallery.change() as draft:
        calibrated, draft.calibration = draft.calibration is not None, None
    return calibrated


def _load(snapshot: Snapshot) -> Dictionary:
    chunks = snapshot.manifest.chunks
    stored = [snapshot.arrays(chunk.arrays) for chunk in chunks]
    return Dictionary(
        [Shard(arrays["rows"], arrays["offsets"]) for arrays in stored],
        [snapshot.arrays(chunk.summary) for chunk in chunks],
        snapshot.arrays(snapshot.manifest.projection),
    )


def _faces(lens: Lens, files: Sequence[str]) -> tuple[list[str], np.ndarray, list[tuple[str, str]]]:
    """Each face's file and features (n, d), and the files that gave none."""
    origins, probes, skipped = [], [], []
    with progress("Finding faces", len(files)) as advance:
        for take in map_in_order(lambda file: take_file(lens, file, file), files):
            origins += [take.origin] * len(take.subjects)
            probes += [subject.features for subject in take.subjects]
            if not take.subjects:
                skipped.append((take.origin, take.fault))
            advance(1)
    if not probes:
        cause = ": ".join(skipped[0]) if skipped else "no files were found there"
        raise InputError(f"no stranger's face to calibrate on ({cause})")
    return origins, np.array(probes), skipped
