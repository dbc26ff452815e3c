"""Reads what a user typed for a camera or a listening address, and keeps passwords out of sight."""

import hashlib
import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from crcstream.errors import SettingsError

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")

# The last @ ends the credentials, so that a pasted password may hold @ : / # and ?.
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?:(?P<login>.*)@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.S)


@dataclass(frozen=True)
class Source:
    """`address` is for FFmpeg alone; `shown` is the only form that may be printed."""

    kind: Literal["file", "webcam", "stream"]
    address: str = field(repr=False)
    shown: str
    fingerprint: str = field(default="", repr=False)
    """The same for the same camera, whatever the login."""

    @classmethod
    def parse(cls, text: str, username: str | None = None, password: str | None = None) -> "Source":
        if text.isdecimal():
            text = f"/dev/video{int(text)}"
        if text.startswith(("/dev/video", "/dev/v4l/")):
            return cls("webcam", text, text, os.path.realpath(text))
        url = _URL.fullmatch(text)
        if not url:
            return cls("file", text, text, os.path.realpath(text))
        scheme = url["scheme"].lower()
        if scheme not in STREAM_SCHEMES:
            raise SettingsError(
                f"{scheme}:// is not a camera address; use one of {', '.join(STREAM_SCHEMES)}"
            )
        if not re.fullmatch(r"(\[[\w:.%]+\]|[\w.-]+)(:\d+)?", url["host"]):
            raise SettingsError(f"this {scheme}:// address has no valid host and port")
        typed_user, _, typed_password = (url["login"] or "").partition(":")
        username = unquote(typed_user) if username is None else username
        password = unquote(typed_password) if password is None else password
        login = f"{quote(username, safe='')}:{quote(password, safe='')}@" if username or password else ""
        # Some cameras take the password in the path or query, so those are never shown either.
        place = url["host"] + url["rest"]
        fingerprint = hashlib.sha256(place.encode(errors="replace")).hexdigest()
        return cls("stream", f"{scheme}://{login}{place}", f"{scheme}://{url['host']}", fingerprint)

    @property
    def default_name(self) -> str:
        if self.kind == "stream":
            return re.sub(r"^\w+://|:\d+$", "", self.shown)
        return Path(self.shown).stem or "camera"


def split_camera_name(text: str) -> tuple[str | None, str]:
    """`NAME=X` -> (NAME, X). A URL or an existing file with = in it stays whole."""
    name, equals, source = text.partition("=")
    if not equals or "://" in name or (not _URL.fullmatch(source) and Path(text).exists()):
        return None, text
    return name, source


def split_host_port(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise SettingsError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:8470")
    return host.strip("[]"), int(port)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in ("localhost", "lo")


def leaves_machine(endpoint: str) -> bool:
    """Whether a ZeroMQ endpoint can be reached from other hosts. Refuses all but ipc and tcp."""
    if endpoint.startswith("ipc://") and not endpoint.startswith("ipc://@") and len(endpoint) > len("ipc://"):
        return False
    if endpoint.startswith("tcp://"):
        return not is_loopback(split_host_port(endpoint.removeprefix("tcp://"))[0])
    raise SettingsError(f"{endpoint!r} is not an endpoint; use ipc:///path/to/socket or tcp://HOST:PORT")
