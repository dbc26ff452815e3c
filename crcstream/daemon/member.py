"""Runs ingest or workers alone on this host, for a daemon on another."""

import logging
import os
import shutil
import socket
import time
from collections.abc import Callable
from contextlib import closing
from typing import Literal

from crcstream.daemon.mirror import mirror_folder
from crcstream.daemon.orders import Orders
from crcstream.daemon.plan import Planner
from crcstream.daemon.service import Service
from crcstream.daemon.supervisor import Supervisor
from crcstream.errors import SettingsError
from crcstream.logs import start_logging
from crcstream.settings import Settings
from crcstream.wire.keys import read_client_key

log = logging.getLogger(__name__)


def run_member(role: Literal["ingest", "worker"], load: Callable[[], Settings]) -> None:
    """Until a signal comes, or until every source is a file and the daemon has had all of it."""
    settings = load()
    start_logging(settings.log_level, settings.log_format, role)
    if not settings.connect or not settings.key:
        raise SettingsError(
            f"give --connect tcp://HOST:PORT and --key FILE, from `crcstream keys make NAME --role {role}`"
        )
    key = read_client_key(settings.key)
    if key.role != role:
        raise SettingsError(f"{settings.key} is a key for a {key.role}; make one with `--role {role}`")
    planner = Planner(settings.connect, [key], f"{socket.gethostname()[:64]}:{os.getpid()}/")

    def plan() -> list[Orders]:
        if orders := planner.workers(load()) if role == "worker" else planner.ingests(load()):
            return orders
        raise SettingsError(
            "there is nothing to run: give --source, or `cameras`" if role == "ingest" else "workers is 0"
        )

    service = Service()
    try:
        with closing(Supervisor()) as supervisor:
            supervisor.arrange(plan())
            # Ready at once: the daemon may be away for any length of time, and that is no failure here.
            service.notify("READY=1")
            while not service.stopping and not supervisor.done:
                time.sleep(0.1)
                service.feed_watchdog()
                service.reload(lambda: supervisor.arrange(plan()))
                supervisor.tick(time.monotonic())
    finally:
        if role == "worker":
            shutil.rmtree(mirror_folder(settings.runtime, settings.connect), ignore_errors=True)
