import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from crcstream.classify.arrays import unit_rows
from crcstream.errors import GalleryError
from crcstream.matching.dictionary import assemble
from crcstream.matching.matcher import Matcher, warm_up
from tests.matching.people import METHODS, D, World, matcher_for, named


@pytest.mark.parametrize(
    "counts",
    [[5], [5] * 5, [5] * 100, [300], [300, 100, *[3] * 40]],
    ids=["1", "5", "100", "many", "lopsided"],
)
def test_names_the_enrolled_and_no_stranger(counts):
    world = World()
    faces, people = world.enrol(counts)
    matcher = matcher_for(people)
    assert named(matcher, world.photos(faces, len(faces))) == list(range(len(faces)))
    assert set(named(matcher, world.strangers(1000))) == {None}


@pytest.mark.parametrize("method", METHODS)
def test_sharding_changes_nothing(method):
    world = World()
    faces, people = world.enrol([1, 2, 7] * 10)
    whole, split = (matcher_for(people, method=method, per_shard=size) for size in (30, 4))
    for person, probe in enumerate(world.photos(faces, 30)):
        assert split.rank(probe).person == split.shortlist(probe, 3)[0] == person
        assert split.rank(probe).score == pytest.approx(whole.rank(probe).score, abs=1e-4)
    assert sorted(split.shortlist(probe, 99)) == list(range(30))


def test_closeness_is_the_collaborative_code():
    world = World()
    dictionary = assemble("sface", world.enrol([3] * 6)[1])
    [summary], probe = dictionary.summaries, world.strangers(1)[0]
    basis, energies = (dictionary.projection[name].astype(float) for name in ("basis", "energies"))
    others = (basis * energies) @ basis.T - summary["means"].T @ summary["means"]
    # Ridge regression on the means, with the variation atoms folded into the metric of the residual.
    weighted = np.linalg.solve(others, summary["means"].T).T
    code = np.linalg.solve(weighted @ summary["means"].T + np.eye(6), weighted @ probe)
    closeness = Matcher("sface", *dictionary, "crc-rls", None).scorer.closeness(probe)
    np.testing.assert_allclose(closeness, code, atol=1e-5)


def test_frames_of_one_moment_do_not_drown_the_other_photos():
    world = World()
    [face], [rows] = world.enrol([5])
    frames = unit_rows(rows[0] + 0.15 * world.noise(200, 3))
    plain, padded = matcher_for([rows]), matcher_for([np.concatenate([rows, frames])])
    for probe in world.photos(face, 10):
        assert padded.rank(probe).score == pytest.approx(plain.rank(probe).score, abs=0.02)


def test_one_person_under_two_names_is_ambiguous():
    world = World()
    faces, people = world.enrol([5] * 10)
    matcher = matcher_for([*people, world.rows(world.photos(faces[0], 5))])
    assert all(matcher.rank(probe).ambiguous for probe in world.photos(faces[0], 10))
    assert named(matcher, world.photos(faces[1], 10)) == [1] * 10


def test_opposite_and_broken_probes_match_nobody():
    _, people = World().enrol([5])
    probes = [-people[0][0, 0], np.zeros(D, np.float32), np.full(D, np.nan, np.float32)]
    assert all(matcher_for(people).rank(probe).risk > 0.99 for probe in probes)


def test_an_unknown_embedder_is_refused_until_the_gallery_can_calibrate_it():
    world = World(common=0.6)
    faces, people = world.enrol([5] * 20)
    with pytest.raises(GalleryError, match="enrol 8 people, or run `crcstream calibrate"):
        matcher_for(people[:7], "onnx")
    matcher = matcher_for(people, "onnx")
    assert set(named(matcher, world.strangers(1000))) == {None}
    assert named(matcher, [unit_rows(world.photos(face, 3).sum(axis=0)) for face in faces]) == list(range(20))


def test_a_gallery_of_lookalikes_raises_its_own_threshold():
    world = World()
    # Faces that differ along few directions are far more alike than the shipped calibration expects.
    axes = world.noise(12)
    faces = 0.9 * unit_rows(world.rng.standard_normal((1060, 12)) @ axes)
    shards, summaries, projection = assemble("sface", [world.rows(world.photos(f, 5)) for f in faces[:60]])
    strangers = world.photos(faces[60:], 1000)
    aware = Matcher("sface", shards, summaries, projection, "crc-rls", None)
    blind = Matcher(
        "sface",
        shards,
        summaries,
        {name: projection[name] for name in ("basis", "energies")},
        "crc-rls",
        None,
    )
    assert named(blind, strangers).count(None) < 900
    assert named(aware, strangers).count(None) >= 999


def test_a_query_copies_nothing_of_the_gallerys_size():
    world = World()
    dictionary = assemble("sface", list(world.noise(4000, 1, 3)))
    for array in (*dictionary.shards[0], *dictionary.summaries[0].values()):
        array.setflags(write=False)
    warm_up("sface", "crc-rls")
    tracemalloc.start()
    Matcher("sface", *dictionary, "crc-rls", None).rank(world.noise())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * D * 4 / 10


def test_likeness_loads_no_heavy_library():
    check = "import sys, crcstream.matching.likeness; print({'numba', 'cv2', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
