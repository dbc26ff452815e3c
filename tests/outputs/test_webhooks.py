import hashlib
import hmac
import json
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crcstream import Gallery
from crcstream.journal import Journal
from crcstream.outputs.backlog import IN_MEMORY, Backlog
from crcstream.outputs.roster import Roster
from crcstream.outputs.webhooks import Sender
from crcstream.records import Event
from crcstream.settings import Settings, Webhook
from tests.support.faces import NAMES, film, visit
from tests.support.processes import eventually, json_lines, run


class Receiver:
    """Answers a path with the status in `statuses`, or 204. `/trickle` never finishes its headers."""

    def __init__(self):
        self.requests, self.statuses, receiver = [], {}, self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = receiver.statuses.get(self.path, 204)
                receiver.requests.append((self.path, self.headers, body))
                self.send_response(status)
                with suppress(OSError):
                    while self.path == "/trickle":
                        self.send_header("X-More", "soon")
                        self.flush_headers()
                        time.sleep(0.05)
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def events(self, path):
        return [json.loads(body) for where, _, body in self.requests if where == path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


@pytest.fixture
def receiver(own):
    return own(Receiver())


def test_events_are_signed_filtered_and_resumed_without_an_erased_name(receiver, gallery, tmp_path):
    video = film(tmp_path / "door.mp4", [visit(0, 0, 1), visit(1, 1.6, 2.6)])
    hooks = [
        {"url": f"{receiver.url}/up", "secret": "s3cret"},
        {"url": f"{receiver.url}/k3y", "types": ["identified"]},
    ]
    (config := tmp_path / "config.yaml").write_text(json.dumps({"webhooks": hooks, "log_level": "debug"}))
    command = (
        "serve",
        "--gallery",
        gallery,
        "--config",
        config,
        "--source",
        video,
        "--no-console",
        "--events",
        "-",
    )
    receiver.statuses["/k3y"] = 503
    first = run(*command, env={"HTTP_PROXY": receiver.url, "NO_PROXY": "", "no_proxy": ""})
    published = [event for event in json_lines(first.stdout) if event["track"]]
    assert receiver.events("/up") == published and len(published) == 4
    for path, headers, body in receiver.requests:
        signature = "sha256=" + hmac.new(b"s3cret", body, hashlib.sha256).hexdigest()
        assert headers["X-Crcstream-Signature"] == (signature if path == "/up" else None)
    assert {event["seq"] for event in receiver.events("/k3y")} == {published[0]["seq"]}
    assert "webhook 2: the answer was HTTP 503" in first.stderr
    assert "k3y" not in first.stderr and "s3cret" not in first.stderr

    Gallery.open(gallery).remove(NAMES[0])
    Gallery.open(gallery).rename(NAMES[1], "renamed")
    receiver.requests.clear()
    receiver.statuses.clear()
    second = run(*command)
    assert [event["identity"] for event in receiver.events("/k3y")] == [None, "renamed", "renamed"]
    assert receiver.events("/up") == [event for event in json_lines(second.stdout) if event["track"]]


@pytest.fixture
def send(gallery, receiver):
    """Starts a sender of two events, to a path of the receiver."""
    senders = []

    def send(path, **options):
        roster = Roster(gallery)
        senders.append(
            Sender(1, Webhook(url=receiver.url + path, **options), Settings(gallery=gallery), roster)
        )
        for seq in (1, 2):
            senders[-1].backlog.add(roster.sealed(Event(seq=seq, type="identified", identity=NAMES[0])))
        senders[-1].start()
        return senders[-1]

    yield send
    for sender in senders:
        sender.backlog.close()
        sender.join()


@pytest.mark.parametrize(
    ("path", "status", "attempts"), [("/a", 500, 2), ("/a", 404, 1), ("/a", 307, 1), ("/trickle", 200, 2)]
)
def test_attempts_are_bounded_and_the_next_event_follows(receiver, send, path, status, attempts):
    receiver.statuses[path] = status
    sender = send(path, retries=1, timeout=0.5 if path == "/trickle" else 60)
    eventually(lambda: sender.backlog.cursor.read())
    assert [event["seq"] for event in receiver.events(path)].count(1) == attempts
    eventually(lambda: receiver.events(path)[-1]["seq"] == 2)
    assert not receiver.events("/elsewhere")


def test_a_retry_loses_a_name_that_was_erased_meanwhile(receiver, send, gallery):
    receiver.statuses["/a"] = 500
    send("/a")
    assert eventually(lambda: receiver.events("/a"))[0]["identity"] == NAMES[0]
    Gallery.open(gallery).remove(NAMES[0])
    receiver.statuses.clear()
    eventually(lambda: receiver.events("/a")[-1]["seq"] == 2)
    assert [event["identity"] for event in receiver.events("/a")[-2:]] == [None, None]


@pytest.mark.parametrize(("days", "first"), [(7, 3), (0, 13)])
def test_what_overflows_memory_comes_from_the_journal_and_the_past_is_not_sent(gallery, days, first):
    events = [Event(seq=seq, type="left" if seq % 2 else "heartbeat") for seq in range(1, IN_MEMORY + 13)]
    with closing(Journal(gallery)) as journal:
        journal.append([(event, time.time(), None) for event in events[:2]])
        settings = Settings(gallery=gallery, journal={"days": days})
        backlog = Backlog(Webhook(url="http://127.0.0.1/"), settings, Roster(gallery))
        journal.append([(event, time.time(), None) for event in events[2:]])
    for event in events[2:]:
        backlog.add(event)
    backlog.close()
    for seq in range(first, len(events), 2):
        assert backlog.take().seq == seq
        backlog.advance(seq)
    assert backlog.take() is None
