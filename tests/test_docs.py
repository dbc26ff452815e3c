"""The manual's examples run, and its commands and links exist."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
import typer.main

from crcstream import Event
from crcstream.cli.main import app
from tests.support.cameras import HttpCamera
from tests.support.faces import NAMES, PEOPLE, scene
from tests.support.processes import Served

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "models" / "README.md"])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def test_the_python_example(models, tmp_path):
    shutil.copytree(PEOPLE[0][0].parent, tmp_path / "photos", ignore=shutil.ignore_patterns("10.pgm"))
    shutil.copy(PEOPLE[0][9], tmp_path / "photo.jpg")
    [example] = blocks("docs/python.md", "python")
    output = subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, text=True)
    assert output.splitlines()[-1].startswith("ORL 05 0.")


@pytest.mark.parametrize("page", ["README.md", "docs/events.md"])
def test_the_subscriber_examples(own, gallery, page, monkeypatch):
    camera = own(HttpCamera())
    daemon = own(Served(gallery, "--source", camera.url))
    monkeypatch.setenv("CRCSTREAM_PUBLISH", daemon.endpoint)
    with subprocess.Popen(
        [sys.executable, "-uc", blocks(page, "python")[-1]], stdout=subprocess.PIPE, text=True
    ) as example:
        try:
            daemon.expect("heartbeat"), daemon.expect("heartbeat")
            camera.picture = scene(0)
            assert any(f"identified {NAMES[0]}" in line for line in example.stdout)
        finally:
            example.kill()


def test_the_sample_event_has_every_field():
    [sample] = blocks("docs/events.md", "json")
    assert list(msgspec.json.decode(sample)) == list(Event.__struct_fields__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_options_and_links_exist(page):
    for line in re.findall(r"^(?:sudo )?crcstream (.*)", "".join(blocks(page, "sh")), re.M):
        command, words = typer.main.get_command(app), shlex.split(line.rstrip("\\"), comments=True)
        while hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word for word in words if word.startswith("--")} <= options, line
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
