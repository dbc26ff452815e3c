import shutil
import signal

import cv2
import psutil
import pytest

from tests.support.faces import NAMES, PEOPLE, scene
from tests.support.processes import Background, eventually, json_lines, run


def test_a_gallerys_whole_life(models, tmp_path):
    tree, gallery = tmp_path / "tree", ("--gallery", tmp_path / "gallery")
    for name, person in (("Zoe\u0308", 0), ("b", 1)):
        shutil.copytree(
            PEOPLE[person][0].parent, tree / name, ignore=shutil.ignore_patterns("[6-9].pgm", "10.pgm")
        )
    for clutter in ("b/Thumbs.db", "b/._1.pgm", ".DS_Store", "b/notes.txt", "stray.jpg"):
        (tree / clutter).write_text("not a photo")
    done = run("enroll", "--tree", tree, *gallery)
    assert "Added 10 samples for 2 people; 1 file skipped." in done.stdout
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        f"{tree}/stray.jpg",
        f"{tree}/b/notes.txt",
    ]

    run("gallery", "rename", "b", "-", *gallery)
    run("gallery", "remove", "-", "--sample", 2, *gallery)
    run("gallery", "export", tmp_path / "people.zip", *gallery)
    run("gallery", "remove", "Zoë", *gallery)
    assert "Imported 1 person" in run("gallery", "import", tmp_path / "people.zip", *gallery).stdout
    listed = json_lines(run("gallery", "list", "--json", *gallery).stdout)
    assert listed == [{"name": "-", "samples": 4}, {"name": "Zoë", "samples": 5}]
    assert "2.pgm" not in run("gallery", "samples", "-", *gallery).stdout
    assert run("gallery", "audit", *gallery).stdout == ""
    run("gallery", "verify", *gallery)
    next((tmp_path / "gallery" / "objects").iterdir()).write_text("damaged")
    assert "has changed" in run("gallery", "verify", *gallery, status=1).stderr


def test_identify_reports_bad_files_and_goes_on(enrolled, tmp_path):
    cv2.imwrite(str(tmp_path / "two.png"), scene(0, 5))
    cv2.imwrite(str(tmp_path / "nobody.png"), scene())
    done = run(
        "identify", "./two.png", "absent.jpg", "nobody.png", "--json", "--gallery", enrolled, cwd=tmp_path
    )
    two, nobody = json_lines(done.stdout)
    assert (two["path"], nobody) == ("./two.png", {"path": "nobody.png", "faces": []})
    assert {(face["identity"], face["reason"]) for face in two["faces"]} == {
        (NAMES[0], None),
        (None, "unknown"),
    }
    assert set(two["faces"][0]) == {"box", "identity", "score", "reason"}
    assert done.stderr == "error: absent.jpg: No such file or directory\n"


def test_identify_explains_a_photo(enrolled, tmp_path):
    run("identify", PEOPLE[1][7], "--explain", tmp_path / "why.png", "--gallery", enrolled)
    assert cv2.imread(str(tmp_path / "why.png")).std() > 20


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["enroll", "x", "absent.jpg"], 1, "absent.jpg: skipped: No such file"),
        (["enroll", "x", "nobody.png"], 1, "nobody.png: skipped: no face found"),
        (["enroll", "x", "--source", "/dev/video99"], 1, "/dev/video99: No such file"),
        (["enroll", "nobody.png", "nobody.png"], 2, "name comes first"),
        (["gallery", "export", "nobody.png"], 1, "left alone"),
        (["enroll", "x"], 2, "give NAME PATH"),
        (["enroll", "x", "nobody.png", "--preset", "classic"], 2, "gallery rebuild"),
        (["identify", "nobody.png", "--method", "magic"], 2, "method: should be"),
        (["identify", "nobody.png", "--config", "absent.yaml"], 2, "cannot read the settings"),
        (["gallery", "remove", "x"], 1, "nobody called 'x'"),
        (["serve", "--publish", "tcp://0.0.0.0:1"], 2, "always encrypted"),
        (["status"], 1, "no daemon is serving"),
    ],
)
def test_each_mistake_gets_one_clear_line(gallery, tmp_path, arguments, status, complaint):
    cv2.imwrite(str(tmp_path / "nobody.png"), scene())
    [line] = run(*arguments, "--gallery", gallery, status=status, cwd=tmp_path).stderr.splitlines()
    assert complaint in line


def test_ctrl_c_during_enrolment_is_quiet_and_changes_nothing(own, gallery, tmp_path):
    before = (gallery / "manifest.json").read_bytes()
    command = own(Background("enroll", "x", *[PEOPLE[4][0].parent] * 240, "--gallery", gallery))
    eventually(lambda: psutil.Process(command.process.pid).num_threads() > 2)
    assert command.stop(signal.SIGINT) == 130
    assert (gallery / "manifest.json").read_bytes() == before
