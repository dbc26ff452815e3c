"""Ray runs only inside the tests' own network namespaces."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.faces import LEFT, NAMES, RIGHT, film, visit
from tests.support.hosts import Hosts
from tests.support.processes import Served, eventually, missing, program, track_events


@pytest.fixture(autouse=True)
def _ray():
    if not importlib.util.find_spec("ray"):
        missing("the ray extra is not installed")


def test_a_local_cluster_gives_the_same_events_and_stays_on_loopback(own, gallery, tmp_path):
    video = film(tmp_path / "door.mp4", [visit(0, 0, 2, LEFT), visit(5, 2, 4, LEFT), visit(1, 1, 3, RIGHT)])
    alone = own(Served(gallery, "--source", video))
    assert alone.process.wait(120) == 0
    trace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto",
        "-o",
        tmp_path / "trace",
    ]
    daemon = own(Served(gallery, "--source", video, "--ray", "local", prefix=[*own(Hosts(1)).on(0), *trace]))
    assert daemon.process.wait(180) == 0
    assert track_events(daemon.listen(0.1)) == track_events(alone.listen(0.1))
    calls = (tmp_path / "trace").read_text()
    # Binding port 0 on every address is how a free port is found; nothing listens there.
    calls = re.sub(r"bind\(.*port=htons\(0\).*", "", calls)
    assert set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"(?:::ffff:)?([^"]+)', calls)) <= {
        "127.0.0.1",
        "::1",
    }


class Node:
    def __init__(self, command, env):
        self.process = subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def close(self):
        with suppress(psutil.NoSuchProcess):
            for process in [*psutil.Process(self.process.pid).children(recursive=True), self.process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.communicate()


def test_killing_a_node_moves_its_cameras_and_workers(own, gallery):
    hosts, home = own(Hosts(2)), tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
    Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray would look for a cloud's metadata
    quiet = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "disabled",
    }
    env = os.environ | quiet | {"HOME": home.name, "PYTHONPATH": str(Path(__file__).parents[2])}
    with home:
        script = [sys.executable, "-m", "tests.support.ray_node"]
        head = own(Node([*hosts.on(0), *script, "head", hosts.address(0), home.name], env))
        address, camera = head.process.stdout.readline().split()
        node = own(Node([*hosts.on(1), *script, "member", hosts.address(1), address], env))
        assert head.process.stdout.readline() == "joined\n"
        sources = ["--source", f"a={camera}", "--source", f"b={camera}"]
        options = {"prefix": hosts.on(0), "env": quiet | {"CRCSTREAM_CAMERAS_PER_PROCESS": "1"}}
        daemon = own(Served(gallery, *sources, "--workers", 2, "--ray", address, **options))
        for name in "ab":
            daemon.expect("identified", camera=name, identity=NAMES[0])
        eventually(lambda: sum(worker.ready for worker in daemon.status().workers) == 2)
        doomed = {process.pid for process in psutil.Process(node.process.pid).children(recursive=True)}
        assert doomed & {worker.pid for worker in daemon.status().workers}, "nothing was spread"

        node.close()

        lost = daemon.expect("camera", state="offline", reason="ingest_lost")
        back = daemon.expect("identified", camera=lost["camera"], identity=NAMES[0])
        eventually(
            lambda: sum(worker.ready and worker.pid not in doomed for worker in daemon.status().workers) == 2
        )
        print(f"lost at {lost['time']}, named again at {back['time']}")
        daemon.stop()
        head.close()
