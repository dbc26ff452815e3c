"""Which detector and features a gallery uses, and the check that this machine has the same ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from crcstream.errors import ModelError, SettingsError
from crcstream.records import FeatureKind, Preset, Recipe
from crcstream.vision.models import SFACE, YUNET, file_sha256, obtain

if TYPE_CHECKING:
    from crcstream.settings import Settings
    from crcstream.vision.detect import Detector


@dataclass(frozen=True)
class Models:
    """The folder of published models, and the user's own embedder with the input it expects."""

    folder: Path
    embedder: Path | None = None
    mean: float = 127.5
    std: float = 127.5
    rgb: bool = True

    @classmethod
    def of(cls, settings: "Settings") -> "Models":
        own = settings.embedder
        return cls(settings.models, own.path, own.mean, own.std, own.rgb)


def make_recipe(preset: Preset, features: FeatureKind | None, models: Models) -> Recipe:
    """The recipe for a new gallery; `features` defaults to the preset's own."""
    features = features or ("lbp" if preset == "classic" else "onnx" if models.embedder else "sface")
    if preset == "classic" and features in ("sface", "onnx"):
        raise SettingsError(f"features: {features} needs the landmarks of the neural preset")
    embedder = SFACE.sha256 if features == "sface" else ""
    if features == "onnx":
        if not models.embedder:
            raise SettingsError("features: onnx needs the model's path under embedder.path")
        embedder = (
            f"{file_sha256(models.embedder)}:{models.mean:g}:{models.std:g}:{'rgb' if models.rgb else 'bgr'}"
        )
    return Recipe(preset, features, YUNET.sha256 if preset == "neural" else "", embedder)


def check_available(recipe: Recipe, models: Models) -> None:
    if recipe.features == "onnx" and not models.embedder:
        raise ModelError("this gallery was made with an embedder of your own: name it under embedder.path")
    if make_recipe(recipe.preset, recipe.features, models) != recipe:
        raise ModelError(
            "this gallery was made with other models or embedder settings than the ones here: "
            "restore those, or run `crcstream gallery rebuild`"
        )


def obtain_models(recipe: Recipe, models: Models) -> None:
    """Make sure now that the recipe's models are at hand, downloading the published ones."""
    check_available(recipe, models)
    if recipe.preset == "neural":
        obtain(YUNET, models.folder)
    if recipe.features == "sface":
        obtain(SFACE, models.folder)


def open_detector(recipe: Recipe, models: Models) -> "Detector":
    # Imported here so that a process loads only the runtime that its preset needs.
    if recipe.preset == "neural":
        from crcstream.vision.yunet import YuNet

        return YuNet(models.folder)
    from crcstream.vision.cascade import Cascade

    return Cascade()
