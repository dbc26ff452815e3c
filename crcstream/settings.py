"""Every setting, with its default, its limits and the text that documents it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crcstream import places
from crcstream.addresses import Source, leaves_machine, split_host_port
from crcstream.errors import SettingsError
from crcstream.names import clean_name
from crcstream.records import EventType, FeatureKind, Method, Preset


def _anchored(path: Path, info: ValidationInfo) -> Path:
    """A relative path counts from the settings file that holds it, or else from the working folder."""
    return Path((info.context or {}).get("folder", "."), path.expanduser()).absolute()


def _checked_by(check: Callable[[Any], object]) -> AfterValidator:
    return AfterValidator(lambda value: (check(value), value)[1])


def _console_address(text: str | None) -> str | None:
    if text is None or text.lower() in ("off", "false", "no"):
        return None
    split_host_port(text)
    return text


Location = Annotated[Path, AfterValidator(_anchored)]
Name = Annotated[str, AfterValidator(clean_name)]
Endpoint = Annotated[str, _checked_by(leaves_machine)]
Fraction = Annotated[float, Field(ge=0, le=1)]
FaceWidth = Annotated[int, Field(ge=12, le=1000)]
Zone = tuple[Fraction, Fraction, Fraction, Fraction]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


class Secret(Section):
    """A password given by where it is kept. Wherever this is allowed, plain text is too."""

    file: Location | None = None
    """A file whose first line is the password."""
    env: str | None = None
    """An environment variable."""
    credential: str | None = None
    """The name of a systemd credential (`LoadCredential=`)."""
    text: str | None = Field(default=None, repr=False)
    """The password itself."""

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if [self.file, self.env, self.credential, self.text].count(None) != 3:
            raise SettingsError("give exactly one of file, env, credential and text")
        return self

    def reveal(self) -> str:
        if self.text is not None:
            return self.text
        try:
            if self.env:
                return os.environ[self.env]
            path = self.file or Path(os.environ["CREDENTIALS_DIRECTORY"], self.credential or "")
            return path.read_text("utf-8-sig").partition("\n")[0]
        except KeyError as error:
            raise SettingsError(
                f"a password needs the environment variable {error}, which is not set"
            ) from None
        except (OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise SettingsError(f"cannot read a password from {path}: {cause}") from None


class Camera(Section):
    """One video source. A bare string stands for its `source`."""

    source: str = Field(repr=False, min_length=1)
    """A webcam (`0`, `/dev/video0`), an `rtsp://`, `rtsps://`, `http://` or `https://` address, or a file."""
    username: str | None = None
    """Replaces the one in the address."""
    password: Secret | None = None
    """Replaces the one in the address, and needs no escaping."""
    min_face: FaceWidth | None = None
    """Replaces the general `min_face` for this camera."""
    zones: list[Annotated[Zone, _checked_by(lambda zone: _check_zone(zone))]] = []
    """Look only for faces centred in these `[x, y, width, height]` rectangles, in fractions of the frame."""
    size: str = Field(default="1280x720", pattern=r"^\d+x\d+$")
    """The resolution to ask a webcam for; it gives the nearest it has."""
    format: str | None = None
    """The pixel format to ask a webcam for, such as `yuyv422`; by default `mjpeg` if it has that."""
    node: str | None = None
    """With `ray`: the IP address of the node that reads it. Webcams and files default to the daemon's."""

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str) else value

    @field_validator("source")
    @classmethod
    def _anchored_file(cls, text: str, info: ValidationInfo) -> str:
        return str(_anchored(Path(text), info)) if Source.parse(text).kind == "file" else text

    @property
    def place(self) -> str | None:
        """The address of the host that has to read it, "" for the daemon's own, or None for any."""
        return self.node or (None if Source.parse(self.source).kind == "stream" else "")

    def revealed(self) -> Self:
        """With the password itself, for a process that may not be able to reach where it is kept."""
        return self.model_copy(update={"password": self.password and Secret(text=self.password.reveal())})

    def locate(self) -> Source:
        return Source.parse(self.source, self.username, self.password.reveal() if self.password else None)


def _check_zone(zone: Zone) -> None:
    x, y, width, height = zone
    if not (width and height) or max(x + width, y + height) > 1.001:
        raise SettingsError("a zone is [x, y, width, height], has an area and lies within the frame")


class Embedder(Section):
    """An ONNX embedder of your own, in place of SFace. It gets the aligned face as (pixel - mean) / std."""

    path: Location | None = None
    """The `.onnx` file, with one input shaped (1, 3, height, width)."""
    mean: float = 127.5
    """Subtracted from each pixel (0-255)."""
    std: float = Field(default=127.5, gt=0)
    """Divides each pixel after that."""
    rgb: bool = True
    """False if the model takes blue first."""


class Journal(Section):
    """The record of events behind `history` and replay."""

    days: float = Field(default=7, ge=0)
    """How long events are kept; 0 turns the journal off."""
    max_events: int = Field(default=1_000_000, ge=1)
    """The most events kept, whatever their age."""


