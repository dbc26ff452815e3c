"""`crcstream evaluate`, on ORL faces as ready crops and pasted into whole photos."""

import json
import shutil

import cv2
import pytest
from PIL import Image
from typer import Typer
from typer.testing import CliRunner

from crcstream.cli.evaluate import evaluate
from crcstream.errors import InputError, SettingsError
from crcstream.evaluation.methods import METHODS
from tests.support.faces import PEOPLE, scene


@pytest.fixture(autouse=True)
def _leave_logging_to_pytest(monkeypatch):
    monkeypatch.setattr("crcstream.logs.start_logging", lambda *arguments: None)


def run(*arguments):
    app = Typer()
    app.command()(evaluate)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def results(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").splitlines()]


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crops")
    for number, photos in enumerate(PEOPLE[:8]):
        (person := folder / f"person {number}").mkdir()
        for photo in photos:
            shutil.copy(photo, person)
    return folder


def test_every_method_recognises_orl(crops):
    names = [*METHODS, "blocks-r-crc"]
    rows = results(
        crops, "--features=pixels", "--size=23x28", "--splits=1", *(f"--method={name}" for name in names)
    )
    assert [row["method"] for row in rows] == names
    for row in rows:
        assert (row["dimensions"], row["people"], row["probes"], row["strangers"]) == (23 * 28, 6, 30, 20)
        assert row["rank1"] >= 0.9 and row["method_ms"] > 0
        assert list(row["roc"].values()) == sorted(row["roc"].values())
        assert 0.3 < row["roc"]["0.1"] <= row["roc"]["1.0"] == row["rank1"]


def test_sweeps_are_repeatable_and_plotted(crops, tmp_path):
    flags = "--features=eigenfaces,fisherfaces", "--dimensions=2,20", "--occlusion=60", "--corruption=95"
    first, again = (
        {(row["features"], row["dimensions"], row["damage"]): row["rank1"] for row in rows}
        for rows in (
            results(crops, *flags, "--method=lgsr:sigma=0.5", *more) for more in ([], ["--plots", tmp_path])
        )
    )
    assert first == again and len(first) == 12
    best = first["eigenfaces", 20, "none"]
    assert best > 0.9 and first["fisherfaces", 5, "none"] > 0.9
    assert (
        max(first["eigenfaces", *key] for key in [(2, "none"), (20, "occlusion"), (20, "corruption")]) < best
    )
    assert {file.stem: Image.open(file).format for file in tmp_path.iterdir()} == dict.fromkeys(
        ["roc", "occlusion", "corruption", "dimension"], "PNG"
    )


def test_the_table_has_a_row_per_default_and_no_open_set_rate_without_strangers(crops):
    header, *rows = (line.split() for line in run(crops, "--strangers=0", "--splits=1").splitlines())
    assert header[:3] == ["features", "dims", "method"]
    assert [(row[0], row[2]) for row in rows] == [
        (f, m) for f in ("eigenfaces", "lbp") for m in ("crc-rls", "nn")
    ]
    assert all(row[-4:-2] == ["-", "-"] for row in rows)


def test_sci_changes_the_rejection_and_not_the_names(crops):
    plain, sci = (results(crops, "--features=lbp", "--method=crc-rls", *more)[0] for more in ([], ["--sci"]))
    assert plain["rank1"] == sci["rank1"] and plain["roc"] != sci["roc"]


def test_whole_photos_go_through_the_daemons_pipeline_and_bad_files_are_skipped(models, tmp_path, caplog):
    for person in range(4):
        (folder := tmp_path / str(person)).mkdir()
        for photo in range(4):
            cv2.imwrite(str(folder / f"{photo}.jpg"), scene(person, photo=photo))
    (tmp_path / "0" / "notes.txt").write_text("not a photo")
    cv2.imwrite(str(tmp_path / "1" / "wall.jpg"), 0 * scene(0))
    daemon, _, nearest = results(tmp_path, "--splits=1")
    assert (daemon["method"], daemon["features"], daemon["enrolled"], daemon["strangers"]) == (
        "daemon",
        "sface",
        6,
        4,
    )
    assert daemon["roc"]["0.0"] == nearest["rank1"] == 1
    assert "notes.txt: skipped: not a picture" in caplog.text and "wall.jpg: skipped: no face" in caplog.text


@pytest.mark.parametrize(
    ("flag", "error", "message"),
    [
        ("--method=magic", SettingsError, "'magic' is not a method"),
        ("--method=daemon:svm", SettingsError, "the daemon's methods are"),
        ("--method=lgsr:beta=1", SettingsError, "'beta=1' is not NAME=VALUE"),
        ("--method=r-crc:alpha=much", SettingsError, "alpha must be a number"),
        ("--method=blocks-svm", SettingsError, "only the papers' methods"),
        ("--method=blocks-lrc", SettingsError, "needs --features pixels"),
        ("--features=gabor", SettingsError, "'gabor' is not a kind of features"),
        ("--size=40", SettingsError, "--size needs 2 numbers"),
        ("--occlusion=10,nan", SettingsError, "from 0 to 100"),
        ("--occluder=absent.png", InputError, "absent.png"),
        ("--size=6x6", InputError, "too small"),
        ("--train=10", InputError, "at least 11 pictures"),
    ],
)
def test_a_wrong_flag_is_explained(crops, flag, error, message):
    with pytest.raises(error, match=message):
        run(crops, flag)


def test_a_folder_without_people_is_explained(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        run(tmp_path / "absent")
    with pytest.raises(InputError, match="one folder of pictures per person"):
        run(tmp_path)
    (tmp_path / "someone").mkdir()
    (tmp_path / "someone" / "empty.jpg").touch()
    with pytest.raises(InputError, match="none of the 1 files"):
        run(tmp_path, "--crops")
