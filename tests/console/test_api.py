"""The HTTP API of one real daemon. Each test leaves the three enrolled people as it found them."""

import json
import re
import select
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import cv2
import httpx
import msgspec
import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from crcstream import Gallery, Identifier
from crcstream.console.darkroom import MAX_WAITING, NICENESS
from crcstream.console.gate import MAX_BODY
from tests.console.daemon import TOKEN, Site, photo, photos
from tests.support.cameras import HttpCamera
from tests.support.faces import NAMES, scene
from tests.support.processes import eventually

DOOR = 'front/door "1"'


@pytest.fixture(scope="module")
def camera():
    with closing(HttpCamera()) as camera:
        yield camera


@pytest.fixture(scope="module")
def site(enrolled, camera, tmp_path_factory):
    gallery = Path(shutil.copytree(enrolled, tmp_path_factory.mktemp("api") / "gallery"))
    with closing(Site(gallery, "--source", f"{DOOR}={camera.url}")) as site:
        site.expect("camera", state="online")
        yield site


@pytest.fixture
def vacant(site, camera):
    camera.picture = scene()
    eventually(lambda: not site.status().cameras[0].tracks)


def mapped(site):
    return Path(f"/proc/{site.children()['console'].pid}/maps").read_text()


def test_the_framework_waits_for_a_caller_and_the_models_for_a_photo(site):
    assert "numpy" not in mapped(site)
    assert site.healthy() and site.people()
    assert site.http.get(f"/api/people/{NAMES[1]}/samples/0").headers["content-type"] == "image/jpeg"
    assert not re.search("cv2|llvmlite|onnxruntime", mapped(site))


def test_everything_but_health_and_the_sign_in_page_needs_the_token(site):
    paths = site.get("/openapi.json")["paths"]
    assert {"/api/people", "/api/identify", "/api/events", "/api/cameras", "/metrics"} < set(paths)
    guarded = [(method, re.sub(r"{\w+}", "0", path)) for path in paths for method in paths[path]]
    guarded += [("get", path) for path in ("/docs", "/openapi.json", "/nothing", "/static/%2e%2e/gate.py")]
    with httpx.Client(base_url=site.url, trust_env=False) as stranger:
        for method, path in guarded:
            for header in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": b"Bearer \xff"}):
                status = stranger.request(method, path, headers=header).status_code
                assert status == (200 if path == "/healthz" else 401), path
        assert stranger.get("/api/people", params={"token": TOKEN}).status_code == 401
        page = stranger.get("/")
    assert page.status_code == 200 and "default-src 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 400),
        ({"Host": "127.0.0.1.example"}, 400),
        ({"Host": "["}, 400),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused_even_with_the_token(site, headers, status):
    answer = site.http.get("/api/people", headers=headers)
    assert answer.status_code == status and "access-control-allow-origin" not in answer.headers


