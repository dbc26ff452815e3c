"""Where things are when the user names no place: the system service's folders, or the user's own."""

import warnings
from pathlib import Path

import platformdirs

SYSTEM_SETTINGS = Path("/etc/crcstream/config.yaml")
SYSTEM_DATA = Path("/var/lib/crcstream")
SYSTEM_RUNTIME = Path("/run/crcstream")


def user_settings() -> Path:
    return platformdirs.user_config_path("crcstream") / "config.yaml"


def user_data() -> Path:
    return platformdirs.user_data_path("crcstream")


def user_runtime() -> Path:
    # Cron and containers have no XDG_RUNTIME_DIR, and the private fallback needs no announcement.
    with warnings.catch_warnings(action="ignore"):
        return platformdirs.user_runtime_path("crcstream")
