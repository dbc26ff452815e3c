"""Enrols from a camera: directly, or through the daemon when that holds the camera open."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress

import av

from crcstream.errors import InputError, WireError
from crcstream.gallery.enrolment import Outcome
from crcstream.gallery.gallery import Gallery
from crcstream.gallery.intake import take_video
from crcstream.names import clean_name
from crcstream.settings import Camera
from crcstream.vision.frame import Frame
from crcstream.vision.live import live_frames
from crcstream.vision.photos import read_photo
from crcstream.vision.source import SourceError, Tally
from crcstream.wire.control import Control

log = logging.getLogger(__name__)

_STILL_EVERY_S = 0.2


def enroll_from_camera(
    gallery: Gallery, name: str, source: str, seconds: float, force: bool = False
) -> list[Outcome]:
    """`source` is a camera's address, or its name in the settings or in the running daemon."""
    name, lens = clean_name(name), gallery.lens(gallery.intended_recipe())
    camera = gallery.settings.cameras.get(source) or Camera(source=source)
    located, control = camera.locate(), Control(gallery.path)
    origin = source if located.kind == "file" else located.shown
    frames = None
    # A webcam opens only once. The address itself, which may hold a password, is never sent.
    for label in (
        located.fingerprint,
        *([source] if located.kind != "stream" or source in gallery.settings.cameras else []),
    ):
        with suppress(WireError):
            control.preview(label, 16)
            frames = _stills(control, label)
    try:
        with closing(frames or live_frames(located, Tally(), camera.size, camera.format)) as video:
            take = take_video(lens, origin, _first(video, seconds))
    except SourceError as error:
        raise InputError(f"{origin}: {error}") from None
    return gallery.enroll_takes([(name, [take])], lens, force)


def _first(frames: Iterator[Frame], seconds: float) -> Iterator[Frame]:
    start = None
    for frame in frames:
        if start is None:
            start = frame.time
            log.info("Capturing for %g s. Face the camera alone, and turn your head slowly.", seconds)
        if frame.time - start > seconds:
            return
        yield frame


def _stills(control: Control, camera: str) -> Generator[Frame, None, None]:
    while True:
        preview = control.preview(camera)
        pixels = read_photo(preview.jpeg).pixels
        yield Frame(av.VideoFrame.from_ndarray(pixels, "bgr24"), preview.frame, time.monotonic())
        time.sleep(_STILL_EVERY_S)
