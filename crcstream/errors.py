"""The failures a user can cause or mend. Each message is one line that names the cause."""


class CrcstreamError(Exception):
    """Base of every expected failure; the command line prints it without a traceback."""

    exit_status = 1


class SettingsError(CrcstreamError, ValueError):
    """A wrong setting, flag or name."""

    exit_status = 2


class InputError(CrcstreamError):
    """A photo, video or camera that cannot be used."""


class ModelError(CrcstreamError):
    """A model file that is missing, damaged or not the one a gallery was made with."""


class GalleryError(CrcstreamError):
    """A gallery that is missing, damaged or cannot take a change."""


class WireError(CrcstreamError):
    """A malformed message, or a daemon that cannot be reached."""
