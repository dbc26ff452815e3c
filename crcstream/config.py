"""Gathers settings from flags, the environment and a file, in that order of precedence."""

import difflib
import os
import typing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from crcstream import places
from crcstream.addresses import Source, split_camera_name
from crcstream.errors import SettingsError
from crcstream.names import clean_name
from crcstream.settings import Settings

PREFIX = "CRCSTREAM_"


def load_settings(config: Path | str | None = None, **flags: Any) -> Settings:
    """The settings in force. A flag that is None was not given."""
    path = settings_file(config)
    values: dict[str, Any] = {}
    if path == places.SYSTEM_SETTINGS:
        data = places.SYSTEM_DATA
        values = {"gallery": data / "gallery", "models": data / "models", "keyring": data / "keyring.json"}
        values["runtime"] = places.SYSTEM_RUNTIME
    # Subscribers may not read the service's file, which holds passwords, but its defaults still lead to it.
    if path and (path != places.SYSTEM_SETTINGS or config or os.access(path, os.R_OK)):
        values |= _validate(_read(path), f"{path}: ", path.parent).model_dump(exclude_unset=True)
    return amend(_validate(_merge(values, _environment()), f"{PREFIX}* in the environment: "), **flags)


def amend(settings: Settings, **flags: Any) -> Settings:
    given = {key: value for key, value in flags.items() if value is not None}
    return _validate(_merge(settings.model_dump(exclude_unset=True), given), "")


def settings_file(config: Path | str | None) -> Path | None:
    if named := config or os.environ.get(f"{PREFIX}CONFIG"):
        return Path(named).absolute()
    usual = (places.SYSTEM_SETTINGS, places.user_settings())
    return next((path for path in usual if os.access(path, os.F_OK)), None)


def name_sources(sources: Sequence[str]) -> dict[str, str]:
    """`--source` arguments -> the `cameras` setting. Unnamed ones are called after their file or host."""
    split = [split_camera_name(text) for text in sources]
    given = [clean_name(name) for name, _ in split if name is not None]
    if repeated := {name for name in given if given.count(name) > 1}:
        raise SettingsError(f"two sources are called {repeated.pop()!r}")
    cameras: dict[str, str] = {}
    for name, source in split:
        if name is None:
            stem = name = clean_name(Source.parse(source).default_name[:100])
            number = 1
            while name in given or name in cameras:
                name = f"{stem}-{(number := number + 1)}"
        cameras[name] = source
    return cameras


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as text, so that a camera called `no` or `0123` keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        mapping: dict = {}
        for key_node, value_node in node.value:
            key = self.construct_scalar(key_node)
            if key in mapping:
                raise yaml.MarkedYAMLError(problem=f"{key!r} is set twice", problem_mark=key_node.start_mark)
            blank = value_node.value in ("", "~", "null") and not value_node.style
            mapping[key] = None if blank else self.construct_object(value_node, deep)
        return {key: value for key, value in mapping.items() if value is not None}


def _read(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _TextLoader) or {}
    except OSError as error:
        raise SettingsError(f"cannot read the settings {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "indent with spaces, and put quotes round a value with special characters"
        cause = error.problem if "set twice" in str(error.problem) else f"this is not valid YAML; {hint}"
        raise SettingsError(f"{path}, line {line}: {cause}") from None
    except yaml.YAMLError:
        raise SettingsError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _environment() -> dict[str, Any]:
    """CRCSTREAM_WORKERS=2 sets `workers`, and CRCSTREAM_JOURNAL__DAYS=1 sets `journal.days`."""
    values: dict[str, Any] = {}
    for variable, text in os.environ.items():
        keys = variable.removeprefix(PREFIX).lower().split("__")
        if variable.startswith(PREFIX) and text and keys[0] in Settings.model_fields:
            nested: Any = text
            for key in reversed(keys):
                nested = {key: nested}
            values = _merge(values, nested)
    return values


def _merge(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(lower)
    for key, value in upper.items():
        both = key != "cameras" and isinstance(value, dict) and isinstance(lower.get(key), dict)
        merged[key] = _merge(lower[key], value) if both else value
    return merged


def _validate(values: Any, origin: str, folder: Path = Path()) -> Settings:
    try:
        return Settings.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise SettingsError(origin + "; ".join(map(_explain, error.errors()[:3]))) from None


def _explain(error: Any) -> str:
    key = ".".join(str(part) for part in error["loc"] if part != "[key]")
    if error["type"] == "extra_forbidden":
        known = {name for section in sections() for name in section.model_fields} - {error["loc"][-1]}
        close = difflib.get_close_matches(str(error["loc"][-1]), known, 1)
        return f"{key}: no such setting" + (
            f"; did you mean {close[0]}?" if close else "; see docs/settings.md"
        )
    if error["type"] in ("model_type", "dict_type"):
        return f"{key or 'the file'} should hold `key: value` lines"
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{key}: {message.replace('Field required', 'is missing')}" if key else message


def sections(annotation: Any = Settings) -> Iterator[type[BaseModel]]:
    """Every group of settings within a type, itself first."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        inner = [field.annotation for field in annotation.model_fields.values()]
    else:
        inner = list(typing.get_args(annotation))
    for part in inner:
        yield from sections(part)
