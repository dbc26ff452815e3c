"""The state of the home as retained MQTT messages, with Home Assistant's discovery of it. No I/O."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from importlib.metadata import version

import msgspec

from crcstream.records import Event
from crcstream.settings import Mqtt


def slug(text: str) -> str:
    """A topic level and an entity id for any text: itself if it is plain, or else tagged by its hash."""
    if re.fullmatch(r"[a-z0-9_]+", text):
        return text
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    plain = re.sub(r"[^a-z0-9]+", "_", letters).strip("_")[:40] or "x"
    return f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


class Home:
    """Knows people by id alone: it hears sealed events, and is lent the names for its messages."""

    def __init__(self, settings: Mqtt) -> None:
        self._settings, self._base = settings, settings.topic.rstrip("/")
        self._node, self._version = slug(self._base), version("crcstream")
        self.status_topic = f"{self._base}/status"
        self.cameras: dict[str, str] = {}
        """Each one's state."""
        self._last: dict[str, Event] = {}
        self._tracks: dict[tuple[str, int | None], str] = {}

    @property
    def filters(self) -> list[str]:
        """Subscriptions that match every topic that this daemon may have retained, and no other's."""
        base, prefix = self._base, self._settings.discovery_prefix.rstrip("/")
        states = [f"{base}/camera/+/state", f"{base}/camera/+/last_person", f"{base}/person/+/presence"]
        return [*states, f"{prefix}/+/{self._node}/+/config"]

    def event_topic(self, event: Event) -> str:
        return f"{self._base}/event/{event.type}/{slug(event.camera or '')}"

    def hear(self, event: Event) -> None:
        if not (camera := event.camera):
            return
        if event.type == "camera" and event.reason == "removed":
            self.forget(camera)
        elif event.type == "camera":
            self.cameras[camera] = event.state or "offline"
        elif event.type == "identified" and event.identity:
            self._tracks[camera, event.track] = event.identity
            self.remember(event)
        else:
            self._tracks.pop((camera, event.track), None)

    def remember(self, identified: Event) -> None:
        self._last[identified.camera or ""] = identified

    def forget(self, camera: str) -> None:
        self.cameras.pop(camera, None)
        self._last.pop(camera, None)

    def presence_topics(self) -> set[str]:
        """Of those who are in front of a camera."""
        return set(map(self._presence_topic, self._tracks.values()))

    def of_cameras(self, names: Mapping[str, str]) -> dict[str, bytes]:
        """Retained messages by topic, each entity's discovery before its state."""
        messages: dict[str, bytes] = {}
        for camera, state in self.cameras.items():
            key, last = slug(camera), self._last.get(camera)
            topic = f"{self._base}/camera/{key}"
            messages |= self._entity(
                "sensor",
                f"last_person_{key}",
                name=f"{camera} last person",
                icon="mdi:face-recognition",
                state_topic=f"{topic}/last_person",
                value_template="{{ value_json.name }}",
                json_attributes_topic=f"{topic}/last_person",
            )
            messages |= self._entity(
                "binary_sensor",
                f"camera_{key}",
                name=f"{camera} camera",
                device_class="connectivity",
                entity_category="diagnostic",
                state_topic=f"{topic}/state",
                value_template="{{ 'ON' if value == 'online' else 'OFF' }}",
            )
            seen: dict[str, object] = dict.fromkeys(("name", "time", "score"))
            if last and last.identity and last.identity in names:
                seen = {"name": names[last.identity], "time": last.time, "score": last.score}
            messages |= {f"{topic}/last_person": msgspec.json.encode(seen), f"{topic}/state": state.encode()}
        return messages

    def of_people(self, names: Mapping[str, str]) -> dict[str, bytes]:
        """Likewise, as they are while nobody is present."""
        messages: dict[str, bytes] = {}
        for person, name in names.items():
            key, topic = f"person_{slug(person)}", self._presence_topic(person)
            messages |= self._entity(
                "binary_sensor", key, name=name, device_class="occupancy", state_topic=topic
            )
            messages[topic] = b"OFF"
        return messages

    def _presence_topic(self, person: str) -> str:
        return f"{self._base}/person/{slug(person)}/presence"

    def _entity(self, component: str, key: str, **options: str) -> dict[str, bytes]:
        if not self._settings.discovery:
            return {}
        config = options | {
            "unique_id": f"{self._node}_{key}",
            "availability_topic": self.status_topic,
            "device": {"identifiers": [self._node], "name": self._base, "model": "crcstream"},
            "origin": {"name": "crcstream", "sw_version": self._version},
        }
        prefix = self._settings.discovery_prefix.rstrip("/")
        return {f"{prefix}/{component}/{self._node}/{key}/config": msgspec.json.encode(config)}
