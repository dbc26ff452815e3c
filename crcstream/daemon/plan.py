"""Which processes the settings call for, and which cameras each carries."""

import secrets
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from crcstream.daemon.orders import Orders
from crcstream.settings import Camera, Settings
from crcstream.wire.keys import ClientKey

INGEST, WORKER = "crcstream.daemon.ingest", "crcstream.daemon.worker"
CLIENTS = {
    "console": "crcstream.console.server",
    "mqtt": "crcstream.outputs.mqtt",
    "webhooks": "crcstream.outputs.webhooks",
}


class Planner:
    """Remembers its last plan, so that a reload moves no camera and restarts only those that changed."""

    def __init__(self, broker: str, keys: Sequence[ClientKey] = (), prefix: str = "") -> None:
        """`keys`, one for each role, are for a broker on another host."""
        self._broker, self._prefix = broker, prefix
        self._keys = {f"crcstream.daemon.{key.role}": asdict(key) for key in keys}
        self._homes: dict[str, int] = {}
        self._places: dict[str, str | None] = {}
        self._runs: dict[str, tuple[object, str]] = {}

    def workers(self, settings: Settings) -> list[Orders]:
        return [self._orders(WORKER, f"worker-{i + 1}", settings, {}) for i in range(settings.workers)]

    def ingests(self, settings: Settings) -> list[Orders]:
        places = {name: camera.place if settings.ray else None for name, camera in settings.cameras.items()}
        staying = {name for name, _ in places.items() & self._places.items()}
        self._homes, self._places = {name: self._homes[name] for name in staying}, places
        groups: dict[int, dict[str, Camera]] = {}
        for name, camera in settings.cameras.items():
            if name not in self._homes:
                self._homes[name] = self._home_for(name, settings.cameras_per_process)
            groups.setdefault(self._homes[name], {})[name] = camera
            # The located source holds the password, so a changed password file counts as a change.
            state = (
                camera,
                camera.locate(),
                settings.min_face,
                settings.every_face,
                settings.realtime,
                settings.loop,
            )
            if self._runs.get(name, (None,))[0] != state:
                self._runs[name] = state, secrets.token_hex(8)
        self._runs = {name: run for name, run in self._runs.items() if name in settings.cameras}
        return [
            self._orders(
                INGEST,
                f"ingest-{home + 1}",
                settings,
                {name: camera.revealed() for name, camera in cameras.items()},
                runs={name: self._runs[name][1] for name in cameras},
                sharers=1 if settings.ray else len(groups),
            )
            for home, cameras in groups.items()
        ]

    def clients(self, settings: Settings) -> list[Orders]:
        """The subscribers that ship with the daemon. Recognition goes on without them."""
        plain = settings.model_copy(update={"cameras": {}})
        wanted = {"console": settings.console, "mqtt": settings.mqtt, "webhooks": settings.webhooks}
        return [
            Orders(role=CLIENTS[name], name=name, settings=plain, essential=False)
            for name in wanted
            if wanted[name]
        ]

    def _home_for(self, camera: str, limit: int) -> int:
        """The first process with room whose cameras must run where this one must."""
        for home in range(len(self._homes) + 1):
            company = [self._places[name] for name, other in self._homes.items() if other == home]
            if len(company) < limit and set(company) <= {self._places[camera]}:
                break
        return home

    def _orders(
        self, role: str, name: str, settings: Settings, cameras: dict[str, Camera], **more: Any
    ) -> Orders:
        """A role is told no secret but its own cameras' passwords."""
        own = settings.model_copy(update={"cameras": cameras, "token": None, "mqtt": None, "webhooks": []})
        key = self._keys.get(role)
        return Orders(role=role, name=self._prefix + name, settings=own, broker=self._broker, key=key, **more)
