import av
import numpy as np
import pytest

from crcstream.errors import SettingsError
from crcstream.outputs.annotate import NAMED, REJECTED, Annotation
from crcstream.settings import Settings
from tests.support.faces import FPS, LEFT, RIGHT, film, visit
from tests.support.processes import json_lines, run


def decoded(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def painted(pixels, colour):
    return np.abs(pixels.astype(int) - colour).max(axis=2) < 40


def test_a_name_stays_on_its_face_between_events_and_not_on_the_next_face(gallery, tmp_path):
    visits = [visit(0, 0.2, 1.6, LEFT), visit(5, 1.6, 3.2, LEFT), visit(1, 0.2, 3.2, RIGHT)]
    source, target = film(tmp_path / "in.mp4", visits, seconds=4), tmp_path / "out.mp4"
    done = run(
        "serve",
        "--gallery",
        gallery,
        "--source",
        source,
        "--annotate",
        target,
        "--events",
        "-",
        "--no-console",
    )
    frames = decoded(target)
    assert [time for time, _ in frames] == pytest.approx([time for time, _ in decoded(source)], abs=1e-3)
    for seconds, colours in {
        0: (None, None),
        1.2: (NAMED, NAMED),
        2.9: (REJECTED, NAMED),
        3.8: (None, None),
    }.items():
        for half, shown in zip(np.hsplit(frames[round(seconds * FPS)][1], 2), colours, strict=True):
            assert [c for c in (NAMED, REJECTED) if painted(half, c).sum() > 200] == (
                [shown] if shown else []
            )
    event = next(event for event in json_lines(done.stdout) if event["type"] == "identified")
    x, y, width, height = event["box"]
    assert painted(frames[event["frame"]][1], NAMED)[y + height, x : x + width].mean() > 0.8


@pytest.mark.parametrize(
    ("cameras", "target", "cause"),
    [
        ({}, "out.mp4", "exactly one source"),
        ({"a": "0"}, "out.mp4", "a file"),
        ({"a": "in.mp4"}, "in.mp4", "overwrite"),
        ({"a": "in.mp4"}, "out.txt", "ends in"),
        ({"a": "in.mp4"}, "nowhere/out.mp4", "folder"),
    ],
)
def test_what_cannot_be_written_is_refused_before_serving(cameras, target, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SettingsError, match=cause):
        Annotation(Settings(cameras=cameras), tmp_path / target)
