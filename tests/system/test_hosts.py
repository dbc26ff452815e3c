"""Ingest, workers and subscribers on other hosts."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import zmq

from crcstream import Gallery
from crcstream.gallery.snapshot import read_manifest
from crcstream.wire import messages
from crcstream.wire.keys import make_key, read_client_key, revoke_key
from crcstream.wire.sockets import connect
from tests.support.cameras import HttpCamera
from tests.support.faces import LEFT, NAMES, PEOPLE, RIGHT, film, scene, visit
from tests.support.hosts import Hosts
from tests.support.processes import (
    Background,
    Served,
    eventually,
    free_port,
    json_lines,
    program,
    run,
    track_events,
)


@pytest.fixture
def keys(tmp_path, monkeypatch):
    monkeypatch.setenv("CRCSTREAM_KEYRING", str(tmp_path / "keyring.json"))
    for role in ("ingest", "worker", "subscriber"):
        make_key(tmp_path / "keyring.json", role, role, tmp_path / role)
    make_key(tmp_path / "keyring.json", "unknown", "subscriber", tmp_path / "unknown")
    revoke_key(tmp_path / "keyring.json", "unknown")
    return tmp_path


def copy_of(worker):
    return {path.name for path in worker.folder.glob("copy-*/*")}


def start_worker(own, keys, endpoint, **options):
    worker = Background(
        "worker",
        "--connect",
        endpoint,
        "--key",
        keys / "worker",
        env={"CRCSTREAM_RUNTIME": "{folder}"},
        **options,
    )
    return own(worker)


def test_three_hosts_give_the_events_of_one_and_the_wire_shows_nothing(own, gallery, keys, tmp_path):
    visits = [visit(i % 6, i, i + 2, (LEFT, RIGHT)[i % 2]) for i in range(70)]
    video = film(tmp_path / "door.mp4", visits)
    alone = own(Served(gallery, "--source", video))
    assert alone.process.wait(120) == 0

    hosts = own(Hosts(3))
    work, feed, replay = (f"tcp://{hosts.address(0)}:{port}" for port in (8471, 8472, 8473))
    sniff = [
        *hosts.on(0),
        program("tcpdump"),
        "-i",
        "lan",
        "-U",
        "-Z",
        "root",
        "-w",
        tmp_path / "wire",
        "tcp",
    ]
    with subprocess.Popen(sniff, stderr=subprocess.PIPE) as capture:
        try:
            assert b"listening" in capture.stderr.readline()
            env = {"CRCSTREAM_REPLAY": replay}
            daemon = own(
                Served(gallery, "--workers", 0, "--listen", work, publish=feed, prefix=hosts.on(0), env=env)
            )
            start = daemon.status().seq
            watch, intruder = (
                own(
                    Background(
                        "watch",
                        "--json",
                        "--connect",
                        feed,
                        "--since",
                        start,
                        "--key",
                        keys / key,
                        prefix=hosts.on(1),
                    )
                )
                for key in ("subscriber", "unknown")
            )
            worker = start_worker(own, keys, work, prefix=hosts.on(2))
            ingest = own(
                Background(
                    "ingest",
                    "--source",
                    video,
                    "--connect",
                    work,
                    "--key",
                    keys / "ingest",
                    prefix=hosts.on(1),
                )
            )
            eventually(lambda: daemon.status().events.get("identified"))
            hosts.plug(2, False)
            eventually(lambda: not daemon.status().workers)
            assert daemon.status().events["camera"] == 1, "the file ended before the cut"
            hosts.plug(2, True)
            assert ingest.process.wait(120) == 0
            eventually(lambda: '"ended"' in watch.output)
        finally:
            capture.terminate()
    assert track_events(json_lines(watch.output)) == track_events(alone.listen(0.1))
    assert intruder.output == ""
    wire = (tmp_path / "wire").read_bytes()
    assert len(wire) > 100 * messages.CROP_BYTES
    rows = (gallery / "objects" / read_manifest(gallery).chunks[0].arrays["rows"]).read_bytes()
    assert not any(secret in wire for secret in (NAMES[1].encode(), b"door", b"Sighting", rows[200:216]))
    assert copy_of(worker) == set(read_manifest(gallery).arrays())


def test_a_cut_off_worker_host_is_covered_for_and_catches_up_on_its_return(own, gallery, keys, tmp_path):
    hosts, people = own(Hosts(3)), Gallery.open(gallery)
    video = film(
        tmp_path / "door.mp4",
        [visit(person, 1.5 * i, 1.5 * i + 1.5) for i, person in enumerate((0, 1, 4))],
        seconds=4.5,
    )
    work = f"tcp://{hosts.address(0)}:8471"
    daemon = own(
        Served(
            gallery,
            "--source",
            video,
            "--workers",
            0,
            "--listen",
            work,
            prefix=hosts.on(0),
            env={"CRCSTREAM_LOOP": "1"},
        )
    )
    first = start_worker(own, keys, work, prefix=hosts.on(1))
    daemon.expect("identified", identity=NAMES[0])
    start_worker(own, keys, work, prefix=hosts.on(2))
    eventually(lambda: sum(worker.ready for worker in daemon.status().workers) == 2)

    hosts.plug(1, False)
    before = copy_of(first)
    people.enroll("newcomer", *PEOPLE[4][:5])
    people.remove(NAMES[0])
    erased_at = daemon.status().seq
    daemon.expect("identified", identity="newcomer")
    assert copy_of(first) == before

    hosts.plug(1, True)
    hosts.plug(2, False)
    eventually(lambda: copy_of(first) == set(read_manifest(gallery).arrays()))
    eventually(lambda: [worker.faces > 20 for worker in daemon.status().workers] == [True])
    assert {event["identity"] for event in daemon.listen() if event["seq"] > erased_at} == {
        None,
        NAMES[1],
        "newcomer",
    }
    first.stop()
    assert copy_of(first) == set()


def test_a_key_does_only_what_its_role_may_and_nothing_once_revoked(own, gallery, keys):
    work = f"tcp://127.0.0.1:{free_port()}"
    daemon = own(Served(gallery, "--listen", work))
    daemon.status()
    digest = next(read_manifest(gallery).arrays())

    def talk(key, *sent):
        socket = own(zmq.Context.instance().socket(zmq.DEALER))
        socket.linger = 0
        connect(socket, work, key and read_client_key(keys / key))
        for message in sent:
            socket.send(messages.encode(message))
        answers = []
        while socket.poll(1500):
            answers.append(messages.decode_from_broker(socket.recv()))
        return answers

    def kinds(answers):
        return [type(answer).__name__ for answer in answers]

    worker, ingest, fetch = (
        messages.Hello(1, "worker", "w"),
        messages.Hello(1, "ingest", "i"),
        messages.Fetch(digest),
    )
    assert talk(None, worker, fetch) == talk("subscriber", worker, fetch) == []
    assert kinds(talk("ingest", worker, fetch)) == ["Refusal", "Reset"]
    assert kinds(talk("ingest", ingest, fetch)) == ["Welcome"]
    assert "protocol 1, not 2" in talk("worker", messages.Hello(2, "worker", "w"))[0].reason
    crops = messages.Fetch(Gallery.open(gallery).people()[0].crops)
    assert [bool(blob.data) for blob in talk("worker", worker, fetch, crops)[2:]] == [True, False]

    start_worker(own, keys, work)
    eventually(lambda: any("/" in worker.name and worker.ready for worker in daemon.status().workers))
    run("keys", "revoke", "worker")
    eventually(lambda: [worker.name for worker in daemon.status().workers] == ["worker-1"])
    assert [key["name"] for key in json_lines(run("keys", "list", "--json").stdout)] == [
        "ingest",
        "subscriber",
    ]


def test_a_revoked_subscriber_is_cut_off_and_the_others_stay(own, gallery, keys):
    hosts = own(Hosts(1))
    run("keys", "make", "second", "--role", "subscriber", "--out", keys / "second")
    feed = f"tcp://{hosts.address(0)}:8472"
    daemon = own(Served(gallery, publish="tcp://*:8472", prefix=hosts.on(0)))
    kept, revoked = (
        own(Background("watch", "--json", "--connect", feed, "--key", keys / key, prefix=hosts.on(0)))
        for key in ("subscriber", "second")
    )
    eventually(lambda: kept.output and revoked.output)
    run("keys", "revoke", "second")
    cut = daemon.status().seq + 1
    eventually(lambda: json.loads(kept.output.splitlines()[-1])["seq"] > cut)
    assert json_lines(revoked.output)[-1]["seq"] <= cut
    assert "needs a key" in run("watch", "--connect", feed, status=2).stderr


def test_a_host_with_other_models_or_a_taken_camera_name_is_refused(own, gallery, keys, tmp_path):
    work, camera = f"tcp://127.0.0.1:{free_port()}", own(HttpCamera(scene(0)))
    daemon = own(Served(gallery, "--listen", work, "--source", f"door={camera.url}"))
    daemon.expect("identified")
    join = ("--connect", work, "--key")
    assert (
        "has a camera called 'door' already"
        in run("ingest", "--source", f"door={camera.url}", *join, keys / "ingest", status=1).stderr
    )
    for model in Path(os.environ["CRCSTREAM_MODELS"]).glob("*.onnx"):
        (tmp_path / model.name).write_text("another model")
    assert (
        "is not the published" in run("worker", *join, keys / "worker", "--models", tmp_path, status=1).stderr
    )
    assert [camera.state for camera in daemon.status().cameras] == ["online"]
