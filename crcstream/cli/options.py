"""Options that several commands share, and their two ways of printing."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from crcstream.gallery.gallery import Gallery
    from crcstream.settings import Settings

Config = Annotated[Path | None, Option("--config", metavar="FILE", help="A YAML settings file.")]
GalleryPath = Annotated[
    Path | None, Option("--gallery", metavar="DIR", help="The folder of enrolled people.")
]
ModelsPath = Annotated[Path | None, Option("--models", metavar="DIR", help="The folder of model files.")]
PresetName = Annotated[
    str | None, Option("--preset", metavar="NAME", help="neural (the default) or classic.")
]
FeatureName = Annotated[
    str | None,
    Option("--features", metavar="NAME", help="sface, onnx, lbp, pixels, eigenfaces or fisherfaces."),
]
MethodName = Annotated[
    str | None, Option("--method", metavar="M", help="crc-rls (the default), r-crc or lgsr.")
]
Rate = Annotated[
    float | None,
    Option("--false-name-rate", metavar="SHARE", help="The share of strangers that may be named (0.001)."),
]
Json = Annotated[bool, Option("--json", help="Print JSON lines.")]
Key = Annotated[
    Path | None, Option("--key", metavar="FILE", help="This host's key, from `crcstream keys make`.")
]


def settings_for(config: Path | None, **flags: Any) -> "Settings":
    """The settings in force, with logging set as they ask."""
    from crcstream.config import load_settings
    from crcstream.logs import start_logging

    settings = load_settings(config, **flags)
    start_logging(settings.log_level, settings.log_format)
    return settings


def gallery_for(config: Path | None, gallery: Path | None, **flags: Any) -> "Gallery":
    settings = settings_for(config, gallery=gallery, **flags)

    from crcstream.gallery.gallery import Gallery

    return Gallery(settings)


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain aligned columns, so that no name is ever read as markup or cut short."""
    lines = [list(header), *(["-" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sys.stdout.writelines("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
