import re
from pathlib import Path

import pytest

from crcstream import places
from crcstream.addresses import Source
from crcstream.config import load_settings, name_sources
from crcstream.errors import SettingsError

ROOT = Path(__file__).parents[1]


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **flags):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "config.yaml", **flags)

    return load


def test_a_flag_beats_the_environment_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("CRCSTREAM_WORKERS", "3")
    monkeypatch.setenv("CRCSTREAM_METHOD", "lgsr")
    monkeypatch.setenv("CRCSTREAM_JOURNAL__DAYS", "1")
    settings = load(
        "workers: 2\nmethod: r-crc\nmin_face: 50\njournal: {days: 9, max_events: 5}", workers=4, method=None
    )
    assert (settings.workers, settings.method, settings.min_face) == (4, "lgsr", 50)
    assert (settings.journal.days, settings.journal.max_events) == (1, 5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_and_names_that_yaml_would_convert(load, encoding, tmp_path):
    text = "gallery: people\r\nmqtt:\r\ncameras:\r\n  no: 0\r\n  0123: clip.mp4\r\n"
    text += "  Tür: {source: 'rtsp://h', password: 0777}\r\n"
    settings = load(text, encoding)
    assert settings.gallery == tmp_path / "people"
    sources = {name: camera.locate().address for name, camera in settings.cameras.items()}
    assert sources == {"no": "/dev/video0", "0123": str(tmp_path / "clip.mp4"), "Tür": "rtsp://:0777@h"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("workrs: 2", "workrs: no such setting; did you mean workers?"),
        ("workers: two", "workers: should be a valid integer"),
        ("method: crc", "method: should be 'crc-rls', 'r-crc' or 'lgsr'"),
        ("false_name_rate: 5", "false_name_rate: should be less than or equal to 0.1"),
        ("cameras: {door: {min_face: 40}}", "cameras.door.source: is missing"),
        ("cameras: [0]", "cameras should hold `key: value` lines"),
        ("cameras: {door: {source: 0, zones: [[0.5, 0, 0.9, 1]]}}", "cameras.door.zones.0: a zone is"),
        ("cameras: {door: 'ftp://u:hunter2@h'}", "cameras.door.source: ftp:// is not a camera address"),
        ("cameras:\n  door: 0\n  door: 1", "line 3: 'door' is set twice"),
        ("cameras:\n  door:\n    password: @hunter2", "line 3: this is not valid YAML"),
        ("publish: localhost:5555", "publish: 'localhost:5555' is not an endpoint"),
        ("just text", "the file should hold"),
    ],
)
def test_errors_name_the_key_and_the_fix_and_no_password(load, text, complaint):
    with pytest.raises(SettingsError, match=re.escape(complaint)) as caught:
        load(text)
    assert "hunter2" not in str(caught.value)


def test_the_system_service_is_found_where_it_is_installed(monkeypatch, tmp_path):
    monkeypatch.delenv("CRCSTREAM_CONFIG")
    monkeypatch.setattr(places, "SYSTEM_SETTINGS", tmp_path / "config.yaml")
    assert load_settings().gallery == places.user_data() / "gallery"
    places.SYSTEM_SETTINGS.write_text("workers: 2")
    settings = load_settings()
    assert (settings.workers, str(settings.gallery)) == (2, "/var/lib/crcstream/gallery")
    assert settings.feed == "ipc:///run/crcstream/events.sock"


def test_sources_get_distinct_names():
    sources = ["0", "a/clip.mp4", "b/clip.mkv", "front door=rtsp://u:a=b@h/x", "rtsp://u:p@cam:554/x?a=b"]
    assert list(name_sources(sources)) == ["video0", "clip", "clip-2", "front door", "cam"]
    with pytest.raises(SettingsError, match="two sources"):
        name_sources(["a=0", "a=1"])


@pytest.mark.parametrize("login", ["u:@ :/#%?z", "u:%40%20%3A%2F%23%25%3Fz"])
def test_a_password_in_an_address_may_be_raw_or_encoded(login):
    source = Source.parse(f"rtsp://{login}@h:554/path?password=x")
    assert source.address == "rtsp://u:%40%20%3A%2F%23%25%3Fz@h:554/path?password=x"
    assert repr(source) == "Source(kind='stream', shown='rtsp://h:554')"


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda path: path.name)
def test_the_example_settings_load(path):
    assert load_settings(path).model_fields_set
