"""One attempt at a connection to an MQTT broker, and its life.

paho would reconnect by itself, but then sends again what it had in flight, erased names included.
"""

import ssl
import threading
from collections import deque
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from crcstream.errors import SettingsError
from crcstream.settings import Mqtt

KEEPALIVE_S = 15


class Login:
    """What every connection needs, checked once at the start."""

    def __init__(self, settings: Mqtt, client_id: str) -> None:
        if settings.password and not settings.username:
            raise SettingsError("mqtt.password needs mqtt.username")
        if not settings.host or any(character in settings.host for character in "/@ "):
            raise SettingsError("mqtt.host is a bare name or address, such as 192.168.1.10")
        self.client_id, self.username = client_id, settings.username
        self.password = settings.password.reveal() if settings.password else None
        try:
            encrypted = settings.tls or settings.ca_file
            self.tls = ssl.create_default_context(cafile=settings.ca_file) if encrypted else None
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise SettingsError(f"cannot use mqtt.ca_file: {cause}") from None
        self.host, self.port = settings.host, settings.port or (8883 if self.tls else 1883)


class Connection:
    def __init__(self, login: Login, status_topic: str, filters: list[str]) -> None:
        self.up = False
        self.fault: str | None = None
        """Why it is over."""
        self.found: deque[str] = deque(maxlen=100_000)
        """The topics, among `filters`, on which the broker already retained something."""
        self._status_topic, self._filters = status_topic, filters
        client = self._client = paho.Client(
            CallbackAPIVersion.VERSION2, login.client_id, reconnect_on_failure=False
        )
        client.will_set(status_topic, "offline", qos=1, retain=True)
        if login.username:
            client.username_pw_set(login.username, login.password)
        if login.tls:
            client.tls_set_context(login.tls)
        client.on_connect, client.on_disconnect, client.on_message = self._greeted, self._ended, self._heard
        threading.Thread(target=self._open, args=(login,), daemon=True).start()

    def publish(self, topic: str, payload: bytes, retain: bool) -> paho.MQTTMessageInfo:
        return self._client.publish(topic, payload, qos=1, retain=retain)

    def close(self, patience_s: float) -> None:
        """If the broker does not confirm `offline` in time, the last will says it instead."""
        if self.up:
            farewell = self.publish(self._status_topic, b"offline", retain=True)
            if farewell.rc == paho.MQTT_ERR_SUCCESS:
                farewell.wait_for_publish(patience_s)
            if confirmed(farewell):
                self._client.disconnect()
                self._client.loop_stop()

    def _open(self, login: Login) -> None:
        try:
            self._client.connect(login.host, login.port, KEEPALIVE_S)
            self._client.loop_start()
        except ssl.SSLCertVerificationError as error:
            self.fault = f"its certificate is not trusted ({error.verify_message})"
        except (OSError, ValueError) as error:
            self.fault = getattr(error, "strerror", None) or str(error)

    def _greeted(self, client: paho.Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self.fault = f"it refused the login ({reason})"
        else:
            client.subscribe([(pattern, 0) for pattern in self._filters])
            self.up = True

    def _ended(self, *_: Any) -> None:
        self.up, self.fault = False, self.fault or "it closed the connection"

    def _heard(self, _: paho.Client, __: Any, message: paho.MQTTMessage) -> None:
        if message.retain:
            self.found.append(message.topic)


def confirmed(receipt: paho.MQTTMessageInfo) -> bool:
    return receipt.rc == paho.MQTT_ERR_SUCCESS and receipt.is_published()
