"""A worker host's copy of the gallery's arrays, fetched by content hash. It holds no name or picture."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crcstream.errors import GalleryError
from crcstream.files import locked, private_folder
from crcstream.gallery.objects import DamagedObject, Objects
from crcstream.manifest import Manifest


def mirror_folder(runtime: Path, broker: str) -> Path:
    """One for all of a host's workers that serve the same daemon."""
    return runtime / f"copy-{hashlib.sha256(broker.encode()).hexdigest()[:8]}"


@contextmanager
def mirrored(objects: Objects, manifest: Manifest, fetch: Callable[[str], bytes]) -> Iterator[None]:
    """Delete what the manifest no longer names and fetch what it newly does; map them within the block."""
    wanted = set(manifest.arrays())
    try:
        with locked(private_folder(objects.folder)):
            objects.keep_only(wanted)
            for digest in sorted(wanted):
                if digest not in objects and objects.put(fetch(digest)) != digest:
                    raise GalleryError(f"the daemon did not supply object {digest[:12]}")
            try:
                yield
            except DamagedObject as error:
                objects.keep_only(wanted - {error.digest})
                raise
    except OSError as error:
        raise GalleryError(
            f"cannot keep a copy of the gallery in {objects.folder}: {error.strerror}"
        ) from None
