"""What a child process is told to do. It travels by pipe, so no password is ever on a command line."""

from typing import Protocol

from pydantic import BaseModel

from crcstream.settings import Settings
from crcstream.wire.keys import ClientKey


class Orders(
    BaseModel, frozen=True, arbitrary_types_allowed=True, hide_input_in_errors=True, defer_build=True
):
    role: str
    """The module whose `run(tether)` does the work."""
    name: str
    settings: Settings
    """For an ingest process, `cameras` holds only its own."""
    broker: str = ""
    key: dict[str, str] | None = None
    """A ClientKey's fields, for a broker on another host."""
    runs: dict[str, str] = {}
    """By camera: a token that stays the same across restarts, and changes with the camera's settings."""
    sharers: int = 1
    """The ingest processes that share the machine's cores."""
    essential: bool = True
    """False for a subscriber, without which recognition goes on."""

    @property
    def finite(self) -> bool:
        """Whether it only reads files to their end, so that a crash would recur at the same frame."""
        return bool(self.runs) and not any(map(self.settings.is_live, self.settings.cameras.values()))

    @property
    def client_key(self) -> ClientKey | None:
        return ClientKey(**self.key) if self.key else None  # type: ignore[arg-type]


class Tether(Protocol):
    """A role's tie to whatever keeps it running."""

    orders: Orders

    def pulse(self) -> None:
        """Show that the main loop turns, and bring `orders` up to date. Call it every second or two."""

    def ready(self) -> None:
        """Booted; from here on, silence means a hang."""

    def done(self) -> None:
        """Every source was a file, and the broker has had all of them."""

    def busy(self) -> None:
        """Silence is expected until the next `ready`."""
