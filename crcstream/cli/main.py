"""The `crcstream` command."""

import atexit
import gc
import io
import logging
import os
import resource
import sys
from typing import Annotated

import typer

from crcstream.cli import calibrate, console, enroll, evaluate, gallery, identify, keys, operate, serve, watch
from crcstream.errors import CrcstreamError

_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"crcstream {version('crcstream')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Tells, live, which enrolled person is in front of a camera, or that it is nobody enrolled."""


for command in (
    serve.demo,
    enroll.enroll,
    identify.identify,
    serve.serve,
    watch.watch,
    watch.history,
    calibrate.calibrate,
    evaluate.evaluate,
    operate.status,
    console.console,
    operate.doctor,
    operate.init,
    operate.models,
    serve.ingest,
    serve.worker,
):
    app.command()(command)
app.add_typer(gallery.app, name="gallery")
app.add_typer(keys.app, name="keys")


def main() -> None:
    # Collecting cycles among the libraries' objects, as they load and at exit, is much of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # The work is spread over cores a photo or a process at a time; libraries' own pools would only contend.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    # A million samples, or a few hundred cameras, need more descriptors than the customary 1,024.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="crcstream")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            sys.stdout.flush()
            os._exit(_INTERRUPTED)  # without waiting for a thread that is halfway through a long video
        raise
    except (CrcstreamError, OSError) as error:
        if logging.getLogger().handlers:
            logging.getLogger("crcstream").error("%s", error)
        else:
            print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, CrcstreamError) else 1)
