"""The commands that run the daemon or a part of it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from crcstream.cli.options import (
    Config,
    FeatureName,
    GalleryPath,
    Json,
    Key,
    MethodName,
    ModelsPath,
    PresetName,
    Rate,
    settings_for,
)
from crcstream.cli.watch import show_event

if TYPE_CHECKING:
    from crcstream.settings import Settings

Sources = Annotated[
    list[str] | None,
    Option(
        "--source",
        metavar="[NAME=]X",
        help="A webcam (0, /dev/video0), an rtsp:// or http:// address, or a file; repeatable.",
    ),
]
Workers = Annotated[int | None, Option(metavar="N", help="Worker processes (1).")]
MinFace = Annotated[int | None, Option(metavar="PIXELS", help="The narrowest face to look for (32).")]
Realtime = Annotated[bool, Option("--realtime", help="Play files at their own pace, as cameras.")]
Console = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Where the console listens (127.0.0.1:8470).")
]
Connect = Annotated[str | None, Option(metavar="ENDPOINT", help="The daemon's --listen endpoint.")]


def _loader(config: Path | None, sources: list[str] | None = None, **flags: Any) -> Callable[[], "Settings"]:
    from crcstream.config import load_settings, name_sources

    return lambda: load_settings(config, cameras=name_sources(sources) if sources else None, **flags)


def serve(
    source: Sources = None,
    workers: Workers = None,
    method: MethodName = None,
    false_name_rate: Rate = None,
    min_face: MinFace = None,
    every_face: Annotated[bool, Option("--every-face", help="Skip no frame and no face.")] = False,
    realtime: Realtime = False,
    publish: Annotated[
        str | None, Option(metavar="ENDPOINT", help="The event feed: ipc://PATH or tcp://HOST:PORT.")
    ] = None,
    events: Annotated[
        str | None, Option(metavar="FILE", help="Also append events as JSON lines; - is standard output.")
    ] = None,
    annotate: Annotated[
        Path | None, Option(metavar="OUT.mp4", help="Also write a file source with boxes and names.")
    ] = None,
    console: Console = None,
    no_console: Annotated[
        bool, Option("--no-console", help="Run without the console and the HTTP API.")
    ] = False,
    listen: Annotated[
        str | None, Option(metavar="ENDPOINT", help="Let ingest and workers on other hosts join.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run ingest and workers on Ray; `local` starts it.")
    ] = None,
    preset: PresetName = None,
    features: FeatureName = None,
    gallery: GalleryPath = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Run the daemon: cameras in, names and rejections out."""
    from crcstream.daemon.serve import Daemon

    load = _loader(
        config,
        source,
        gallery=gallery,
        models=models,
        preset=preset,
        features=features,
        workers=workers,
        method=method,
        false_name_rate=false_name_rate,
        min_face=min_face,
        every_face=every_face or None,
        realtime=realtime or None,
        publish=publish,
        events=events,
        console="off" if no_console else console,
        listen=listen,
        ray=ray,
    )
    if annotate:
        from crcstream.outputs.annotate import Annotation

        annotation = Annotation(load(), annotate)
        Daemon(load, [annotation.hear]).run()
        annotation.write()
    else:
        Daemon(load).run()


def ingest(
    source: Sources = None,
    connect: Connect = None,
    key: Key = None,
    min_face: MinFace = None,
    realtime: Realtime = False,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Read cameras on this host for a daemon on another."""
    from crcstream.daemon.member import run_member

    run_member(
        "ingest",
        _loader(
            config,
            source,
            connect=connect,
            key=key,
            min_face=min_face,
            realtime=realtime or None,
            models=models,
        ),
    )


def worker(
    connect: Connect = None,
    key: Key = None,
    workers: Workers = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Identify faces on this host for a daemon on another."""
    from crcstream.daemon.member import run_member

    run_member("worker", _loader(config, connect=connect, key=key, workers=workers, models=models))


def demo(
    json: Json = False,
    keep_running: Annotated[
        bool, Option("--keep-running", help="Loop the video with the console open.")
    ] = False,
    console: Console = None,
    preset: PresetName = None,
    method: MethodName = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Enrol sample people, play a generated video through the real daemon, and score it."""
    settings = settings_for(config, models=models, preset=preset, method=method, console=console)

    from crcstream.demo.run import run_demo

    score = run_demo(settings, lambda event: show_event(event, json), keep_running)
    if score and not json:
        print(
            f"\nScore: {score.named} of {score.known} enrolled people named, "
            f"{score.rejected} of {score.strangers} strangers rejected, {score.wrong} wrong names."
        )
    if score and (score.wrong or not score.named):
        raise Exit(1)
