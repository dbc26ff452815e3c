"""Log lines on standard error: bare for a command, timed for a daemon, or as journald or JSON want them."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

_PRIORITIES = {"DEBUG": 7, "INFO": 6, "WARNING": 4, "ERROR": 3, "CRITICAL": 2}


class _Formatter(logging.Formatter):
    def __init__(self, style: str, role: str | None) -> None:
        super().__init__()
        self._kind, self._role = style, role

    def format(self, record: logging.LogRecord) -> str:
        message, level = super().format(record), record.levelname.lower()
        moment = datetime.fromtimestamp(record.created, UTC)
        if self._kind == "json":
            time = moment.isoformat(timespec="milliseconds")
            return json.dumps({"time": time, "level": level, "role": self._role, "message": message})
        if self._kind == "journald":
            return f"<{_PRIORITIES[record.levelname]}>{self._role}: {message}"
        message = message if record.levelno < logging.WARNING else f"{level}: {message}"
        return f"{moment.astimezone():%F %T} {self._role}: {message}" if self._role else message


def start_logging(level: str = "info", style: str = "text", role: str | None = None) -> None:
    """`role` names one of the daemon's processes; a one-off command has none."""
    if role and style == "text":
        stream = os.fstat(2)
        if os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
            style = "journald"
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(style, role))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("crcstream").setLevel(level.upper())
