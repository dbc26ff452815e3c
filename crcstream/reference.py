"""Describes the settings from their definitions: as the manual's page, and as a commented file."""

import json
import textwrap
import typing
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from crcstream import places
from crcstream.config import sections
from crcstream.settings import Secret, Settings

_INTRODUCTION = """# Settings

<!-- Generated from crcstream/settings.py by `make docs`. -->

A flag beats the environment, which beats the file. The file is the one given by `--config` or
`CRCSTREAM_CONFIG`; otherwise `/etc/crcstream/config.yaml` if the system service is installed; otherwise
`~/.config/crcstream/config.yaml`. `crcstream init` writes a commented one, and `config/` has examples.

In the environment, `CRCSTREAM_WORKERS=2` sets `workers`, and `CRCSTREAM_JOURNAL__DAYS=1` sets `days` under
`journal`. A relative path in a file counts from that file's folder. Unknown keys are refused. With the system
service's file, the default folders are under `/var/lib/crcstream`, and `runtime` is `/run/crcstream`.
"""
_HEADINGS = {
    "Settings": "Top level",
    "Embedder": "`embedder`",
    "Camera": "`cameras`, under each name",
    "Secret": "Passwords, tokens and secrets",
    "Journal": "`journal`",
    "Mqtt": "`mqtt`",
    "Webhook": "`webhooks`, for each entry",
}
_START = """# crcstream's settings. Each line below shows a default: remove its "# " to change it.
# `crcstream doctor` checks this file, and SIGHUP makes a running daemon read it again.

# cameras:
#   desk: 0                        # a webcam
#   door:
#     source: rtsp://192.0.2.10/stream1
#     username: viewer
#     password: {file: door-password}
"""


def _default(field: FieldInfo) -> str:
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    if isinstance(value, Path):
        runtime = value == places.user_runtime()
        return "$XDG_RUNTIME_DIR/crcstream" if runtime else f"~/.local/share/crcstream/{value.name}"
    if isinstance(value, BaseModel) or value in (None, [], {}):
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _choices(annotation: object) -> list[str]:
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [choice for part in typing.get_args(annotation) for choice in _choices(part)]


def _meaning(field: FieldInfo) -> str:
    text = field.description or next(sections(field.annotation)).__doc__ or ""
    choices = [f"`{choice}`" for choice in _choices(field.annotation)]
    return text if all(choice in text for choice in choices) else f"{text} Choices: {', '.join(choices)}."


def settings_page() -> str:
    lines = [_INTRODUCTION]
    for section in dict.fromkeys(sections()):
        lines += [f"## {_HEADINGS[section.__name__]}\n"] + [f"{section.__doc__}\n"] * bool(section.__doc__)
        lines += ["| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in section.model_fields.items():
            default = "required" if field.is_required() else _default(field) and f"`{_default(field)}`"
            lines.append(f"| `{key}` | {default} | {_meaning(field)} |")
        lines.append("")
    return "\n".join(lines)


def _commented(section: type[BaseModel], indent: str = "") -> Iterator[str]:
    for key, field in section.model_fields.items():
        if key == "cameras":
            continue
        inner = next(sections(field.annotation), None)
        yield from [""] * (not indent)
        yield from textwrap.wrap(
            _meaning(field), 100, initial_indent=f"## {indent}", subsequent_indent=f"## {indent}"
        )
        default = _default(field)
        yield f"# {indent}{key}: {'' if default[:1] in ('~', '$') else default}".rstrip()
        if inner and inner is not Secret:
            listed = typing.get_origin(field.annotation) is list
            yield from ["#   -"] * listed
            yield from _commented(inner, indent + "  " * (1 + listed))


def settings_template() -> str:
    return _START + "\n".join(_commented(Settings)) + "\n"


if __name__ == "__main__":
    print(settings_page(), end="")
