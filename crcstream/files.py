"""Writing files so that a crash leaves the old content or the new, and other users see neither."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

TEMPORARY_PREFIX = ".tmp-"


def adopt_owner(path: Path) -> None:
    """Give `path` to the owner of its folder, so that what `sudo crcstream` writes serves the service too."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def private_folder(path: Path) -> Path:
    """Create `path`, closed to other users, if it is not there."""
    if not path.is_dir():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        adopt_owner(path)
    return path


def private_file(path: Path) -> Path:
    """Create `path` empty and closed to other users, if it is not there."""
    if not path.exists():
        path.touch(mode=0o600)
        adopt_owner(path)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a private file that takes the place of `path`, flushed to disk, if the block ends well."""
    descriptor, name = tempfile.mkstemp(prefix=TEMPORARY_PREFIX, dir=path.parent)
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        adopt_owner(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def sync_folder(path: Path) -> None:
    """Make the renames and deletions in a folder survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold the lock on a file or folder; BlockingIOError if it is taken and `wait` is false.

    The kernel lets go when the holder dies, so there is never a stale lock to clear.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
