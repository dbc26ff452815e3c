import json
import re
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crcstream import Gallery
from crcstream.errors import SettingsError
from crcstream.outputs.connection import Connection, Login
from crcstream.outputs.home import Home, slug
from crcstream.records import Event
from crcstream.settings import Mqtt
from tests.outputs.mosquitto import PASSWORD, USER, Mosquitto
from tests.support.cameras import HttpCamera
from tests.support.faces import NAMES, scene
from tests.support.processes import Served, eventually

DOOR = "Tür/#+ {{ 1 }}"
DISCOVERY = r"homeassistant/(binary_)?sensor/[\w-]+/[\w-]+/config"


@pytest.fixture
def broker(own, tmp_path):
    return own(Mosquitto(tmp_path))


def login(broker):
    secure = {"username": USER, "password": PASSWORD, "ca_file": str(broker.certificate)}
    return {"host": "127.0.0.1", "port": broker.port} | secure


def entities(retained):
    """Each entity's state by its name, found as Home Assistant finds it."""
    configs = [
        json.loads(text) for topic, text in retained.items() if re.fullmatch(DISCOVERY, topic, re.ASCII)
    ]
    assert len({config["unique_id"] for config in configs}) == len(configs)
    states = {}
    for config in configs:
        available = retained.get(config["availability_topic"]) == "online"
        state = retained.get(config["state_topic"]) if available else "unavailable"
        if available and state and config.get("value_template") == "{{ value_json.name }}":
            state = json.loads(state)["name"]
        states[config["name"]] = state
    return states


def test_the_broker_follows_visits_renames_and_erasures_through_every_outage(broker, gallery, own, tmp_path):
    camera, people, config = own(HttpCamera()), Gallery.open(gallery), tmp_path / "config.yaml"
    config.write_text(json.dumps({"mqtt": login(broker), "cameras": {DOOR: camera.url}}))
    daemon = own(Served(gallery, "--config", config))

    def shows(last, presence):
        wanted = {f"{DOOR} camera": "online", f"{DOOR} last person": last} | presence
        eventually(lambda: entities(broker.retained()) == wanted)

    shows(None, dict.fromkeys(NAMES, "OFF"))
    with broker.watch() as heard:
        camera.picture = scene(0)
        [message] = eventually(
            lambda: [m for m in heard if m.topic.startswith("crcstream/event/identified/")]
        )
    assert json.loads(message.payload) == daemon.expect("identified")
    shows(NAMES[0], dict.fromkeys(NAMES, "OFF") | {NAMES[0]: "ON"})

    # The last will; and its successor knows who is still there.
    with broker.watch() as heard:
        daemon.children()["mqtt"].send_signal(signal.SIGKILL)
        eventually(lambda: ("crcstream/status", b"offline") in [(m.topic, m.payload) for m in heard])
    shows(NAMES[0], dict.fromkeys(NAMES, "OFF") | {NAMES[0]: "ON"})

    # An erasure and a new name while the broker is down, with the old ones on its disk.
    broker.close()
    people.remove(NAMES[0])
    people.rename(NAMES[1], "a/b #+")
    broker.start()
    shows(None, {"a/b #+": "OFF", NAMES[2]: "OFF"})
    assert not re.search(f"Neil|{NAMES[1]}", str(broker.retained()))

    # A broker that has lost everything.
    broker.close()
    camera.picture = scene(2)
    daemon.expect("identified", identity=NAMES[2])
    broker.start(forget=True)
    shows(NAMES[2], {"a/b #+": "OFF", NAMES[2]: "ON"})

    # An erasure while the daemon is down, which comes back under another prefix.
    assert daemon.stop() == 0 and PASSWORD not in daemon.log
    assert set(entities(broker.retained()).values()) == {"unavailable"}
    people.remove(NAMES[2])
    config.write_text(
        json.dumps({"mqtt": login(broker) | {"topic": "home/faces"}, "cameras": {DOOR: camera.url}})
    )
    own(Served(gallery, "--config", config))
    shows(None, {"a/b #+": "OFF"})
    assert not re.search(f"{NAMES[2]}|crcstream/person", str(broker.retained()))
    assert not re.search("Neil|person [bc]|a/b", (gallery / "outputs" / "mqtt.json").read_text())


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"password": "wrong"}, "refused the login"), ({"ca_file": None, "tls": True}, "not trusted")],
)
def test_a_failed_connection_names_its_cause(broker, change, cause):
    connection = Connection(Login(Mqtt(**login(broker) | change), "test"), "status", ["#"])
    assert cause in eventually(lambda: connection.fault) and not connection.up


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"password": "x"}, "username"),
        ({"ca_file": __file__}, "no PEM"),
        ({"host": "mqtt://u:p@h"}, "bare name"),
    ],
)
def test_wrong_settings_are_refused(change, cause):
    with pytest.raises(SettingsError, match=cause):
        Login(Mqtt(**{"host": "127.0.0.1"} | change), "test")


@given(st.lists(st.text(min_size=1) | st.text("aA _-/é", min_size=1), unique=True))
def test_ids_are_safe_and_distinct_for_any_names(names):
    slugs = {slug(name) for name in names}
    assert len(slugs) == len(names) and all(re.fullmatch(r"[a-zA-Z0-9_-]+", text) for text in slugs)


def test_someone_is_present_until_they_have_left_every_camera():
    home, present = Home(Mqtt(host="127.0.0.1", discovery=False)), []
    for kind, camera in (("identified", "a"), ("identified", "b"), ("left", "a"), ("left", "b")):
        home.hear(Event(type=kind, camera=camera, track=1, identity="id"))
        present.append(len(home.presence_topics()))
    assert present == [1, 1, 1, 0]
    assert home.of_people({"id": "name"}) == {"crcstream/person/id/presence": b"OFF"}
