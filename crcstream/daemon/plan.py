"""Which processes the settings call for, and which cameras each carries."""

import secrets

from crcstream.daemon.orders import Orders
from crcstream.settings import Camera, Settings

INGEST, WORKER = "crcstream.daemon.ingest", "crcstream.daemon.worker"
_NO_SECRETS: dict[str, object] = {"token": None, "mqtt": None, "webhooks": []}
CLIENTS = {
    "console": "crcstream.console.server",
    "mqtt": "crcstream.outputs.mqtt",
    "webhooks": "crcstream.outputs.webhooks",
}


class Planner:
    """Remembers its last plan, so that a reload moves no camera and restarts only those that changed."""

    def __init__(self, broker: str, key: dict[str, str] | None = None, prefix: str = "") -> None:
        self._broker, self._key, self._prefix = broker, key, prefix
        self._homes: dict[str, int] = {}
        self._runs: dict[str, tuple[object, str]] = {}

    def workers(self, settings: Settings) -> list[Orders]:
        plain = settings.model_copy(update={"cameras": {}, **_NO_SECRETS})
        return [self._orders(WORKER, f"worker-{i + 1}", plain) for i in range(settings.workers)]

    def ingests(self, settings: Settings) -> list[Orders]:
        self._homes = {name: home for name, home in self._homes.items() if name in settings.cameras}
        groups: dict[int, dict[str, Camera]] = {}
        for name, camera in settings.cameras.items():
            if name not in self._homes:
                self._homes[name] = self._home_for(camera, settings)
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
                settings.model_copy(
                    update={
                        "cameras": {name: camera.revealed() for name, camera in cameras.items()},
                        **_NO_SECRETS,
                    }
                ),
                {name: self._runs[name][1] for name in cameras},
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

    def _home_for(self, camera: Camera, settings: Settings) -> int:
        for home in range(len(self._homes) + 1):
            company = [settings.cameras[name] for name, other in self._homes.items() if other == home]
            if len(company) < settings.cameras_per_process and all(
                other.node == camera.node for other in company
            ):
                break
        return home

    def _orders(self, role: str, name: str, settings: Settings, runs: dict[str, str] | None = None) -> Orders:
        return Orders(
            role=role,
            name=self._prefix + name,
            settings=settings,
            broker=self._broker,
            key=self._key,
            runs=runs or {},
        )
