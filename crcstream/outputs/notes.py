"""What an output remembers across restarts, in the gallery's folder. No note holds a person's name."""

import logging
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from crcstream.files import private_folder, replacing

log = logging.getLogger(__name__)

T = TypeVar("T")


def notes_folder(gallery: Path) -> Path:
    return gallery / "outputs"


class Note(Generic[T]):
    """A damaged note or a full disk costs only the memory: the output goes on."""

    def __init__(self, gallery: Path, name: str, kind: type[T]) -> None:
        self.path, self._kind = notes_folder(gallery) / f"{name}.json", kind
        self._failing = False

    def read(self) -> T | None:
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=self._kind)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning("starting afresh, because %s cannot be read: %s", self.path, error)
            return None

    def write(self, value: T) -> None:
        try:
            private_folder(self.path.parent)
            with replacing(self.path) as stream:
                stream.write(msgspec.json.encode(value))
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.error("cannot write %s: %s", self.path, error.strerror)
            self._failing = True
