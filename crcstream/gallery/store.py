"""Creates a gallery and replaces its manifest: the one step that makes any change real."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crcstream.errors import GalleryError
from crcstream.files import TEMPORARY_PREFIX, locked, private_folder, replacing, sync_folder
from crcstream.gallery.snapshot import MANIFEST, OBJECTS, Snapshot, read_latest, read_manifest
from crcstream.manifest import Manifest, encode_manifest
from crcstream.records import Recipe


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GalleryError(f"cannot write to the gallery {folder}: {error.strerror}") from None


def ensure(folder: Path, recipe: Recipe) -> None:
    """Make an empty gallery if there is none. One that holds nobody takes the recipe too."""
    read_manifest(folder)  # says so plainly if the folder is closed
    with _explained(folder), locked(private_folder(folder)):
        old = read_manifest(folder)
        if old and not old.people and old.recipe != recipe:
            publish(folder, Manifest(recipe, old.generation + 1, old.erasures))
        elif not old:
            if not any(folder.iterdir()):
                folder.chmod(0o700)
            private_folder(folder / OBJECTS)
            publish(folder, Manifest(recipe))
            sync_folder(folder.parent)


def publish(folder: Path, manifest: Manifest) -> None:
    """Within `writing`. The objects reach the disk before the manifest that names them."""
    sync_folder(folder / OBJECTS)
    with replacing(folder / MANIFEST) as stream:
        stream.write(encode_manifest(manifest))
    sync_folder(folder)


@contextmanager
def still(folder: Path, previous: Snapshot | None = None) -> Iterator[Snapshot]:
    """The current generation, which no other process can replace while the block runs."""
    read_latest(folder, lambda snapshot: None)  # says so plainly if there is no gallery to lock
    with locked(folder):
        yield read_latest(folder, lambda snapshot: snapshot, previous)


@contextmanager
def writing(folder: Path, previous: Snapshot | None = None) -> Iterator[Snapshot]:
    """Be the only writer. Afterwards, done or failed, only what the manifest names is left on disk."""
    with _explained(folder), still(folder, previous) as snapshot:
        private_folder(folder / OBJECTS)  # copying tools drop an empty folder
        try:
            yield snapshot
        except BaseException:
            with suppress(GalleryError, OSError):
                _sweep(folder, snapshot)
            raise
        _sweep(folder, snapshot)


def _sweep(folder: Path, previous: Snapshot) -> None:
    previous.objects.keep_only(read_latest(folder, Snapshot.digests, previous))
    for leftover in folder.glob(f"{TEMPORARY_PREFIX}*"):
        leftover.unlink()
