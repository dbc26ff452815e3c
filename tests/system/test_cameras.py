"""Live sources, and everything that goes wrong with them."""

import random
import time
from urllib.parse import quote

import pytest

from crcstream import Gallery
from tests.support.cameras import HttpCamera, RtspCamera, RtspServer
from tests.support.faces import NAMES, PEOPLE, scene
from tests.support.processes import Served, eventually, json_lines, run

PASSWORD = "p@ssw/rd#7%x"  # mediamtx refuses a colon, so the HTTP camera has that


@pytest.fixture
def server(own, tmp_path):
    return own(RtspServer(tmp_path))


def test_a_person_enrolled_while_rtsp_plays_is_named_without_a_restart(own, server, models, tmp_path):
    own(RtspCamera(server.url("door"), scene(4)))
    daemon = own(Served(tmp_path / "new", "--source", f"door={server.url('door')}"))
    track = daemon.expect("rejected", reason="empty_gallery")["track"]
    Gallery.open(tmp_path / "new").enroll("someone else", *PEOPLE[5][:3])
    daemon.expect("rejected", reason="unknown", track=track)
    run("enroll", "newcomer", *PEOPLE[4][:5], "--gallery", tmp_path / "new")
    daemon.expect("identified", identity="newcomer", camera="door", track=track)
    assert daemon.status().restarts == 0


@pytest.mark.parametrize("codec", ["libx265", "mjpeg"])
def test_other_codecs(own, server, gallery, codec):
    own(RtspCamera(server.url("door"), scene(0, size=(640, 368)), codec))
    own(Served(gallery, "--source", server.url("door"))).expect("identified", identity=NAMES[0])


def test_a_failing_camera_says_why_recovers_and_disturbs_no_other(own, server, gallery):
    steady = own(HttpCamera(scene(1)))
    daemon = own(
        Served(gallery, "--source", f"door={server.url('door')}", "--source", f"steady={steady.url}")
    )

    def comes_back(size=(640, 360)):
        camera = own(RtspCamera(server.url("door"), scene(0, size=size)))
        daemon.expect("camera", camera="door", state="online")
        return camera, daemon.expect("identified", camera="door", identity=NAMES[0])["track"]

    def goes(track, **cause):
        left = daemon.expect("left", camera="door", track=track, identity=NAMES[0])
        daemon.expect("camera", camera="door", state="offline", seq=left["seq"] + 1, **cause)

    daemon.expect("camera", camera="door", state="offline", reason="not_found")
    camera, track = comes_back()
    camera.close()
    goes(track, reason="disconnected")

    camera, track = comes_back(size=(800, 448))
    eventually(lambda: any(c.width == 800 for c in daemon.status().cameras))
    camera.silent = True
    goes(track, reason="timeout")

    server.close()
    camera.close()
    daemon.expect("camera", camera="door", state="offline", reason="unreachable")
    server.start()
    comes_back()

    assert [event["type"] for event in daemon.events if event["camera"] == "steady"] == [
        "camera",
        "identified",
    ]
    assert steady.connections == 1


def test_damaged_packets_and_jumping_timestamps_are_ridden_out(own, server, gallery):
    camera = own(RtspCamera(server.url("door"), scene(0)))
    daemon = own(Served(gallery, "--source", server.url("door")))
    daemon.expect("identified", identity=NAMES[0])
    noise = random.Random(0)
    camera.mangle = lambda packet: (
        packet[:5] + bytes(noise.randrange(1, 256) for _ in packet[5:]) if packet[4] == 0x41 else packet
    )
    eventually(lambda: daemon.status().cameras[0].damaged_packets)
    camera.mangle, camera.jump, camera.picture = None, 3600 * 15, scene(1)
    daemon.expect("identified", identity=NAMES[1])
    assert {event["identity"] for event in daemon.events} == {None, NAMES[0], NAMES[1]}


def test_a_change_of_resolution_within_a_stream(own, gallery):
    camera = own(HttpCamera(scene(0)))
    daemon = own(Served(gallery, "--source", camera.url))
    first = daemon.expect("identified", identity=NAMES[0])
    camera.picture = scene(1, size=(1280, 720))
    assert (
        daemon.expect("left", track=first["track"])["seq"]
        < daemon.expect("identified", identity=NAMES[1])["seq"]
    )


def test_passwords_work_from_every_place_and_show_nowhere(own, gallery, tmp_path):
    server = own(RtspServer(tmp_path, PASSWORD))
    own(RtspCamera(server.url("door"), scene(0)))
    http = own(HttpCamera(scene(0), login=f"viewer:a:{PASSWORD}"))
    (tmp_path / "secret").write_text(f"\ufeff{PASSWORD}\r\n")
    login = f"source: '{server.url('door')}', username: viewer"
    (tmp_path / "config.yaml").write_text(f"""
        log_level: debug
        cameras:
          raw: '{server.url("door", f"viewer:{PASSWORD}@")}'
          encoded: '{server.url("door", f"viewer:{quote(PASSWORD, safe='')}@")}'
          http: '{http.url.replace("//", f"//viewer:a:{PASSWORD}@")}'
          file: {{{login}, password: {{file: secret}}}}
          env: {{{login}, password: {{env: DOOR}}}}
          credential: {{{login}, password: {{credential: secret}}}}
          wrong: '{server.url("door", f"viewer:{PASSWORD}!@")}'
          query: '{server.url(f"nothing?password={quote(PASSWORD, safe='')}")}'
    """)
    env = {"DOOR": PASSWORD, "CREDENTIALS_DIRECTORY": str(tmp_path)}
    daemon = own(Served(gallery, "--config", tmp_path / "config.yaml", env=env))
    for camera in ("raw", "encoded", "http", "file", "env", "credential"):
        daemon.expect("identified", camera=camera, identity=NAMES[0])
    daemon.expect("camera", camera="wrong", state="offline", reason="unauthorized")
    daemon.expect("camera", camera="query", state="offline")
    shown = [daemon.log, str(daemon.events), *(str(child.cmdline()) for child in daemon.children().values())]
    shown += [run("status", *style, "--gallery", gallery).stdout for style in ([], ["--json"])]
    shown += [path.read_bytes().decode("latin-1") for path in gallery.glob("*.*")]
    assert not [text for text in shown if "rd#7" in text or "rd%237" in text]


def test_enrolling_from_a_camera_directly_and_through_the_daemon(own, gallery):
    camera = own(HttpCamera(scene(4, photo=0)))
    done = run("enroll", "direct", "--source", camera.url, "--seconds", 1, "--gallery", gallery, "--json")
    assert json_lines(done.stdout)[0]["added"] == 1  # a still picture has no second view to keep
    daemon = own(Served(gallery, "--source", f"door={camera.url}"))
    daemon.expect("identified", identity="direct")
    for person, source in ((5, camera.url), (6, "door")):
        camera.picture = scene(person)
        daemon.expect("rejected")
        run("enroll", f"person {person}", "--source", source, "--seconds", 1, "--gallery", gallery)
        daemon.expect("identified", identity=f"person {person}")
    assert camera.connections == 2


def test_a_slow_consumer_gets_the_newest_frame_and_drops_are_counted(own):
    from crcstream.addresses import Source
    from crcstream.vision.live import live_frames
    from crcstream.vision.source import Tally

    tally = Tally()
    frames = own(live_frames(Source.parse(own(HttpCamera()).url), tally))
    next(frames)
    time.sleep(1.5)
    paused_until = time.monotonic()
    assert next(frames).time > paused_until - 0.5
    assert tally.dropped > 0
