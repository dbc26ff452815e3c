"""Everything between a photo and its faces' features, for one recipe."""

from dataclasses import dataclass

import numpy as np

from crcstream.records import Box, Recipe
from crcstream.vision.align import align
from crcstream.vision.detect import find_faces
from crcstream.vision.features import open_features
from crcstream.vision.picture import Picture
from crcstream.vision.quality import Quality, assess
from crcstream.vision.recipes import Models, open_detector


@dataclass(frozen=True, eq=False)
class Shot:
    """One face, aligned and described."""

    box: Box
    crop: np.ndarray
    quality: Quality
    features: np.ndarray


class Lens:
    """Safe to use from several threads."""

    def __init__(self, recipe: Recipe, models: Models) -> None:
        self.recipe = recipe
        self.describe = open_features(recipe, models)
        self.detector = open_detector(recipe, models)

    def shots(self, picture: Picture) -> list[Shot]:
        """Every face in a photo, largest first."""
        shots = []
        for face in find_faces(self.detector, picture):
            crop = align(picture, face.landmarks)
            shots.append(Shot(face.box(picture), crop, assess(picture, face, crop), self.describe(crop)))
        return shots
