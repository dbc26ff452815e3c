"""The published model files: where they come from, and the check that they are the right ones."""

import hashlib
import http.client
import logging
import os
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from crcstream.errors import ModelError
from crcstream.files import private_folder, replacing
from crcstream.progress import progress

log = logging.getLogger(__name__)

HUB = "https://huggingface.co"
HUB_TIMEOUT_S = 6


@dataclass(frozen=True)
class Model:
    title: str
    licence: str
    repository: str
    file: str
    sha256: str
    size: int

    @property
    def url(self) -> str:
        hub = os.environ.get("HF_ENDPOINT", HUB).rstrip("/")
        return f"{hub}/{self.repository}/resolve/main/{self.file}"


YUNET = Model(
    "YuNet detector",
    "MIT",
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    122_489,
)
SFACE = Model(
    "SFace embedder",
    "Apache-2.0",
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    10_667_852,
)
MODELS = (YUNET, SFACE)


def file_sha256(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from None


def obtain(model: Model, folder: Path) -> Path:
    """The checked file of `model` in `folder`, downloaded first if it is not there."""
    path = folder / model.file
    if not path.exists():
        try:
            _download(model, path)
        except (OSError, http.client.HTTPException) as error:
            raise ModelError(
                f"the {model.title} is not in {folder} and could not be downloaded ({error}): either put "
                f"{model.url} in that folder (or the one given by --models), or use --preset classic, "
                "which needs no model"
            ) from None
    if state_of(model, folder) != "ok":
        raise ModelError(
            f"{path} is damaged or is not the published {model.title} (wrong sha256): "
            "delete it and run `crcstream models --download`"
        )
    return path


def state_of(model: Model, folder: Path) -> str:
    path = folder / model.file
    return "missing" if not path.exists() else "ok" if file_sha256(path) == model.sha256 else "damaged"


def _download(model: Model, path: Path) -> None:
    private_folder(path.parent)
    with (
        urllib.request.urlopen(model.url, timeout=HUB_TIMEOUT_S) as reply,
        replacing(path) as stream,
        progress(f"Downloading the {model.title}", model.size) as advance,
    ):
        digest = hashlib.sha256()
        while stream.tell() <= model.size and (block := reply.read(1 << 16)):
            digest.update(block)
            advance(stream.write(block))
        if digest.hexdigest() != model.sha256:
            raise OSError("what arrived has the wrong sha256")
        os.fchmod(stream.fileno(), 0o644)
    log.info("downloaded the %s (%s licence) to %s", model.title, model.licence, path)