def test_identify_answers_as_the_library_does_in_every_form(site):
    picture = cv2.imencode(".png", scene(0, 5))[1].tobytes()
    matches = Identifier(Gallery.open(site.gallery)).identify(picture)
    assert {match.identity for match in matches} == {NAMES[0], None}
    for form in (
        {"content": picture},
        {"content": picture, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": iter([picture[:99], picture[99:]])},
        {"files": {"photo": picture}},
        {"files": {"file": ("../../me.png", picture)}},
    ):
        answer = site.http.post("/api/identify", **form)
        assert answer.json() == {"faces": json.loads(msgspec.json.encode(matches))}
    threads = site.children()["console"].threads()
    assert min(19, psutil.Process().nice() + NICENESS) in {psutil.Process(t.id).nice() for t in threads}


@pytest.mark.parametrize(
    ("method", "path", "form", "status", "cause"),
    [
        ("POST", "/api/identify", {}, 422, "no photo"),
        ("POST", "/api/identify", {"content": b"text"}, 422, "not a picture"),
        ("POST", "/api/identify", {"files": photos(0, [0, 1])}, 422, "one photo"),
        ("POST", "/api/identify", {"headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ("POST", "/api/people", {"files": photos(4, [0])}, 422, "no name"),
        ("POST", "/api/people?name=a%0Ab", {"files": photos(4, [0])}, 422, "control character"),
        ("POST", "/api/people?name=a", {"files": [("photo", b"x")] * 101}, 400, "100"),
        ("POST", "/api/people?name=a", {"content": b"text"}, 422, "not a picture"),
        ("DELETE", "/api/people/nobody", {}, 404, "nobody called"),
        ("DELETE", f"/api/people/{NAMES[1]}/samples/5", {}, 404, "no such sample"),
        ("DELETE", f"/api/people/{NAMES[1]}/samples/0?revision=old", {}, 409, "changed"),
        ("PATCH", f"/api/people/{NAMES[1]}", {"json": {"name": NAMES[2]}}, 409, "already enrolled"),
        ("PATCH", f"/api/people/{NAMES[1]}", {"json": {}}, 422, "name"),
        ("GET", "/api/events?since=soon", {}, 422, "not a time"),
        ("GET", "/api/events?type=seen", {}, 422, "identified"),
        ("GET", "/api/events?limit=10001", {}, 422, "10000"),
        ("GET", "/api/cameras/snapshot?camera=attic", {}, 404, "no camera"),
        ("POST", "/api/cameras/capture", {"json": {"name": "a", "camera": "attic.mp4"}}, 404, "no camera"),
        ("GET", "/api/review/999/crop", {}, 404, "no longer"),
    ],
)  # fmt: skip
def test_bad_input_is_refused_with_its_cause(site, method, path, form, status, cause):
    answer = site.http.request(method, path, **form)
    assert answer.status_code == status and cause in answer.json()["detail"]
    assert {name: person["samples"] for name, person in site.people().items()} == dict.fromkeys(NAMES, 5)


def start_upload(site, length):
    connection = socket.create_connection(("127.0.0.1", int(site.address.split(":")[1])), timeout=90)
    head = f"Host: {site.address}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {length}"
    connection.sendall(f"POST /api/identify HTTP/1.1\r\n{head}\r\n\r\n".encode())
    return connection


def test_uploads_are_limited_in_size_and_in_number(site, own):
    assert b" 413 " in own(start_upload(site, MAX_BODY + 1)).recv(99)
    assert site.http.post("/api/identify", content=iter([bytes(MAX_BODY // 8)] * 9)).status_code == 413
    stalled = [own(start_upload(site, 9)) for _ in range(MAX_WAITING + 1)]
    [refused] = eventually(lambda: select.select(stalled, [], [], 0)[0])
    assert b" 503 " in refused.recv(99)
    assert site.healthy()
    for connection in stalled:
        connection.close()
    eventually(lambda: site.http.post("/api/identify", content=b"x").status_code == 422)
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda i: site.http.post("/api/identify", content=photo(i % 3)), range(6))
    assert [answer.json()["faces"][0]["identity"] for answer in answers] == NAMES * 2


def test_a_person_from_enrolment_to_erasure(site):
    name, renamed = "<b>a/samples</b> 100%2F?#", "AC/DC"
    files = [*photos(3, [0, 1, 2, 2]), ("photo", ("notes.txt", b"text")), *photos(0, [7])]
    outcomes = site.http.post("/api/people", data={"name": name}, files=files).json()["outcomes"]
    assert [outcome["added"] for outcome in outcomes] == [1, 1, 1, 0, 0, 0]
    assert outcomes[3]["duplicate"] and "not a picture" in outcomes[4]["reason"] and outcomes[5]["held_back"]
    path = f"/api/people/{quote(name, safe='')}"
    assert site.http.post(f"{path}/samples", content=photo(3, 4)).json()["added"] == 1
    assert site.http.post(f"{path}/exclusions", files=photos(6, [0])).json()["added"] == 1
    assert site.http.delete(f"{path}/samples/1").status_code == 204
    kept = [(sample["origin"], sample["excluded"]) for sample in site.get(f"{path}/samples")]
    assert kept == [("0.pgm", False), ("2.pgm", False), ("photo", False), ("0.pgm", True)]
    shown = cv2.imdecode(
        np.frombuffer(site.http.get(f"{path}/samples/1").content, np.uint8), cv2.IMREAD_COLOR
    )
    assert cv2.PSNR(shown, Gallery.open(site.gallery).samples(name)["crop"][1]) > 35
    assert site.http.patch(path, json={"name": renamed}).json()["name"] == renamed
    assert site.http.post("/api/identify", content=photo(3)).json()["faces"][0]["identity"] == renamed
    assert site.http.delete(f"/api/people/{renamed}").status_code == 204
    assert str(site.gallery) not in mapped(site)
    assert site.http.post("/api/identify", content=photo(3)).json()["faces"][0]["identity"] is None


def test_the_gallery_is_let_go_after_a_photo_and_on_an_erasure_elsewhere(site):
    gallery = Gallery.open(site.gallery)
    gallery.enroll("guest", photo(4, 0))
    assert site.http.post("/api/identify", content=photo(4, 0)).json()["faces"][0]["identity"] == "guest"
    gallery.remove("guest")
    eventually(lambda: str(site.gallery) not in mapped(site))
    # An exception's traceback holds on to whatever the request had mapped.
    assert site.http.post("/api/identify", content=b"text").status_code == 422
    assert site.http.patch(f"/api/people/{NAMES[1]}", json={"name": NAMES[2]}).status_code == 409
    eventually(lambda: str(site.gallery) not in mapped(site))


def test_a_visit_reaches_the_stream_the_preview_the_history_and_the_metrics(site, camera, vacant):
    def streamed(answer):
        return (json.loads(line[6:]) for line in answer.iter_lines() if line.startswith("data: "))

    with site.http.stream("GET", "/api/events/stream", params={"type": "identified"}) as answer:
        arrival = site.show(camera, scene(1), "identified")
        assert next(streamed(answer)) == arrival
    [face] = site.get("/api/cameras/preview", camera=DOOR, width=64)["faces"]
    assert (face["identity"], face["track"]) == (NAMES[1], arrival["track"])
    assert site.http.get("/api/cameras/snapshot", params={"camera": DOOR}).content[:2] == b"\xff\xd8"
    with site.http.stream(
        "GET", "/api/events/stream", headers={"Last-Event-ID": str(arrival["seq"] - 1)}
    ) as answer:
        events = streamed(answer)
        assert next(events) == arrival
        departure = site.show(camera, scene(), "left")
        assert next(events) == departure
    assert site.get("/api/events", person=NAMES[1], camera=DOOR, since="1h") == [arrival, departure]
    assert site.get("/api/events", before=departure["seq"], limit=1) == [arrival]
    assert [(c["name"], c["state"]) for c in site.get("/api/cameras")] == [(DOOR, "online")]

    text = site.http.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {
        (sample.name.removeprefix("crcstream_"), *sample.labels.values()): sample.value for sample in samples
    }
    assert values["up",] == values["camera_online", DOOR] == 1 and values["gallery_people",] == 3
    assert values["events_total", "identified"] >= 1 and values["latency_seconds_count", DOOR] >= 1
    assert values["frames_total", DOOR] > 0 and NAMES[1] not in text


def test_capture_takes_only_the_chosen_face(site, camera, vacant):
    stranger = site.show(camera, scene(0, 7), "rejected")
    order = {"name": "new", "camera": DOOR, "seconds": 0.2}
    assert "2 faces" in site.http.post("/api/cameras/capture", json=order).json()["detail"]
    assert (
        "not in view" in site.http.post("/api/cameras/capture", json=order | {"track": 999}).json()["detail"]
    )
    assert site.http.post("/api/cameras/capture", json=order | {"track": stranger["track"]}).json()["added"]
    assert site.expect("identified", identity="new")["track"] == stranger["track"]
    assert site.http.delete("/api/people/new").is_success


def test_recognition_goes_on_without_the_console(site, camera, vacant):
    console = site.children()["console"]
    console.send_signal(signal.SIGSTOP)
    assert site.show(camera, scene(2), "identified")["identity"] == NAMES[2]
    assert site.healthy() and site.children()["console"].pid != console.pid
