"""Files through the whole daemon."""

import signal
import socket

import pytest

from crcstream import Event, Gallery
from crcstream.demo.film import Score, score
from tests.support.faces import FPS, LEFT, NAMES, PEOPLE, RIGHT, film, visit
from tests.support.processes import Served, json_lines, run, track_events

VISITS = [
    visit(0, 0.2, 2, LEFT),
    visit(5, 2, 4, LEFT),
    visit(1, 4, 6, LEFT),
    visit(2, 6, 8, LEFT),
    visit(6, 1, 3, RIGHT),
    visit(7, 3, 5, RIGHT),
]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("video") / "swaps.mp4", VISITS)


def serve(gallery, *arguments, status=0):
    publish = f"ipc://{gallery.parent}/e"
    return run(
        "serve",
        "--gallery",
        gallery,
        "--no-console",
        "--publish",
        publish,
        "--events",
        "-",
        *arguments,
        status=status,
    )


@pytest.mark.parametrize("method", ["crc-rls", "r-crc", "lgsr"])
def test_people_who_replace_each_other_are_told_apart(gallery, video, method):
    events = json_lines(serve(gallery, "--source", f"no={video}", "--method", method).stdout)
    assert score([Event(**event) for event in events], VISITS, FPS) == Score(3, 3, 3, 3, 0)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["state"] for event in events if event["type"] == "camera"] == ["online", "ended"]
    left = [event for event in events if event["type"] == "left"]
    assert sorted(event["track"] for event in left) == [1, 2, 3, 4, 5, 6]
    assert {(event["camera"], event["method"]) for event in left} == {("no", method)}
    assert next(event["frame"] for event in left if event["identity"] == NAMES[0]) < 2 * FPS


@pytest.mark.parametrize("method", ["crc-rls", "r-crc"])
def test_the_classic_preset(tmp_path, video, method):
    gallery = Gallery.open(tmp_path / "gallery", create=True, preset="classic", models=tmp_path / "none")
    # It knows a face only in a pose that it was shown, so the video's photos are among those enrolled.
    list(gallery.enroll_many((name, photos) for name, photos in zip(NAMES, PEOPLE, strict=False)))
    done = serve(gallery.path, "--source", video, "--method", method, "--models", tmp_path / "none")
    result = score([Event(**event) for event in json_lines(done.stdout)], VISITS, FPS)
    assert result == Score(3, 3, 3, 3, 0)
    assert not (tmp_path / "none").exists()


def test_one_frame_of_an_enrolled_face_names_nobody_and_a_hidden_face_keeps_its_track(gallery, tmp_path):
    flashes = [visit(0, start, start + 1 / FPS, LEFT) for start in (0, 1, 1.5 + 1 / 30, 3)]
    video = film(
        tmp_path / "v.mp4", [visit(5, 0, 4, LEFT), *flashes, visit(1, 0, 1.5, RIGHT), visit(1, 2.5, 4, RIGHT)]
    )
    events = json_lines(serve(gallery, "--source", video).stdout)
    assert [(e["type"], e["identity"]) for e in events if e["identity"]] == [
        ("identified", NAMES[1]),
        ("left", NAMES[1]),
    ]


def test_zones_and_the_smallest_face(gallery, video, tmp_path):
    (tmp_path / "config.yaml").write_text(
        f"cameras:\n  zoned: {{source: {video}, zones: [[0.5, 0, 0.5, 1]]}}\n"
        f"  near: {{source: {video}, min_face: 200}}"
    )
    tracks = track_events(json_lines(serve(gallery, "--config", tmp_path / "config.yaml").stdout))
    assert {(camera, box[0] > 320) for camera, _, _, _, box, _ in tracks} == {("zoned", True)}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_events_are_the_same_whatever_the_workers_the_load_and_the_faults(own, gallery, tmp_path, number):
    visits = [
        each._replace(start=each.start + 8 * i, end=each.end + 8 * i) for i in range(7) for each in VISITS
    ]
    video = film(tmp_path / "long.mp4", visits)
    calm = track_events(json_lines(serve(gallery, "--source", f"a={video}").stdout))
    daemon = own(Served(gallery, "--source", f"a={video}", "--source", f"b={video}", "--workers", 2))
    children = daemon.expect("identified") and daemon.children()
    children["worker-1"].send_signal(number)
    daemon.expect("left")
    children["ingest-1"].send_signal(number)
    assert daemon.process.wait(120) == 0
    assert "ingest-1 stopped" in daemon.log
    events = track_events(daemon.listen(0.2))
    assert [event for event in events if event[0] == "a"] == calm
    assert [event[1:] for event in events if event[0] == "b"] == [event[1:] for event in calm]


def test_a_bad_file_among_good_ones_is_reported_and_alone_it_fails(gallery, video, tmp_path):
    (bad := tmp_path / "bad.mp4").write_bytes(b"not a video" * 100)
    events = json_lines(serve(gallery, "--source", bad, "--source", video).stdout)
    assert [(e["state"], e["reason"]) for e in events if e["camera"] == "bad"] == [("offline", "bad_video")]
    assert any(event["type"] == "identified" for event in events)
    assert "no source could be read" in serve(gallery, "--source", bad, status=1).stderr
    assert serve(gallery, "--source", tmp_path / "absent.mp4", status=1).stderr.count("\n") == 1


def test_faces_at_the_edge_of_the_frame(gallery, tmp_path):
    visits = [visit(0, i, i + 1, (x, 180)) for i, x in enumerate((45, 35, 25, 595, 605))]
    events = json_lines(serve(gallery, "--source", film(tmp_path / "edge.mp4", visits)).stdout)
    assert [event["state"] for event in events if event["state"]] == ["online", "ended"]
    assert {event["identity"] for event in events} == {None, NAMES[0]}


def test_a_playlist_file_cannot_make_it_contact_a_server(gallery, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        segment = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{segment}\n#EXT-X-ENDLIST\n"
        )
        serve(gallery, "--source", tmp_path / "a.m3u8", status=1)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_demo_with_models_and_without(own, models, tmp_path):
    from tests.support.hub import Hub

    assert "8 of 8 enrolled people named, 4 of 4 strangers rejected, 0 wrong" in run("demo").stdout
    done = run("demo", "--json", "--models", tmp_path, env={"HF_ENDPOINT": own(Hub({})).url})
    assert "classic" in done.stderr
    assert sum(event["type"] == "identified" for event in json_lines(done.stdout)) >= 4
