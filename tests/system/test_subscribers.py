"""The feed as subscribers see it: plain sockets, replay, presence and history."""

import csv
import io
import itertools
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import zmq

import crcstream
from crcstream.errors import WireError
from tests.support.cameras import HttpCamera
from tests.support.faces import NAMES, scene
from tests.support.processes import Background, Served, eventually, free_port, json_lines, run

ROOT = Path(__file__).parents[2]


def test_the_documented_subscriber_and_watch(own, gallery):
    example = ROOT / "examples" / "subscriber.py"
    assert example.read_text() in (ROOT / "docs" / "events.md").read_text()
    endpoint, camera = f"tcp://127.0.0.1:{free_port()}", own(HttpCamera(scene(0)))
    with subprocess.Popen([sys.executable, example, endpoint], stdout=subprocess.PIPE, text=True) as plain:
        try:
            daemon = own(Served(gallery, "--source", f"front/door={camera.url}", publish=endpoint))
            assert plain.stdout.readline() == f"{NAMES[0]} is at front/door\n"
        finally:
            plain.kill()
    watch = own(Background("watch", "--connect", endpoint, "--since", 0))
    eventually(lambda: f"front/door  identified  {NAMES[0]}" in watch.output)
    assert watch.stop(2) == 0
    [present] = json_lines(run("watch", "--present", "--json", "--gallery", gallery).stdout)
    assert present == daemon.expect("identified")


def test_a_camera_name_stays_within_its_topic():
    assert crcstream.Event(type="left", camera="a/b%2F").topic() == b"left/a%2Fb%252F/"


def test_subscribing_loads_neither_opencv_nor_numba():
    check = "import crcstream, sys; crcstream.subscribe(); assert not {'cv2', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, timeout=60)


def test_replay_has_no_gap_or_repeat_across_a_restart(own, gallery, tmp_path):
    endpoint, camera = f"ipc://{tmp_path}/e", own(HttpCamera(scene(0)))
    first = own(Served(gallery, "--source", camera.url, "--events", tmp_path / "all", publish=endpoint))
    start = first.expect("identified")["seq"] - 1
    with crcstream.subscribe(endpoint, since=start, timeout=60) as events:
        heard = [next(events)]
        first.stop(9)
        camera.picture = scene(1)
        # This daemon's events go elsewhere, so the subscriber can have them only from the journal.
        unheard = own(Served(gallery, "--source", camera.url, "--events", tmp_path / "all"))
        unheard.expect("identified")
        unheard.stop()
        camera.picture = scene(2)
        own(Served(gallery, "--source", camera.url, "--events", tmp_path / "all", publish=endpoint))
        heard += itertools.takewhile(lambda event: event.identity != NAMES[2], events)
    assert [event.seq for event in heard] == list(range(start + 1, start + 1 + len(heard)))
    assert [(event.type, event.identity) for event in heard if event.identity] == [
        (kind, name) for name in NAMES[:2] for kind in ("identified", "left")
    ]
    published = {event["seq"]: event for event in json_lines((tmp_path / "all").read_text())}
    assert all(json_lines(event.to_json())[0] == published[event.seq] for event in heard if event.track)


def test_history_filters_and_keeps_names_as_text(own, gallery):
    crcstream.Gallery.open(gallery).rename(NAMES[1], '=SUM(1,"2")')
    daemon = own(Served(gallery, "--source", f"0123={own(HttpCamera(scene(0, 1))).url}"))
    daemon.expect("identified"), daemon.expect("identified"), daemon.stop()

    def history(*arguments, status=0):
        return run("history", "--gallery", gallery, *arguments, status=status).stdout

    rows = list(
        csv.DictReader(
            io.StringIO(history("--csv", "--person", '=SUM(1,"2")', "--camera", "0123", "--since", "1h"))
        )
    )
    assert [(row["type"], row["identity"]) for row in rows] == [
        (kind, '\'=SUM(1,"2")') for kind in ("identified", "left")
    ]
    assert history("--json", "--until", "2020-01-01") == history("--json", "--camera", "other") == ""
    assert json_lines(history("--json", "--limit", 1))[0]["reason"] == "stopped"
    assert history("--person", "Zoe\u0308 O'Neil").count(NAMES[0]) == 2
    history("--since", "teatime", status=2)


def test_with_the_journal_off_nothing_is_recorded(own, gallery):
    daemon = own(
        Served(gallery, "--source", own(HttpCamera(scene(0))).url, env={"CRCSTREAM_JOURNAL__DAYS": "0"})
    )
    daemon.expect("identified")
    assert not list(gallery.glob("journal*"))
    assert [event.identity for event in crcstream.present(daemon.endpoint)] == [NAMES[0]]
    with (
        crcstream.subscribe(daemon.endpoint, since=0, timeout=60) as events,
        pytest.raises(WireError, match="turned off"),
    ):
        next(events)


def test_a_stalled_subscriber_and_malformed_bytes_stop_nothing(own, gallery):
    camera = own(HttpCamera())
    daemon = own(Served(gallery, "--source", camera.url))
    daemon.status()
    stalled = own(zmq.Context.instance().socket(zmq.SUB))
    stalled.rcvhwm = 1
    stalled.connect(daemon.endpoint)
    stalled.subscribe(b"")
    noise = random.Random(0)
    for name in ("control", "replay", "work"):
        rude = own(zmq.Context.instance().socket(zmq.DEALER))
        rude.linger = 0
        rude.connect(f"{os.path.dirname(daemon.control.endpoint())}/{name}")
        for _ in range(100):
            rude.send_multipart([noise.randbytes(noise.randrange(60)) for _ in range(noise.randrange(1, 4))])
        assert rude.poll(30_000)
    camera.picture = scene(0)
    daemon.expect("identified", identity=NAMES[0])
    assert daemon.status().restarts == 0


def test_an_events_pipe_that_nobody_reads_stops_nothing(own, gallery, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as held:
        while held.write(bytes(4096)):
            pass
        daemon = own(Served(gallery, "--source", own(HttpCamera(scene(0))).url, "--events", pipe))
        daemon.expect("identified", identity=NAMES[0])
        assert daemon.stop() == 0
