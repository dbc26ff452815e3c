"""A folder of immutable files, each named by the sha256 of its content."""

import hashlib
import io
import math
import mmap
import os
import re
from collections.abc import Set
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError

import numpy as np

from crcstream.errors import GalleryError
from crcstream.files import TEMPORARY_PREFIX, replacing, sync_folder

_DIGEST = re.compile(r"[0-9a-f]{64}")


class DamagedObject(GalleryError):
    """An object is missing or altered. A reader also sees this when a writer has just replaced it."""

    def __init__(self, digest: str, cause: str) -> None:
        super().__init__(
            f"the gallery is damaged: object {digest[:12]} {cause}; run `crcstream gallery verify`"
        )
        self.digest, self.cause = digest, cause


@lru_cache(maxsize=256)
def _layout(header: bytes) -> tuple[tuple[int, ...], np.dtype]:
    """From a .npy header. Parsing one takes longer than mapping its file, and most chunks share theirs."""
    shape, _, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(header))
    return shape, dtype


class Objects:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __contains__(self, digest: str) -> bool:
        return self._path(digest).exists()

    def _path(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise DamagedObject(ascii(digest), "has no valid name")
        return self.folder / digest

    def _open(self, digest: str) -> io.BufferedReader:
        try:
            return self._path(digest).open("rb")
        except OSError as error:
            raise DamagedObject(digest, f"cannot be read ({error.strerror})") from None

    def check(self, digest: str) -> None:
        with self._open(digest) as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
                raise DamagedObject(digest, "has changed")

    def read(self, digest: str) -> bytes:
        with self._open(digest) as stream:
            data = stream.read()
        if hashlib.sha256(data).hexdigest() != digest:
            raise DamagedObject(digest, "has changed")
        return data

    def array(self, digest: str, check: bool = True) -> np.ndarray:
        """Read-only. Features are mapped, so that every process shares one copy."""
        try:
            with self._open(digest) as stream:
                content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            if check and hashlib.sha256(content).hexdigest() != digest:
                raise DamagedObject(digest, "has changed")
            start = 10 + int.from_bytes(content[8:10], "little")
            shape, dtype = _layout(content[8:start])
            array = np.frombuffer(content, dtype, math.prod(shape), start).reshape(shape)
        except (OSError, ValueError, SyntaxError, TokenError) as error:
            raise DamagedObject(digest, f"cannot be mapped ({getattr(error, 'strerror', error)})") from None
        if array.dtype.kind != "f" or not array.size:
            # Every map holds a descriptor open, and a large gallery has hundreds of small indexes.
            array = array.copy()
            array.setflags(write=False)
        return array

    def put(self, data: bytes | memoryview) -> str:
        digest = hashlib.sha256(data).hexdigest()
        try:
            self.check(digest)
        except DamagedObject:
            with replacing(self._path(digest)) as stream:
                stream.write(data)
        return digest

    def put_array(self, array: np.ndarray) -> str:
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(array, order="C"), allow_pickle=False)
        return self.put(buffer.getbuffer())

    def keep_only(self, digests: Set[str]) -> None:
        """Delete every other object, and whatever an interrupted writer left."""
        for name in set(os.listdir(self.folder)) - digests:  # noqa: PTH208 much quicker for 100,000 files
            if _DIGEST.fullmatch(name) or name.startswith(TEMPORARY_PREFIX):
                (self.folder / name).unlink(missing_ok=True)
        sync_folder(self.folder)
