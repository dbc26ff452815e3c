"""Setting up: `init`, the systemd units, `doctor`."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from crcstream.config import load_settings
from crcstream.install import service_files
from crcstream.reference import settings_page, settings_template
from tests.support.cameras import HttpCamera
from tests.support.processes import Served, json_lines, missing, program, run

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "unit", ["crcstream.service", "crcstream-ingest@.service", "crcstream-worker@.service"]
)
def test_units_verify_and_are_hardened(unit, tmp_path):
    analyse = program("systemd-analyze")
    (path := tmp_path / unit).write_text({place.name: text for place, text in service_files()}[unit])
    verified = subprocess.run([analyse, "verify", path], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")
    subprocess.run(
        [analyse, "security", "--offline=true", "--threshold=25", path], check=True, capture_output=True
    )
    assert not re.search(r"^MemoryDenyWriteExecute", path.read_text(), re.M)


def test_init_installs_the_service(tmp_path):
    program("systemd-sysusers")
    if os.geteuid():
        missing("giving files to the service's user needs root")
    run("init", "--systemd", "--root", tmp_path)
    user = next(line.split(":") for line in (tmp_path / "etc/passwd").read_text().splitlines())
    settings, state = (tmp_path / "etc/crcstream/config.yaml").stat(), (tmp_path / "var/lib/crcstream").stat()
    assert (settings.st_mode & 0o777, settings.st_gid, state.st_uid) == (0o640, int(user[3]), int(user[2]))


def test_init_writes_settings_once_and_its_defaults_are_the_real_ones(tmp_path):
    run("init", "--config", path := tmp_path / "config.yaml")
    assert load_settings(path) == load_settings()
    assert "exists already" in run("init", "--config", path, status=1).stderr
    body = settings_template().partition("door-password}")[2]
    body = re.sub(r"# (mqtt|webhooks):\n(#.*\n)+", "", body)  # these have required keys, and so no default
    path.write_text(re.sub(r"^# ", "", body, flags=re.M))
    assert load_settings(path).model_dump() == load_settings().model_dump()
    assert {"workers", "journal", "console"} <= load_settings(path).model_fields_set


def test_the_settings_page_is_current():
    assert (ROOT / "docs" / "settings.md").read_text() == settings_page(), "run `make docs`"


def test_doctor_names_each_problem_with_its_fix(own, gallery, tmp_path):
    good, locked = own(HttpCamera()), own(HttpCamera(login="a:b"))
    (config := tmp_path / "config.yaml").write_text(
        f"cameras: {{good: '{good.url}', locked: '{locked.url}'}}"
    )
    (tmp_path / "opencv_python-5.0.dist-info").mkdir()
    (tmp_path / "opencv_python-5.0.dist-info" / "METADATA").write_text("Name: opencv-python\nVersion: 5.0\n")

    def problems(*arguments, **options):
        found = json_lines(
            run("doctor", "--json", "--gallery", gallery, *arguments, status=1, **options).stdout
        )
        return {line["subject"]: line["fix"] for line in found if line["state"] == "problem"}

    run("doctor", "--gallery", gallery)
    gallery.chmod(0o755)
    fixes = problems("--config", config, "--models", tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert set(fixes) == {"OpenCV", "YuNet detector", "SFace embedder", "permissions", "camera locked"}
    assert all(fixes.values()) and "pip uninstall" in fixes["OpenCV"]
    gallery.chmod(0o700)
    own(Served(gallery, "--config", config)).expect("camera", state="offline")
    assert problems() == {"camera locked": "check `username` and `password`"}
