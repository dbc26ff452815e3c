"""Runs the real command line, and the real daemon with a plain SUB socket listening to it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import zmq

from crcstream.errors import WireError
from crcstream.wire.control import Control

COMMAND = [sys.executable, "-m", "crcstream"]
PATIENCE_S = int(os.environ.get("CRCSTREAM_TEST_PATIENCE", 90))
"""Generous, because the first run compiles the kernels. No test measures speed."""


def run(*arguments, status=0, env=None, **options):
    command, env = [*COMMAND, *map(str, arguments)], os.environ | (env or {})
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE_S, env=env, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def track_events(events):
    """What must be the same in every run on a file."""
    keys = ("camera", "type", "track", "frame", "box", "identity")
    return [tuple(event[key] for key in keys) for event in events if event["track"] is not None]


def eventually(check, seconds=PATIENCE_S):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def missing(reason):
    """Skip, except where CI has promised that everything is installed."""
    (pytest.fail if os.environ.get("CRCSTREAM_TEST_EVERYTHING") else pytest.skip)(reason)


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or missing(f"{name} is not installed")


class Background:
    """A command that runs until the test ends. `log` is its standard error, and `output` the rest."""

    def __init__(self, *arguments, env=None, prefix=(), quiet=False):
        self._quiet = quiet
        self.folder = Path(tempfile.mkdtemp(prefix="crc"))
        with (self.folder / "log").open("w") as log, (self.folder / "output").open("w") as output:
            command = [*prefix, *COMMAND, *(str(a).replace("{folder}", str(self.folder)) for a in arguments)]
            env = {name: value.replace("{folder}", str(self.folder)) for name, value in (env or {}).items()}
            self.process = subprocess.Popen(command, stdout=output, stderr=log, env=os.environ | env)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def output(self):
        return (self.folder / "output").read_text()

    def children(self):
        """Its child processes by name, such as `worker-1`."""
        found = {}
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error, IndexError):
                found[child.cmdline()[-1].rpartition("/")[2]] = child
        return found

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_S)

    def close(self):
        try:
            self.process.send_signal(signal.SIGCONT)
            self.stop()
        finally:
            self.process.kill()
            log = self.log
            print("" if self._quiet else log, end="")
            shutil.rmtree(self.folder)
        assert "Traceback" not in log


class Served(Background):
    """`crcstream serve`, without the console unless one is asked for. `events` is all that has been heard."""

    def __init__(self, gallery, *arguments, publish="ipc://{folder}/events", **options):
        console = [] if "--console" in arguments else ["--no-console"]
        super().__init__("serve", "--gallery", gallery, "--publish", publish, *console, *arguments, **options)
        self.endpoint, self.control = publish.replace("{folder}", str(self.folder)), Control(Path(gallery))
        self.events, self._claimed = [], set()
        self._socket = zmq.Context.instance().socket(zmq.SUB)
        self._socket.linger, self._socket.reconnect_ivl = 0, 10
        self._socket.subscribe(b"")
        if publish.startswith(("ipc://", "tcp://127.0.0.1:")):
            self._socket.connect(self.endpoint)

    def listen(self, seconds=0.0):
        while self._socket.poll(seconds * 1000):
            self.events.append(json.loads(self._socket.recv_multipart()[1]))
            seconds = 0
        return self.events

    def expect(self, type, **fields):
        """The earliest such event that no earlier call has returned."""

        def find():
            running = self.process.poll() is None
            for event in self.listen(0.05):
                if event["seq"] not in self._claimed and (fields | {"type": type}).items() <= event.items():
                    self._claimed.add(event["seq"])
                    return event
            assert running, f"the daemon exited:\n{self.log}"
            return None

        return eventually(find)

    def status(self):
        """Once the daemon is ready."""

        def ask():
            assert self.process.poll() is None, f"the daemon exited:\n{self.log}"
            with suppress(WireError):
                return (status := self.control.status()).ready and status
            return None

        return eventually(ask)

    def close(self):
        self._socket.close()
        super().close()
