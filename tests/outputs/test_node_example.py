import subprocess
from pathlib import Path

from tests.support.cameras import HttpCamera
from tests.support.faces import NAMES, scene
from tests.support.processes import Served, eventually, missing, program

EXAMPLE = Path(__file__).parents[2] / "examples" / "node"


def test_it_prints_a_visit(gallery, own, tmp_path):
    node = program("node")
    if not (EXAMPLE / "node_modules" / "zeromq").is_dir():
        missing("`npm install` has not been run in examples/node")
    camera, output = own(HttpCamera()), tmp_path / "output"
    daemon = own(Served(gallery, "--source", f"door={camera.url}"))
    with (
        output.open("w") as file,
        subprocess.Popen(
            [node, EXAMPLE / "subscriber.js", daemon.endpoint], stdout=file, stderr=file
        ) as example,
    ):
        try:
            for picture, line in ((scene(), "listening"), (scene(0), "arrived"), (scene(), "left")):
                camera.picture = picture
                eventually(lambda line=line: line in output.read_text())
        finally:
            example.kill()
    arrival, departure = output.read_text().splitlines()[1:]
    assert arrival.startswith(f"door: {NAMES[0]} arrived (score 0.")
    assert departure == f"door: {NAMES[0]} left"
