"""Follows the gallery on disk, and takes up a new generation only once it is known to be sound."""

import logging
from pathlib import Path

from crcstream.errors import GalleryError
from crcstream.gallery.snapshot import MANIFEST, Snapshot, read_latest, read_manifest
from crcstream.manifest import Manifest

log = logging.getLogger(__name__)


class CurrentGallery:
    snapshot: Snapshot

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.error: str | None = None
        self.arrays: set[str] = set()
        self._stamp = self._read_stamp()
        self._adopt(read_latest(folder, self._checked))

    def refresh(self, retry: bool = False) -> bool:
        """Whether the generation in use changed. `retry` looks again at one that was found damaged."""
        stamp = self._read_stamp()
        if stamp == self._stamp and not (retry and self.error):
            return False
        self._stamp, held = stamp, self.snapshot
        try:
            self._adopt(read_latest(self.folder, self._checked, held))
            self.error = None
        except GalleryError as error:
            erased = self._holds_the_erased()
            if str(error) != self.error:
                log.error(
                    "%s (%s)",
                    error,
                    "naming nobody meanwhile" if erased else "keeping the previous generation",
                )
            self.error = str(error)
            if erased:
                self._adopt(
                    Snapshot(Manifest(held.manifest.recipe, erasures=held.manifest.erasures), held.objects)
                )
        return self.snapshot.manifest != held.manifest

    def _read_stamp(self) -> tuple[int, ...]:
        try:
            status = (self.folder / MANIFEST).stat()
        except OSError:
            return ()
        return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size

    def _checked(self, snapshot: Snapshot) -> Snapshot:
        for digest in set(snapshot.manifest.arrays()) - self.arrays:
            snapshot.objects.check(digest)
        snapshot.names  # noqa: B018 reading the rosters checks them
        return snapshot

    def _adopt(self, snapshot: Snapshot) -> None:
        self.snapshot, self.arrays = snapshot, set(snapshot.manifest.arrays())

    def _holds_the_erased(self) -> bool:
        try:
            if offered := read_manifest(self.folder):
                return offered.erasures != self.snapshot.manifest.erasures
        except GalleryError:
            pass
        # With no manifest to say, anyone whose crops are gone may have been erased.
        return any(person.crops not in self.snapshot.objects for person in self.snapshot.people())
