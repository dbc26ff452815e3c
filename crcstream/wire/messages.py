"""What ingest, the broker and the workers say to each other: one MessagePack map per ZeroMQ message.

Unknown fields are ignored, so fields may be added; any other change raises PROTOCOL. No message carries a
clock reading, only durations, so hosts' clocks need not agree.
"""

from typing import Annotated, Literal

import msgspec

from crcstream.errors import WireError
from crcstream.manifest import Digest, Manifest
from crcstream.names import MAX_NAME_LENGTH
from crcstream.records import Box, Finding, Method, Recipe

PROTOCOL = 1
CROP_BYTES = 112 * 112 * 3
MAX_TO_BROKER = 16 << 20
MAX_FROM_BROKER = 512 << 20
WINDOW = 64
"""Messages that one camera may have with the broker at a time."""

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Text = Annotated[str, msgspec.Meta(max_length=2000)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e10)]
Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]
Crop = Annotated[bytes, msgspec.Meta(min_length=CROP_BYTES, max_length=CROP_BYTES)]


class Message(msgspec.Struct, tag=True):
    pass


class Hello(Message):
    """A second hello under the same name replaces the first."""

    protocol: int
    role: Literal["ingest", "worker"]
    name: Name
    pid: int = 0


class Welcome(Message):
    recipe: Recipe


class Refusal(Message):
    reason: Text


class Reset(Message):
    """The broker doesn't know this peer, or no longer: start again with a hello."""


class CameraReport(msgspec.Struct):
    frames: Count = 0
    dropped_frames: Count = 0
    dropped_faces: Count = 0
    damaged_packets: Count = 0
    fps: float = 0.0
    delay_ms: float = 0.0
    width: int = 0
    height: int = 0


class Alive(Message):
    cameras: dict[Name, CameraReport] = {}


class Opened(Message):
    """Claims a camera. A file opened again with the same `run` is being read anew after a crash."""

    camera: Name
    run: Text
    live: bool
    shown: Text
    fingerprint: Text


class Numbered(Message):
    """`index` counts a camera's messages from 0, so that the broker can pass over those it has had."""

    camera: Name
    index: Count


class State(Numbered):
    state: Literal["online", "offline", "ended"]
    reason: Text | None = None
    detail: Text | None = None
    final: bool = False


class Departure(Numbered):
    track: Count
    frame: Count
    time: Seconds
    box: Box
    age: Seconds
    """Since the frame that settled this was decoded."""


class Sighting(Numbered):
    track: Count
    frame: Count
    time: Seconds
    box: Box
    age: Seconds
    weight: Annotated[float, msgspec.Meta(ge=0, le=1)]
    crop: Crop | None
    """BGR; None for a view too poor to describe."""


class Credit(Message):
    camera: Name
    count: int
    finished: bool = False
    """The camera's last message has been dealt with."""


class WantStill(Message):
    request: int
    camera: Name
    width: int


class Still(Message):
    request: int
    jpeg: bytes
    """Empty if the camera has no picture."""
    frame: int = 0
    width: int = 0
    height: int = 0
    tracks: dict[int, Box] = {}


class Generation(Message):
    """The gallery to use from now on; `serial` is the broker's own count of these."""

    serial: int
    manifest: Manifest
    method: Method


class Loaded(Message):
    serial: int
    error: Text | None = None


class Fetch(Message):
    digest: Digest


class Blob(Message):
    digest: Digest
    data: bytes
    """Empty if the object is no longer part of the gallery."""


class Job(Message):
    id: int
    crop: Crop
    weight: float
    totals: list[bytes]
    """float32 sums of the track so far, each to be matched with this crop added."""


class Result(msgspec.Struct, array_like=True):
    job: int
    features: bytes
    alone: Finding
    joined: list[Finding]


class Results(Message):
    serial: int
    results: list[Result]


ToBroker = Hello | Alive | Opened | State | Departure | Sighting | Still | Loaded | Fetch | Results
FromBroker = Welcome | Refusal | Reset | Credit | WantStill | Generation | Blob | Job

encode = msgspec.msgpack.encode
_TO_BROKER = msgspec.msgpack.Decoder(ToBroker)
_FROM_BROKER = msgspec.msgpack.Decoder(FromBroker)


def _decode(decoder: msgspec.msgpack.Decoder, data: bytes | memoryview) -> Message:
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError, OverflowError) as error:
        raise WireError(f"malformed message: {error}") from None


def decode_to_broker(data: bytes | memoryview) -> Message:
    return _decode(_TO_BROKER, data)


def decode_from_broker(data: bytes | memoryview) -> Message:
    return _decode(_FROM_BROKER, data)
