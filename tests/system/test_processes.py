"""Children that die or freeze, signals, reloads and systemd's protocol."""

import shutil
import signal
import socket

import psutil
import pytest

from tests.support.cameras import HttpCamera
from tests.support.faces import NAMES, scene
from tests.support.processes import Served, eventually, json_lines, run


def gone(processes):
    def dead(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(dead, processes))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_any_child_is_replaced_and_the_feed_goes_on(own, gallery, number):
    camera = own(HttpCamera(scene(0)))
    daemon = own(Served(gallery, "--source", camera.url))
    first = daemon.expect("identified", identity=NAMES[0])
    victims = daemon.children()

    victims["worker-1"].send_signal(number)
    camera.picture = scene(1)
    second = daemon.expect("identified", identity=NAMES[1])
    daemon.expect("left", track=first["track"], identity=NAMES[0])

    victims["ingest-1"].send_signal(number)
    daemon.expect("left", track=second["track"], identity=NAMES[1])
    daemon.expect("camera", state="offline", reason="ingest_lost")
    assert daemon.expect("identified", identity=NAMES[1])["track"] > second["track"]

    assert gone(victims.values())
    assert daemon.status().restarts == 2
    numbers = [event["seq"] for event in daemon.events]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_ends_open_tracks_and_leaves_no_process(own, gallery, number):
    daemon = own(Served(gallery, "--source", own(HttpCamera(scene(0))).url))
    daemon.expect("identified")
    children = daemon.children()
    assert daemon.stop(number) == 0
    daemon.expect("left", identity=NAMES[0])
    assert gone(children.values())


def test_a_killed_supervisor_leaves_no_orphan_and_its_successor_ends_its_tracks(own, gallery):
    daemon = own(Served(gallery, "--source", own(HttpCamera(scene(0))).url))
    named = daemon.expect("identified")
    children = daemon.children()
    children["worker-1"].suspend()
    daemon.stop(signal.SIGKILL)
    eventually(lambda: gone(children.values()))
    own(Served(gallery)).status()
    [left] = json_lines(run("history", "--type", "left", "--json", "--gallery", gallery).stdout)
    assert (left["track"], left["identity"], left["seq"] > named["seq"]) == (named["track"], NAMES[0], True)


def test_a_child_that_cannot_boot_stops_the_daemon_with_the_reason(own, gallery, models, tmp_path):
    copy = shutil.copytree(models, tmp_path / "models")
    daemon = own(Served(gallery, "--models", copy))
    daemon.status()
    next(copy.glob("*sface*")).write_bytes(b"damaged")
    daemon.children()["worker-1"].kill()
    assert daemon.process.wait(60) == 1
    assert "worker-1 cannot start" in daemon.log and "wrong sha256" in daemon.log


def test_a_second_daemon_needs_its_own_gallery_and_endpoint(own, gallery, tmp_path):
    first = own(Served(gallery))
    first.status()
    other = ("serve", "--no-console", "--gallery")
    assert (
        "another daemon is serving"
        in run(*other, gallery, "--publish", f"ipc://{tmp_path}/e", status=1).stderr
    )
    assert "is in use" in run(*other, tmp_path / "second", "--publish", first.endpoint, status=1).stderr
    assert own(Served(tmp_path / "second")).status().gallery.people == 0
    assert first.status().gallery.people == 3


def test_notify_watchdog_and_reload(own, gallery, tmp_path):
    systemd = own(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(address := f"{tmp_path}/n")
    systemd.settimeout(90)

    def told(start):
        while not systemd.recv(256).startswith(start):
            pass

    kept, changed, added = (own(HttpCamera(scene(person))) for person in range(3))
    config = tmp_path / "config.yaml"
    config.write_text(f"cameras: {{kept: '{kept.url}', changed: '{changed.url}', dropped: '{changed.url}'}}")
    daemon = own(
        Served(gallery, "--config", config, env={"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "3000000"})
    )
    told(b"READY=1")
    assert daemon.control.status().workers[0].ready
    told(b"WATCHDOG=1")
    for camera in ("kept", "changed", "dropped"):
        daemon.expect("identified", camera=camera)

    for text, complaint in (("workrs: 2", "did you mean workers"), ("runtime: elsewhere", "takes a restart")):
        config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        told(b"RELOADING=1\nMONOTONIC_USEC=")
        told(b"READY=1")
        assert complaint in daemon.log
    assert len(daemon.status().cameras) == 3

    config.write_text(
        "method: r-crc\nworkers: 2\n"
        f"cameras: {{kept: '{kept.url}', changed: '{added.url}', new: '{added.url}'}}"
    )
    daemon.process.send_signal(signal.SIGHUP)
    daemon.expect("camera", camera="dropped", state="ended", reason="removed")
    daemon.expect("left", camera="changed", identity=NAMES[1])
    for camera in ("changed", "new"):
        daemon.expect("identified", camera=camera, identity=NAMES[2], method="r-crc")
    eventually(lambda: len(daemon.status().workers) == 2)
    assert [camera.name for camera in daemon.status().cameras] == ["kept", "changed", "new"]
    assert [event["type"] for event in daemon.listen() if event["camera"] == "kept"] == [
        "camera",
        "identified",
    ]
    assert kept.connections == 1

    daemon.process.terminate()
    told(b"STOPPING=1")


def test_json_logs(own, gallery):
    daemon = own(Served(gallery, env={"CRCSTREAM_LOG_FORMAT": "json"}))
    daemon.status()
    assert {(line["level"], line["role"]) for line in json_lines(daemon.log)} == {("info", "broker")}
