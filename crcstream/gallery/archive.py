"""A gallery in one file: a zip of its manifest and objects."""

import hashlib
import zipfile
import zlib
from pathlib import Path

from crcstream.errors import GalleryError
from crcstream.files import replacing
from crcstream.gallery.objects import Objects
from crcstream.gallery.snapshot import MANIFEST, OBJECTS, Snapshot
from crcstream.manifest import Manifest, decode_manifest, encode_manifest
from crcstream.progress import progress

MAX_MEMBER_BYTES = 512 << 20


def write_archive(snapshot: Snapshot, path: Path) -> None:
    if path.is_file() and path.stat().st_size and not zipfile.is_zipfile(path):
        raise GalleryError(f"{path} exists and is not an earlier export, so it was left alone")
    digests = sorted(snapshot.digests())
    try:
        with (
            replacing(path) as stream,
            zipfile.ZipFile(stream, "w") as archive,
            progress("Exporting", len(digests)) as advance,
        ):
            archive.writestr(MANIFEST, encode_manifest(snapshot.manifest))
            for digest in digests:
                archive.writestr(f"{OBJECTS}/{digest}", snapshot.objects.read(digest))
                advance(1)
    except OSError as error:
        raise GalleryError(f"cannot write {path}: {error.strerror}") from None


class Archive:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._zip = zipfile.ZipFile(path)
        except OSError as error:
            raise GalleryError(f"cannot read {path}: {error.strerror}") from None
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise GalleryError(f"{path} is not an exported gallery, or is cut short") from None
        self.manifest: Manifest = decode_manifest(self._read(MANIFEST))

    def close(self) -> None:
        self._zip.close()

    def _read(self, name: str) -> bytes:
        try:
            if self._zip.getinfo(name).file_size > MAX_MEMBER_BYTES:
                raise ValueError(f"{name} is larger than any gallery's")
            return self._zip.read(name)
        except (
            KeyError,
            OSError,
            EOFError,
            ValueError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise GalleryError(f"{self._path} is damaged or not an exported gallery: {error}") from None

    def unpack(self, objects: Objects) -> Snapshot:
        """Copy the archive's objects in. They last only if a manifest comes to name them."""

        def copy(digest: str) -> None:
            data = self._read(f"{OBJECTS}/{digest}")
            if hashlib.sha256(data).hexdigest() != digest:
                raise GalleryError(f"{self._path} is damaged: object {digest[:12]} has changed")
            objects.put(data)

        snapshot = Snapshot(self.manifest, objects)
        for chunk in self.manifest.chunks:
            copy(chunk.roster)
        digests = snapshot.digests()
        with progress("Importing", len(digests)) as advance:
            for digest in digests:
                copy(digest)
                advance(1)
        return snapshot
