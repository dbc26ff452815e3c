import json

import pytest
import typer
from typer.testing import CliRunner

from crcstream import Gallery, Identifier
from crcstream.calibrate import calibrate, reset
from crcstream.cli import calibrate as command
from crcstream.errors import GalleryError, InputError, SettingsError
from tests.support.faces import NAMES, PEOPLE, film, visit

STRANGERS = [photos[0] for photos in PEOPLE[3:]]


def manifest(gallery):
    return gallery.read(lambda snapshot: snapshot.manifest)


def run(*arguments):
    app = typer.Typer()
    app.command()(command.calibrate)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_keeps_three_numbers_and_can_be_undone(gallery):
    people = Gallery.open(gallery)
    files = sorted(gallery.rglob("*"))
    result = calibrate(people, STRANGERS)
    assert (result.faces, result.still_named, result.miss_rate) == (len(STRANGERS), 0, 0)
    assert result.false_name_rate <= 0.00101
    assert set(manifest(people).calibration) == {"shift", "stretch", "strangers"}
    assert sorted(gallery.rglob("*")) == files
    assert [match.identity for match in Identifier(people).identify(PEOPLE[1][9])] == [NAMES[1]]
    assert reset(people) and manifest(people).calibration is None
    assert not reset(people)


def test_notices_an_enrolled_person_in_a_video(gallery, tmp_path):
    video = film(tmp_path / "hall.mp4", [visit(0, 0, 1), visit(5, 1.2, 2.2)])
    (notes := tmp_path / "notes.txt").write_text("not a picture")
    result = calibrate(Gallery.open(gallery), [video, notes])
    assert result.enrolled == [(str(video), NAMES[0])]
    assert (result.faces, [file for file, _ in result.skipped]) == (1, [str(notes)])


def test_nothing_usable_changes_nothing(gallery, tmp_path):
    people = Gallery.open(gallery)
    before = manifest(people)
    with pytest.raises(InputError, match="someone enrolled"):
        calibrate(people, PEOPLE[0][8:])
    with pytest.raises(InputError, match=r"missing\.jpg"):
        calibrate(people, [tmp_path / "missing.jpg"])
    with pytest.raises(GalleryError, match="nobody is enrolled"):
        calibrate(Gallery.open(tmp_path / "empty", create=True), STRANGERS)
    assert manifest(people) == before


def test_the_command_takes_several_paths_and_reports_both_rates(gallery, monkeypatch):
    monkeypatch.setattr("crcstream.logs.start_logging", lambda *settings: None)
    printed = run("--strangers", *STRANGERS[:3], "--gallery", gallery)
    assert "3 faces" in printed and "false-name rate" in printed and "miss rate: 0.0%" in printed
    assert json.loads(run("--gallery", gallery, "--json", "--strangers", STRANGERS[0]))["faces"] == 1
    assert "removed" in run("--reset", "--gallery", gallery)
    with pytest.raises(SettingsError, match="either"):
        run("--gallery", gallery)
