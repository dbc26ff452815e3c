"""Erasure, file modes, and who the daemon talks to."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from crcstream import Gallery
from crcstream.gallery.snapshot import read_manifest
from tests.support.cameras import HttpCamera
from tests.support.faces import NAMES, PEOPLE, film, scene, visit
from tests.support.processes import COMMAND, Served, eventually, free_port, json_lines, program, run


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_remove_erases_a_person_from_disk_workers_journal_and_feed(own, gallery):
    people = Gallery.open(gallery)
    person, crop = people.people()[2], people.samples(NAMES[0])[0]["crop"]
    traces = [NAMES[0].encode(), person.id.encode(), crop.tobytes(), people.lens().describe(crop).tobytes()]
    daemon = own(Served(gallery, "--source", own(HttpCamera(scene(0, 1))).url, "--workers", 2))
    named = daemon.expect("identified", identity=NAMES[0])
    assert all(trace in stored(gallery) for trace in traces)
    daemon.children()["worker-2"].suspend()

    run("gallery", "remove", NAMES[0], "--gallery", gallery)

    mapped = [area.path for child in daemon.children().values() for area in child.memory_maps()]
    assert all(Path(path).exists() for path in mapped if str(gallery) in path)
    assert any(str(gallery) in path for path in mapped)
    assert not any(trace in stored(gallery) for trace in traces)
    daemon.expect("left", track=named["track"], identity=None)
    daemon.expect("rejected", reason="unknown")
    history = {
        event["seq"]: event for event in json_lines(run("history", "--json", "--gallery", gallery).stdout)
    }
    assert history[named["seq"]] == named | {"identity": None}
    assert NAMES[1] in {event["identity"] for event in history.values()}


@pytest.mark.parametrize("erasing", [False, True])
def test_a_damaged_generation_is_refused_unless_the_old_one_holds_an_erased_person(
    own, gallery, tmp_path, erasing
):
    camera = own(HttpCamera())
    daemon = own(Served(gallery, "--source", camera.url))
    daemon.status()
    offered = Gallery.open(shutil.copytree(gallery, tmp_path / "offered"))
    offered.remove(NAMES[0]) if erasing else offered.enroll("newcomer", *PEOPLE[4][:2])
    rows = offered.path / "objects" / read_manifest(offered.path).chunks[0].arrays["rows"]
    sound = rows.read_bytes()
    rows.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
    for new in set(os.listdir(rows.parent)) - set(os.listdir(gallery / "objects")):
        shutil.copy(rows.parent / new, gallery / "objects")
    (offered.path / "manifest.json").replace(gallery / "manifest.json")

    assert "has changed" in eventually(lambda: daemon.status().gallery.error)
    camera.picture = scene(0)
    daemon.expect("rejected", reason="empty_gallery") if erasing else daemon.expect(
        "identified", identity=NAMES[0]
    )

    (gallery / "objects" / rows.name).write_bytes(sound)
    camera.picture = scene(1)
    daemon.expect("identified", identity=NAMES[1])
    eventually(lambda: daemon.status().gallery.people == (2 if erasing else 4))


def test_a_rebuild_under_a_running_daemon(own, gallery):
    daemon = own(Served(gallery, "--source", own(HttpCamera(scene(0, photo=0))).url))
    first = daemon.expect("identified", identity=NAMES[0])
    run("gallery", "rebuild", "--features", "lbp", "--gallery", gallery)
    daemon.expect("left", track=first["track"])
    daemon.expect("identified", identity=NAMES[0])
    assert daemon.status().gallery.features == "lbp"


def test_everything_is_closed_to_others_and_no_stranger_reaches_the_disk(own, models, tmp_path):
    mask, gallery = os.umask(0), tmp_path / "gallery"
    try:
        run("enroll", "someone", PEOPLE[0][0], "--gallery", gallery)
        objects = sorted((gallery / "objects").iterdir())
        daemon = own(
            Served(gallery, "--source", own(HttpCamera(scene(5))).url, "--events", tmp_path / "events")
        )
    finally:
        os.umask(mask)
    daemon.expect("rejected")
    [doubtful] = daemon.control.review()
    sockets = Path(daemon.control.endpoint().removeprefix("ipc://")).parent
    paths = [
        gallery,
        *gallery.rglob("*"),
        sockets,
        *sockets.iterdir(),
        daemon.folder / "events",
        tmp_path / "events",
    ]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
    daemon.stop(signal.SIGKILL)
    assert sorted((gallery / "objects").iterdir()) == objects
    assert doubtful.crop[:300] not in stored(tmp_path) + stored(Path(os.environ["XDG_CACHE_HOME"]))


def test_no_process_opens_a_connection_that_it_was_not_told_to(gallery, tmp_path):
    video, trace = film(tmp_path / "v.mp4", [visit(0, 0, 1)]), tmp_path / "trace"
    strace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-A",
        "-o",
        trace,
    ]
    for command in (
        ["enroll", "newcomer", PEOPLE[4][0]],
        ["identify", PEOPLE[4][1]],
        [
            "serve",
            "--source",
            video,
            "--console",
            f"127.0.0.1:{free_port()}",
            "--publish",
            f"ipc://{tmp_path}/e",
        ],
    ):
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}  # so that the graphs are prepared too
        subprocess.run([*strace, *COMMAND, *command, "--gallery", gallery], check=True, env=env, timeout=180)
    assert set(re.findall(r"sa_family=(\w+)", trace.read_text())) - {"AF_NETLINK"} == {"AF_UNIX"}
