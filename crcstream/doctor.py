"""Looks for the usual reasons why a set-up doesn't work, and says how to mend each."""

import importlib.metadata
import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Literal, NamedTuple

from crcstream.errors import CrcstreamError, WireError
from crcstream.gallery.snapshot import read_manifest
from crcstream.settings import Camera, Settings
from crcstream.vision.models import MODELS, state_of
from crcstream.wire.control import Control, Status

OPENCV = "opencv-contrib-python-headless"

_CAMERA_FIXES = {
    "unauthorized": "check `username` and `password`",
    "forbidden": "a webcam needs the video group: sudo usermod -aG video $USER, then log in again",
    "not_found": "check the path; `ls /dev/video*` lists the webcams",
    "busy": "close the other program that uses it",
    "timeout": "check that the camera is on, and that this stream is enabled in it",
    "bad_video": "set the camera to H.264, H.265 or MJPEG",
}


class Diagnosis(NamedTuple):
    subject: str
    state: Literal["ok", "note", "problem"]
    detail: str
    fix: str | None = None


def diagnose(settings: Settings) -> Iterator[Diagnosis]:
    yield _opencv()
    status = None
    with suppress(WireError):
        status = Control(settings.gallery).status()
    checks: dict[str, Callable[[], Iterator[Diagnosis]]] = {
        "models": partial(_models, settings),
        "gallery": partial(_gallery, settings),
        "permissions": partial(_permissions, settings),
        "daemon": partial(_daemon, status),
    }
    checks |= {
        f"camera {name}": partial(_camera, name, camera)
        for name, camera in settings.cameras.items()
        if not status
    }
    for subject, check in checks.items():
        try:
            yield from check()
        except (CrcstreamError, ImportError, OSError) as error:
            yield Diagnosis(subject, "problem", str(error))


def _opencv() -> Diagnosis:
    names = {package.name.lower().replace("_", "-") for package in importlib.metadata.distributions()}
    wheels = sorted(name for name in names if name.startswith("opencv-") and "python" in name)
    if wheels == [OPENCV]:
        return Diagnosis("OpenCV", "ok", f"{OPENCV} {importlib.metadata.version(OPENCV)}")
    found = f"{', '.join(wheels)} all own the module cv2" if len(wheels) > 1 else f"{OPENCV} is not installed"
    return Diagnosis("OpenCV", "problem", found, f"pip uninstall -y {' '.join(wheels)}; pip install {OPENCV}")


def _models(settings: Settings) -> Iterator[Diagnosis]:
    manifest = read_manifest(settings.gallery)
    if (manifest.recipe.preset if manifest else settings.preset) == "classic":
        yield Diagnosis("models", "ok", "the classic preset needs none")
        return
    for model in MODELS[: 1 if settings.embedder.path else 2]:
        state, fix = state_of(model, settings.models), "run `crcstream models --download`"
        if state == "ok":
            yield Diagnosis(model.title, "ok", str(settings.models / model.file))
        elif state == "missing":
            yield Diagnosis(
                model.title, "problem", f"not in {settings.models}", f"{fix}, or put {model.url} there"
            )
        else:
            yield Diagnosis(
                model.title, "problem", "wrong sha256", f"delete {settings.models / model.file}, and {fix}"
            )


def _gallery(settings: Settings) -> Iterator[Diagnosis]:
    from crcstream.gallery.gallery import Gallery
    from crcstream.gallery.search import Search
    from crcstream.vision.recipes import check_available

    manifest = read_manifest(settings.gallery)
    if not manifest or not manifest.people:
        yield Diagnosis(
            "gallery",
            "note",
            f"nobody is enrolled in {settings.gallery}",
            "run `crcstream enroll NAME PHOTO...`",
        )
        return
    gallery = Gallery(settings)
    if faults := gallery.verify():
        yield from (Diagnosis("gallery", "problem", *fault.split("; ", 1)) for fault in faults)
        return
    check_available(gallery.intended_recipe(), gallery.models)
    gallery.read(lambda snapshot: Search(snapshot, settings.method))
    yield Diagnosis("gallery", "ok", f"{manifest.people} enrolled in {settings.gallery}, and sound")


def _permissions(settings: Settings) -> Iterator[Diagnosis]:
    problems = []
    for path in (settings.gallery, settings.keyring, settings.key):
        if path and path.exists() and path.stat().st_mode & 0o077:
            problems.append(
                Diagnosis("permissions", "problem", f"{path} is open to other users", f"chmod -R go= {path}")
            )
    for path in (settings.gallery, settings.runtime):
        nearest = next(folder for folder in (path, *path.parents) if folder.exists())
        if not os.access(nearest, os.W_OK | os.X_OK):
            fix = "run as its owner (sudo, for the system service), or choose another folder"
            problems.append(Diagnosis("permissions", "problem", f"cannot write in {nearest}", fix))
    yield from problems or [Diagnosis("permissions", "ok", "private and writable")]


def _daemon(status: Status | None) -> Iterator[Diagnosis]:
    if not status:
        yield Diagnosis("daemon", "note", "not running", "run `crcstream serve`")
        return
    troubles = [
        error for error in (status.gallery.error, *(worker.error for worker in status.workers)) if error
    ]
    yield (
        Diagnosis("daemon", "problem", troubles[0])
        if troubles
        else Diagnosis("daemon", "ok", f"pid {status.pid}")
    )
    for camera in status.cameras:
        if camera.state == "offline":
            yield _offline(camera.name, camera.source, camera.reason, camera.detail)
        else:
            yield Diagnosis(
                f"camera {camera.name}",
                "ok",
                f"{camera.state}, {camera.width}x{camera.height}, {camera.fps} fps",
            )


def _camera(name: str, camera: Camera) -> Iterator[Diagnosis]:
    from crcstream.vision.live import live_frames
    from crcstream.vision.source import SourceError, Tally

    source = camera.locate()
    try:
        with closing(live_frames(source, Tally(), camera.size, camera.format)) as frames:
            if not (frame := next(frames, None)):
                raise SourceError("bad_video")
            yield Diagnosis(f"camera {name}", "ok", f"{frame.width}x{frame.height}")
    except SourceError as error:
        yield _offline(name, source.shown, error.reason, str(error))


def _offline(name: str, source: str, reason: str | None, detail: str | None) -> Diagnosis:
    fix = _CAMERA_FIXES.get(reason or "", "check the address, the port and the network")
    return Diagnosis(f"camera {name}", "problem", f"{source}: {detail}", fix)
