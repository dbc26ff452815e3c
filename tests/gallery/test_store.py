"""Durability and the format. These use made-up features, and so need no model."""

import itertools
import os
import random
import resource
import signal
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crcstream import Gallery
from crcstream.errors import GalleryError
from crcstream.gallery import draft
from crcstream.gallery.search import Search
from crcstream.gallery.snapshot import Snapshot
from tests.support.synthetic import add_person, empty_gallery, features_of

VERSION_1 = Path(__file__).with_name("version-1.zip")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def people(tmp_path):
    gallery = empty_gallery(tmp_path / "gallery")
    for number in range(3):
        add_person(gallery, number)
    return gallery


def names(gallery):
    return {person.name for person in gallery.people()}


def closest(gallery, number):
    return gallery.read(
        lambda snapshot: snapshot.names[Search(snapshot, "crc-rls").find(features_of(number)).person]
    )


def forked(work):
    """A real process that skips a second of imports."""
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:  # noqa: BLE001 the child must never return into pytest
        os._exit(1)
    os._exit(0)


def test_200_enrolments_killed_at_random_lose_nothing_acknowledged(people):
    start = time.monotonic()
    add_person(people, 3)
    lifetime, chance, acknowledged = 2 * (time.monotonic() - start), random.Random(0), names(people)
    for attempt in range(200):
        reader, writer = os.pipe()

        def enrol(first=100 * (attempt + 1), writer=writer):
            for number in itertools.count(first):
                add_person(people, number)
                os.write(writer, f"{number} ".encode())

        pid = forked(enrol)
        time.sleep(chance.uniform(0, lifetime))
        os.kill(pid, signal.SIGKILL)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
        os.close(writer)
        with os.fdopen(reader) as pipe:
            acknowledged |= set(pipe.read().split())
        assert acknowledged <= names(people)
    assert people.verify() == []
    add_person(people, 4)
    assert set(os.listdir(people.path / "objects")) == people.read(Snapshot.digests)


def test_two_writers_and_a_reader_at_once(people):
    writers = [
        forked(lambda first=first: [add_person(people, first + i) for i in range(20)]) for first in (100, 200)
    ]
    for _ in range(200):
        assert closest(people, 1) == "1"
    assert [os.waitpid(pid, 0)[1] for pid in writers] == [0, 0]
    assert len(names(people)) == 43


@pytest.mark.parametrize("room", [100, 50_000, 100_000])
def test_a_full_disk_loses_nothing(people, room):
    for number in range(3, 60):
        add_person(people, number, samples=2)
    before = sorted(people.path.rglob("*"))

    def enrol():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(GalleryError, match="cannot write to the gallery"):
            add_person(people, 99)

    assert os.waitpid(forked(enrol), 0)[1] == 0
    assert sorted(people.path.rglob("*")) == before
    assert people.verify() == []


def test_verify_finds_a_flipped_byte_in_any_file(people):
    chance = random.Random(0)
    for path in [path for path in people.path.rglob("*") if path.is_file()]:
        sound = path.read_bytes()
        damaged = bytearray(sound)
        damaged[chance.randrange(len(sound))] ^= 1
        path.write_bytes(damaged)
        with suppress(GalleryError):
            assert Gallery.open(people.path).verify(), path.name
        path.write_bytes(sound)
    assert people.verify() == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.integers(0, 99), st.integers(0, 2000), st.binary(max_size=6), st.booleans())
def test_malformed_files_give_an_error_and_never_another_answer(people, choice, position, inserted, truncate):
    files = sorted(path for path in people.path.rglob("*") if path.is_file())
    path = files[choice % len(files)]
    sound = path.read_bytes()
    path.write_bytes(sound[:position] + inserted + (b"" if truncate else sound[position:]))
    try:
        with suppress(GalleryError):
            assert closest(Gallery.open(people.path), 1) == "1"
    finally:
        path.write_bytes(sound)


def test_a_lost_manifest_does_not_let_a_new_gallery_sweep_the_crops_away(people):
    (people.path / "manifest.json").unlink()
    with pytest.raises(GalleryError, match="lost its manifest"):
        empty_gallery(people.path)


def test_a_change_rewrites_only_its_own_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(draft, "CHUNK_SAMPLES", 4)
    gallery = empty_gallery(tmp_path / "gallery")
    for number in range(6):
        add_person(gallery, number, samples=2)
    before = gallery.read(lambda snapshot: snapshot.manifest.chunks)
    gallery.remove("2")
    after = gallery.read(lambda snapshot: snapshot.manifest.chunks)
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]
    gallery.remove("3")
    assert [closest(gallery, number) for number in (0, 1, 4, 5)] == ["0", "1", "4", "5"]


def test_export_and_import_round_trip_and_merge(people, tmp_path):
    people.export(archive := tmp_path / "people.zip")
    copy = Gallery(people.settings.model_copy(update={"gallery": tmp_path / "copy"}))
    assert copy.import_(archive) == {"0": True, "1": True, "2": True}
    assert copy.read(Snapshot.digests) == people.read(Snapshot.digests)
    copy.remove("0")
    copy.rename("1", "renamed")
    assert copy.import_(archive) == {"0": True, "1": False, "2": False}
    assert names(copy) == {"0", "renamed", "2"}

    damaged = bytearray(archive.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    for content in (damaged, damaged[:1000], b"text"):
        archive.write_bytes(content)
        with pytest.raises(GalleryError, match="exported gallery"):
            copy.import_(archive)
    assert set(os.listdir(copy.path / "objects")) == copy.read(Snapshot.digests)


def test_a_version_1_gallery_opens_whole(tmp_path):
    """Made once by tests/support/synthetic.py. Never make it again: it stands for what users have stored."""
    with zipfile.ZipFile(VERSION_1) as archive:
        archive.extractall(tmp_path / "old")
    gallery = Gallery.open(tmp_path / "old")
    assert gallery.verify() == []
    assert [(person.name, person.samples) for person in gallery.people()] == [
        ("0", 2),
        ("1", 2),
        ("Zoë/..", 2),
    ]
    assert np.all(gallery.samples("1")["crop"] == 1)
    assert [closest(gallery, number) for number in range(3)] == ["0", "1", "Zoë/.."]
    add_person(gallery, 3)
    assert [closest(gallery, number) for number in (1, 3)] == ["1", "3"]


def test_a_newer_format_is_refused_by_name(people):
    (people.path / "manifest.json").write_text('{"format": 2, "other": []}')
    with pytest.raises(GalleryError, match="format 2"):
        people.people()
