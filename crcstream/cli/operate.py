"""The commands for setting a daemon up and looking after it."""

import itertools
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from crcstream.cli.options import (
    Config,
    GalleryPath,
    Json,
    ModelsPath,
    count,
    print_json,
    print_table,
    settings_for,
)
from crcstream.errors import CrcstreamError, ModelError, SettingsError


def status(json: Json = False, gallery: GalleryPath = None, config: Config = None) -> None:
    """The running daemon's cameras, workers and gallery."""
    import msgspec

    from crcstream.wire.control import Control

    now = Control(settings_for(config, gallery=gallery).gallery).status()
    if json:
        return print_json(msgspec.to_builtins(now))
    people, state = now.gallery, "ready" if now.ready else "starting"
    size = f"{count(people.people, 'person', 'people')}, {count(people.samples, 'sample')}"
    print(f"Daemon   pid {now.pid}, {state}, up {now.uptime_s:.0f} s, {count(now.restarts, 'child restart')}")
    print(f"Events   {now.publish}, seq {now.seq}" + (f"\nConsole  {now.console}" if now.console else ""))
    print(f"Gallery  {people.path}: {size}, {people.features}, {now.method}, generation {people.generation}")
    print(f"         {people.error}\n" if people.error else "")
    print_table(
        (
            "CAMERA",
            "STATE",
            "SIZE",
            "FPS",
            "DELAY MS",
            "DROPPED FRAMES",
            "DROPPED FACES",
            "TRACKS",
            "SOURCE",
            "CAUSE",
        ),
        (
            (
                c.name,
                c.state,
                f"{c.width}x{c.height}",
                c.fps,
                c.delay_ms,
                c.dropped_frames,
                c.dropped_faces,
                c.tracks,
                c.source,
                c.detail,
            )
            for c in now.cameras
        ),
    )
    print()
    workers = ((w.name, w.pid, w.error or ("ready" if w.ready else "loading"), w.faces) for w in now.workers)
    return print_table(("WORKER", "PID", "STATE", "FACES"), workers)


def doctor(
    json: Json = False, gallery: GalleryPath = None, models: ModelsPath = None, config: Config = None
) -> None:
    """Check the settings, models, libraries, gallery, permissions and cameras, and say how to mend them."""
    from crcstream.config import settings_file
    from crcstream.doctor import Diagnosis, diagnose

    settings = settings_for(config, gallery=gallery, models=models)
    source = Diagnosis(
        "settings", "ok", str(settings_file(config) or "the defaults; `crcstream init` writes a file")
    )
    problems = 0
    for found in itertools.chain([source], diagnose(settings)):
        problems += found.state == "problem"
        if json:
            print_json(found._asdict())
        else:
            print(
                f"{found.state:<8}{found.subject}: {found.detail}"
                + (f"\n        fix: {found.fix}" if found.fix else "")
            )
    if problems:
        raise Exit(1)


def init(
    systemd: Annotated[
        bool, Option("--systemd", help="Install the system service's files; needs sudo.")
    ] = False,
    root: Annotated[
        Path, Option(metavar="DIR", help="With --systemd: write below this folder instead.")
    ] = Path("/"),
    config: Config = None,
) -> None:
    """Write a commented settings file and, on request, the systemd units."""
    from crcstream import install, places

    if systemd and config:
        raise SettingsError(f"the system service always reads {places.SYSTEM_SETTINGS}; leave --config out")
    if not systemd:
        path = config or places.user_settings()
        if not install.write_settings(path):
            raise CrcstreamError(f"{path} exists already, and was left as it is")
        print(f"Wrote {path}. Add your cameras to it, then run `crcstream doctor`.")
        return
    for path in install.install_service(root):
        print(f"Wrote {path}")
    print(f"Add your cameras to {places.SYSTEM_SETTINGS}, then run:")
    print("  sudo systemctl daemon-reload && sudo systemctl enable --now crcstream")


def models(
    download: Annotated[bool, Option("--download", help="Fetch those that are missing.")] = False,
    json: Json = False,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Show the models, their licences, and whether they are here and intact."""
    from crcstream.vision.models import MODELS, obtain, state_of

    folder = settings_for(config, models=models).models
    for model in MODELS if download else ():
        obtain(model, folder)
    rows = [
        (model.title, model.licence, state_of(model, folder), str(folder / model.file)) for model in MODELS
    ]
    if json:
        for row in rows:
            print_json(dict(zip(("model", "licence", "state", "path"), row, strict=True)))
    else:
        print_table(("MODEL", "LICENCE", "STATE", "PATH"), rows)
    if any(row[2] == "damaged" for row in rows):
        raise ModelError("delete the damaged file, and run `crcstream models --download`")