class Mqtt(Section):
    """Publishes events, and Home Assistant discovery, to an MQTT broker."""

    host: str
    """The broker's name or address."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """1883 by default, or 8883 with TLS."""
    username: str | None = None
    """For brokers that want a login."""
    password: Secret | None = None
    """Goes with `username`."""
    tls: bool = False
    """Encrypt, and check the broker's certificate."""
    ca_file: Location | None = None
    """Trust this certificate authority instead of the system's. Implies `tls`."""
    topic: str = Field(default="crcstream", pattern=r"^[^+#$/\x00][^+#\x00]*$")
    """The prefix of every topic. Give each daemon on one broker its own."""
    discovery: bool = True
    """Announce entities to Home Assistant."""
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[^+#\x00]+$")
    """Where Home Assistant listens for them."""


class Webhook(Section):
    """POSTs each event, as JSON, to an address."""

    url: str = Field(pattern=r"^https?://", repr=False)
    """An `http://` or `https://` address."""
    types: list[EventType] = ["identified", "rejected", "left"]
    """The event types to send."""
    secret: Secret | None = None
    """Signs each request with HMAC-SHA256."""
    timeout: float = Field(default=5, gt=0, le=60)
    """Seconds allowed for one attempt."""
    retries: int = Field(default=8, ge=0, le=100)
    """Further attempts at an event, with growing pauses, before it is given up."""


class Settings(Section):
    gallery: Location = Field(default_factory=lambda: places.user_data() / "gallery")
    """The folder of enrolled people."""
    models: Location = Field(default_factory=lambda: places.user_data() / "models")
    """The folder that holds the model files, or that they are downloaded to."""
    preset: Preset | None = None
    """For a new or rebuilt gallery: `neural` (the default), or `classic`, which needs no model."""
    features: FeatureKind | None = None
    """For a new or rebuilt gallery: by default `sface` with the neural preset and `lbp` with the classic."""
    embedder: Embedder = Field(default_factory=Embedder)
    method: Method = "crc-rls"
    """The classifier."""
    false_name_rate: float = Field(default=0.001, gt=0, le=0.1)
    """The share of strangers' visits that may get someone's name; 0.001 is one in a thousand."""
    cameras: dict[Name, Camera] = {}
    """The sources, by name."""
    min_face: FaceWidth = 32
    """The narrowest face to look for in video, in pixels. Doubling it quarters the cost of detection."""
    every_face: bool = False
    """Search every frame in full and identify every face in it, at several times the cost."""
    realtime: bool = False
    """Play files at their own pace, as cameras."""
    loop: bool = False
    """Play files at their own pace, over and over."""
    workers: int = Field(default=1, ge=0, le=256)
    """Worker processes on this machine."""
    cameras_per_process: int = Field(default=8, ge=1)
    """Cameras that share an ingest process. 1 isolates each, for more memory."""
    runtime: Location = Field(default_factory=places.user_runtime)
    """The folder for the daemon's sockets."""
    publish: Endpoint | None = None
    """The ZeroMQ endpoint of the event feed; `events.sock` in the runtime folder by default."""
    events: Literal["-"] | Location | None = Field(default=None, union_mode="left_to_right")
    """A file that the events are appended to as JSON lines; `-` is standard output."""
    replay: Endpoint | None = None
    """Replay and presence for subscribers over tcp: the address of `publish`, with another port."""
    listen: Endpoint | None = None
    """A tcp endpoint at which ingest and workers on other hosts may join. Always encrypted."""
    keyring: Location = Field(default_factory=lambda: places.user_data() / "keyring.json")
    """The daemon's own key and the list of allowed clients, kept by `crcstream keys`."""
    connect: Endpoint | None = None
    """For `crcstream ingest` and `crcstream worker`: the `listen` endpoint of the daemon to join."""
    key: Location | None = None
    """The key file with which this host joins, or subscribes to, a daemon on another."""
    journal: Journal = Field(default_factory=Journal)
    console: Annotated[str | None, AfterValidator(_console_address)] = "127.0.0.1:8470"
    """`HOST:PORT` of the console, the HTTP API and the metrics, or `off`."""
    console_certificate: Location | None = None
    """A PEM certificate chain, which turns TLS on."""
    console_key: Location | None = None
    """The certificate's private key, unless it is in the same file."""
    console_behind_proxy: bool = False
    """States that a proxy provides TLS, so the console may listen beyond loopback without its own."""
    console_hosts: list[str] = []
    """Host names, besides the listening address, under which browsers may reach the console."""
    token: Secret | None = None
    """The API's bearer token, in place of the generated one."""
    mqtt: Mqtt | None = None
    webhooks: list[Webhook] = []
    """Each gets the events independently of the others."""
    ray: str | None = None
    """The address of a Ray cluster to run ingest and workers on, or `local`."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important messages shown."""
    log_format: Literal["text", "json"] = "text"
    """Text carries priorities instead of times when it goes to journald."""

    def is_live(self, camera: Camera) -> bool:
        return Source.parse(camera.source).kind != "file" or self.realtime or self.loop

    @property
    def console_url(self) -> str | None:
        return self.console and f"http{'s' if self.console_certificate else ''}://{self.console}"

    @property
    def feed(self) -> str:
        return self.publish or f"ipc://{self.runtime / 'events.sock'}"
