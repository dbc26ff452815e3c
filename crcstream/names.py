"""The one spelling under which a person's or camera's name is stored and compared."""

import unicodedata

from crcstream.errors import SettingsError

MAX_NAME_LENGTH = 128


def clean_name(text: str) -> str:
    """Compose accents and trim spaces. Any printable text is a name."""
    name = unicodedata.normalize("NFC", text.strip())
    if not name:
        raise SettingsError("a name cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise SettingsError(f"a name can have at most {MAX_NAME_LENGTH} characters; this one has {len(name)}")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise SettingsError(f"the name {name!r} holds a control character or bytes that are not UTF-8")
    return name
