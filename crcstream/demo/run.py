"""Runs the demo in a temporary folder, apart from the user's own gallery and daemon."""

import logging
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2

from crcstream.config import amend
from crcstream.daemon.serve import Daemon
from crcstream.demo.faces import orl_people
from crcstream.demo.film import Score, Visit, draw, score, write_video
from crcstream.errors import ModelError
from crcstream.gallery.gallery import Gallery
from crcstream.records import Event
from crcstream.settings import Settings
from crcstream.vision.photos import read_photo

log = logging.getLogger(__name__)

ENROLLED, STRANGERS, PHOTOS = 8, 4, 7
SIZE, FPS, VISIT_S = (960, 540), 15, 2.4


def run_demo(given: Settings, listener: Callable[[Event], None], keep_running: bool = False) -> Score | None:
    """Of the user's settings, only the models, the preset, the method and the console's address count."""
    people = list(orl_people().items())
    with tempfile.TemporaryDirectory(prefix="crcstream-") as temporary:
        folder = Path(temporary)
        settings = amend(
            Settings(),
            gallery=folder / "gallery",
            runtime=folder,
            models=given.models,
            preset=given.preset,
            method=given.method,
            cameras={"demo": str(folder / "demo.mp4")},
            loop=keep_running,
            token=secrets.token_urlsafe(24),
            console=given.console if keep_running and given.console else "off",
        )
        try:
            Gallery(settings).ensure()
        except ModelError as error:
            if given.preset:
                raise
            log.warning(
                "going on with the much weaker classic preset, because %s",
                str(error).partition(": either")[0],
            )
            settings = amend(settings, preset="classic")
        log.info("Enrolling %d people of the ORL database (Olivetti Research Laboratory)...", ENROLLED)
        list(Gallery(settings).enroll_many((name, photos[:PHOTOS]) for name, photos in people[:ENROLLED]))
        log.info("Making a video of other photos of them, and of %d strangers...", STRANGERS)
        visits = _cast(people)
        write_video(folder / "demo.mp4", draw(visits, SIZE, FPS), FPS)
        if settings.console_url and settings.token:
            log.info(
                "Open %s/#token=%s and press Ctrl-C to stop.", settings.console_url, settings.token.reveal()
            )
        events: list[Event] = []
        Daemon(lambda: settings, [listener] if keep_running else [listener, events.append]).run()
    return score(events, visits, FPS) if any(event.state == "ended" for event in events) else None


def _cast(people: list[tuple[str, list[Path]]]) -> list[Visit]:
    """Two places on screen. In one, each person replaces the last on the spot."""
    known = [(name, photos[-1]) for name, photos in people[:ENROLLED]]
    strangers = [(None, photos[-1]) for _, photos in people[ENROLLED : ENROLLED + STRANGERS]]
    cast: list[tuple[str | None, Path]] = list(known)
    for i, stranger in enumerate(strangers):
        cast.insert(3 * i + 2, stranger)
    visits = []
    for i, (name, path) in enumerate(cast):
        photo = cv2.resize(read_photo(path).pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        turn, side = divmod(i, 2)
        start = 0.4 + turn * VISIT_S + side * 0.8
        visits.append(Visit(name, photo, start, start + VISIT_S - side * 0.6, (280 + 400 * side, 270)))
    return visits
