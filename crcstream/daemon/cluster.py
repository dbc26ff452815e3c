"""Runs ingest and workers as Ray actors. Ray places and restarts them; faces still travel over ZeroMQ."""

import importlib
import logging
import os
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crcstream.daemon.orders import Orders
from crcstream.daemon.supervisor import BOOT_S, HUNG_S, ONE_THREAD, Supervisor
from crcstream.errors import CrcstreamError, SettingsError
from crcstream.logs import start_logging

log = logging.getLogger(__name__)

ATTEND_S = 0.5


class Role:
    """The actor, and its role's tether. Orders come with every visit, so a restart gets the latest."""

    orders: Orders

    def __init__(self) -> None:
        self._text = self._failure = ""
        self._ready, self._pulsed_at = False, time.monotonic()

    def attend(self, orders: str) -> str:
        """Why the role could not boot, if so. Exiting is how it asks Ray for a restart."""
        if orders != self._text:
            first, self._text, self.orders = not self._text, orders, Orders.model_validate_json(orders)
            if first:
                self.pulse()
                threading.Thread(target=self._run, daemon=True).start()
        if time.monotonic() - self._pulsed_at > (HUNG_S if self._ready else BOOT_S):
            os._exit(1)
        return self._failure

    def _run(self) -> None:
        start_logging(self.orders.settings.log_level, self.orders.settings.log_format, self.orders.name)
        try:
            importlib.import_module(self.orders.role).run(self)
        except Exception as error:
            if self._ready:
                log.exception("crashed")
                os._exit(1)
            self._failure = str(error) if isinstance(error, CrcstreamError) else repr(error)

    def pulse(self) -> None:
        self._pulsed_at = time.monotonic()

    def ready(self) -> None:
        self._ready, self._pulsed_at = True, time.monotonic()

    def busy(self) -> None:
        self._ready = False

    def done(self) -> None:
        """The broker knows already."""


@dataclass
class _Placed:
    actor: Any
    orders: Orders
    visit: Any = None
    visit_at: float = 0.0


class RaySupervisor(Supervisor):
    """Hands ingest and workers to Ray, and keeps the console and the outputs on this machine."""

    def __init__(self, address: str) -> None:
        super().__init__()
        self._stack = ExitStack()
        self._environment = dict(ONE_THREAD)
        os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
        home, handler = str(Path.home()), signal.getsignal(signal.SIGTERM)
        options = self._confine(home) if address == "local" else {}
        try:
            import ray

            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except ImportError:
            raise SettingsError('--ray needs Ray: install the "ray" extra') from None
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise CrcstreamError(
                f"cannot join the Ray cluster {address}: {' '.join(str(error).split())}"
            ) from None
        finally:
            os.environ["HOME"] = home
        signal.signal(signal.SIGTERM, handler)  # Ray's own would exit without ending the open tracks
        self._ray, self._placed = ray, dict[str, _Placed]()
        self.host: str = ray.util.get_node_ip_address()

    def _confine(self, home: str) -> dict[str, Any]:
        """Set the scene for a cluster that stays on this machine, and return the options for starting it."""
        folder = Path(
            self._stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True))
        )
        # Even with reporting off, Ray queries cloud metadata servers, unless this file is in its home.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        self._environment["HOME"] = home
        os.environ |= {
            "HOME": str(folder),
            # Despite its name, this keeps Ray on loopback and from probing for a public address.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            # Other users can reach loopback, and Ray runs any code that it is sent.
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        # Nothing goes through the object store, so it gets the least that Ray allows.
        return {"include_dashboard": False, "object_store_memory": 80 << 20, "_temp_dir": str(folder)}

    def arrange(self, plan: Sequence[Orders]) -> None:
        super().arrange([orders for orders in plan if not orders.essential])
        wanted = {orders.name: orders for orders in plan if orders.essential}
        for name, placed in list(self._placed.items()):
            if name not in wanted or _pin(wanted[name]) != _pin(placed.orders):
                self._ray.kill(self._placed.pop(name).actor)
        for name, orders in wanted.items():
            if name in self._placed:
                self._placed[name].orders = orders
            else:
                self._placed[name] = _Placed(self._start(orders), orders)

    def _start(self, orders: Orders) -> Any:
        node = _pin(orders)
        # Ray gives every node a resource named after its address, which outlasts a restart of that node.
        resources = {} if node is None else {f"node:{node or self.host}": 0.001}
        # A token share of a processor: spreading needs one, and a whole one would strand a dead node's roles.
        options = {
            "num_cpus": 0.01,
            "max_restarts": -1,
            "scheduling_strategy": "SPREAD",
            "resources": resources,
        }
        return self._ray.remote(Role).options(runtime_env={"env_vars": self._environment}, **options).remote()

    def tick(self, now: float) -> None:
        super().tick(now)
        for name, placed in self._placed.items():
            if placed.visit is None and now >= placed.visit_at:
                # Folders that were left to default are then each node's own.
                placed.visit = placed.actor.attend.remote(placed.orders.model_dump_json(exclude_unset=True))
            elif placed.visit is not None and self._ray.wait([placed.visit], timeout=0)[0]:
                visit, placed.visit, placed.visit_at = placed.visit, None, now + ATTEND_S
                self._hear(name, visit)

    def _hear(self, name: str, visit: Any) -> None:
        try:
            failure = self._ray.get(visit)
        except self._ray.exceptions.ActorUnavailableError:
            return
        except self._ray.exceptions.RayError as error:
            failure = str(error).strip().splitlines()[-1]
        if failure:
            raise CrcstreamError(f"{name} cannot start: {failure}")

    def close(self) -> None:
        super().close()
        self._ray.shutdown()
        self._stack.close()


def _pin(orders: Orders) -> str | None:
    """The address of the node that must run this, "" for the daemon's own, or None for any."""
    return next((camera.place for camera in orders.settings.cameras.values()), None)
