"""Writes a first settings file and, on request, the files of the system service."""

import subprocess
import sys
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from crcstream import places
from crcstream.errors import CrcstreamError
from crcstream.reference import settings_template

UNITS = Path("/etc/systemd/system")
SYSUSERS = Path("/etc/sysusers.d")

_PLACEHOLDER = "/usr/local/bin/crcstream"
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def write_settings(path: Path, mode: int = 0o600) -> bool:
    """False if there is a file already, which is left as it is."""
    if path.exists():
        return False
    _write(path, settings_template(), mode)
    return True


def service_files() -> Iterator[tuple[Path, str]]:
    """Each file's place and content, with the command made that of this installation."""
    python = sys.executable.replace("%", "%%")
    for file in sorted((resources.files("crcstream") / "systemd").iterdir(), key=str):
        text = file.read_text().replace(_PLACEHOLDER, f'"{python}" -P -m crcstream')
        # The service sees no home folder, so an installation in one is lent to it, read-only.
        homes = {Path(place).resolve() for place in (sys.prefix, sys.base_prefix, Path(__file__).parent)}
        lent = " ".join(
            f'"{home}"'.replace("%", "%%") for home in sorted(homes) if any(map(home.is_relative_to, _HIDDEN))
        )
        if lent:
            text = text.replace("ProtectHome=yes", f"ProtectHome=tmpfs\nBindReadOnlyPaths={lent}")
        yield (SYSUSERS if file.name.endswith(".conf") else UNITS) / file.name, text


def install_service(root: Path) -> Iterator[Path]:
    """Write the units, the sysusers entry and the service's settings under `root`, yielding each path."""
    for place, text in service_files():
        _write(path := root / place.relative_to("/"), text, 0o644)
        yield path
    if write_settings(path := root / places.SYSTEM_SETTINGS.relative_to("/"), 0o640):
        yield path
    _create_user(root.absolute())


def _create_user(root: Path) -> None:
    """The settings hold passwords, so only root and the service may read them."""
    # Made now, so that people enrolled with sudo before the first start belong to the service.
    rules = (
        f"z {places.SYSTEM_SETTINGS} 0640 root crcstream\n"
        f"d {places.SYSTEM_DATA} 0700 crcstream crcstream-events\n"
    )
    try:
        subprocess.run(
            ["systemd-sysusers", f"--root={root}", "crcstream.conf"], check=True, capture_output=True
        )
        subprocess.run(
            ["systemd-tmpfiles", f"--root={root}", "--create", "-"],
            input=rules.encode(),
            check=True,
            capture_output=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        cause = error.stderr.decode().strip() if isinstance(error, subprocess.CalledProcessError) else error
        raise CrcstreamError(f"cannot create the service's user and folder: {cause}") from None


def _write(path: Path, text: str, mode: int) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode)
        path.write_text(text)
    except OSError as error:
        hint = ": use sudo" if isinstance(error, PermissionError) else ""
        raise CrcstreamError(f"cannot write {path} ({error.strerror}){hint}") from None
