"""The commands for setting a daemon up and looking after it."""

from typing import Annotated

from typer import Option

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
from crcstream.errors import ModelError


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
