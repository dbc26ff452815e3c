"""The bearer token that opens the console and the API."""

import re
import secrets

from crcstream.errors import GalleryError, SettingsError
from crcstream.files import locked, private_folder, replacing
from crcstream.settings import Settings


def token_of(settings: Settings) -> str:
    """The one in the settings, or else the gallery's own, which is made on first use."""
    token = (settings.token.reveal() if settings.token else _generated(settings)).strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise SettingsError("token: use only ASCII letters, digits and punctuation, as HTTP headers require")
    return token


def _generated(settings: Settings) -> str:
    path = settings.gallery / "console" / "token"
    try:
        with locked(private_folder(path.parent)):
            if not path.exists() or not path.stat().st_size:
                with replacing(path) as stream:
                    stream.write(f"{secrets.token_urlsafe(32)}\n".encode())
            return path.read_text(errors="replace")
    except OSError as error:
        raise GalleryError(f"cannot use the console's token {path}: {error.strerror}") from None
