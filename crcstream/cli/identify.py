"""`crcstream identify`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from crcstream.cli.options import (
    Config,
    GalleryPath,
    Json,
    MethodName,
    ModelsPath,
    Rate,
    gallery_for,
    print_json,
)
from crcstream.errors import InputError, SettingsError

if TYPE_CHECKING:
    from crcstream.records import Match

log = logging.getLogger(__name__)


def identify(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Photos, or folders of them.")],
    json: Json = False,
    explain: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw how one photo's faces are rebuilt.")
    ] = None,
    method: MethodName = None,
    false_name_rate: Rate = None,
    gallery: GalleryPath = None,
    models: ModelsPath = None,
    config: Config = None,
) -> None:
    """Name the faces in photos."""
    people = gallery_for(config, gallery, models=models, method=method, false_name_rate=false_name_rate)

    from crcstream.files import replacing
    from crcstream.identify import Identifier
    from crcstream.parallel import map_in_order
    from crcstream.progress import progress
    from crcstream.vision.photos import list_files

    files = [file for path in paths for file in list_files(path)]
    if not files:
        raise InputError("no files were found there")
    if explain and len(files) > 1:
        raise SettingsError("--explain takes one photo")
    identifier = Identifier(people)

    def attempt(file: str) -> "list[Match] | InputError":
        try:
            return identifier.identify(file)
        except InputError as error:
            return error

    read = 0
    with progress("Identifying", len(files)) as advance:
        for file, matches in zip(files, map_in_order(attempt, files), strict=True):
            advance(1)
            if isinstance(matches, InputError):
                log.error("%s: %s", file, matches)
            else:
                read += 1
                _show(file, matches, json)
    if not read:
        raise Exit(1)
    if explain:
        picture = identifier.explain(*(shot for _, shot in identifier.examine(files[0])))
        try:
            with replacing(explain) as stream:
                stream.write(picture)
        except OSError as error:
            raise InputError(f"cannot write {explain}: {error.strerror}") from None


def _show(file: str, matches: "list[Match]", json: bool) -> None:
    if json:
        from msgspec.structs import asdict

        return print_json({"path": file, "faces": [asdict(match) for match in matches]})
    for match in matches:
        x, y, width, height = match.box
        who = match.identity or f"({match.reason})"
        print(f"{file}: {who}  score {match.score:.2f}  at {x},{y} {width}x{height}")
    return None if matches else print(f"{file}: no face found")
