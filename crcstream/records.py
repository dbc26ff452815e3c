"""The plain values that pass between the parts and out to users."""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

from crcstream.errors import SettingsError

Box = tuple[int, int, int, int]
"""x, y, width, height in pixels."""

Method = Literal["crc-rls", "r-crc", "lgsr"]
Preset = Literal["neural", "classic"]
FeatureKind = Literal["sface", "onnx", "lbp", "pixels", "eigenfaces", "fisherfaces"]
Reason = Literal["unknown", "ambiguous", "low_quality", "empty_gallery"]
EventType = Literal["identified", "rejected", "left", "camera", "heartbeat"]

EVENT_VERSION = 1
EVENT_TYPES = get_args(EventType)


def check_event_types(types: Iterable[str]) -> None:
    if unknown := set(types) - set(EVENT_TYPES):
        raise SettingsError(f"{unknown.pop()!r} is not an event type; use {', '.join(EVENT_TYPES)}")


class Recipe(msgspec.Struct, frozen=True):
    """How a gallery's faces are found and described. Features from different recipes never meet.

    The hashes are those of the model files, and empty where the recipe uses none.
    """

    preset: Preset
    features: FeatureKind
    detector_sha256: str = ""
    embedder_sha256: str = ""


class Match(msgspec.Struct, frozen=True):
    """One face in a photo: a name, or the reason there is none."""

    box: Box
    identity: str | None
    score: float
    reason: Reason | None


class Finding(msgspec.Struct, frozen=True, array_like=True):
    """What the gallery says about one feature vector, before any decision.

    `person` is the id of the closest person, or None in an empty gallery. `risk` is the chance that a
    stranger would match anyone in this gallery as well. `ambiguous` means a second person fits as well.
    """

    person: str | None = None
    score: float = 0.0
    risk: float = 1.0
    ambiguous: bool = False

    def refusal(self, false_name_rate: float) -> Reason | None:
        """Why this finding gives no name at the stated rate, or None if it gives one."""
        if self.person is None:
            return "empty_gallery"
        if not self.risk <= false_name_rate:
            return "unknown"
        return "ambiguous" if self.ambiguous else None


class Event(msgspec.Struct, frozen=True, kw_only=True):
    """One message of the event feed; docs/events.md describes the fields."""

    v: int = EVENT_VERSION
    seq: int = 0
    type: str
    time: str = ""
    camera: str | None = None
    track: int | None = None
    frame: int | None = None
    box: Box | None = None
    identity: str | None = None
    score: float | None = None
    reason: str | None = None
    method: str | None = None
    latency_ms: float | None = None
    state: str | None = None
    detail: str | None = None
    replay: str | None = None
    replay_port: int | None = None

    def topic(self) -> bytes:
        # Escaping the separator keeps the camera "door" from matching a subscription to "door/back".
        camera = (self.camera or "").replace("%", "%25").replace("/", "%2F")
        return f"{self.type}/{camera}/".encode()

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)
