import numpy as np
import pytest

from crcstream.classify.arrays import unit_rows
from crcstream.errors import InputError
from crcstream.matching.dictionary import assemble
from crcstream.matching.site import fit_site, miss_rate
from tests.matching.people import RATE, World, matcher_for, named


def test_a_site_whose_strangers_score_high_is_brought_back_to_the_rate():
    world = World(common=0.38)
    faces, people = world.enrol([5] * 2)
    fit = fit_site("sface", assemble("sface", people), "crc-rls", RATE, world.strangers(300))
    calibrated, unseen = matcher_for(people, site=fit.numbers), world.strangers(2000)
    assert named(matcher_for(people), unseen).count(None) < 1980
    assert named(calibrated, unseen).count(None) >= 1996
    assert named(calibrated, world.photos(faces, 2)) == [0, 1]
    assert fit.lookalikes and not fit.still_named and fit.false_name_rate <= RATE * 1.001


def test_a_lone_lookalike_is_not_named_afterwards():
    world = World()
    _, people = world.enrol([5] * 3)
    mean, other = unit_rows(people[1][:, 0].sum(axis=0)), world.noise()
    lookalike = unit_rows([0.52 * mean + 0.85 * unit_rows(other - (other @ mean) * mean)])
    fit = fit_site("sface", assemble("sface", people), "crc-rls", RATE, lookalike)
    assert fit.lookalikes == {0: 1}
    assert named(matcher_for(people, site=fit.numbers), lookalike) == [None]


@pytest.mark.parametrize("features", ["sface", "onnx"])
def test_enrolled_people_among_the_strangers_are_left_out(features):
    world = World()
    faces, people = world.enrol([5] * 3)
    dictionary, strangers = assemble(features, people), world.strangers(60)
    mixed = fit_site(features, dictionary, "crc-rls", RATE, np.vstack([strangers, world.photos(faces[2], 3)]))
    assert mixed.enrolled == {60: 2, 61: 2, 62: 2}
    assert mixed.numbers == fit_site(features, dictionary, "crc-rls", RATE, strangers).numbers
    assert named(matcher_for(people, features, site=mixed.numbers), world.photos(faces, 3)) == [0, 1, 2]


def test_many_photos_of_a_few_visitors_cannot_calibrate_an_unknown_embedder():
    world = World()
    probes = np.vstack([world.photos(face, 30) for face in world.faces(4)])
    with pytest.raises(InputError, match="at least 30 different strangers"):
        fit_site("onnx", assemble("onnx", world.enrol([5])[1]), "crc-rls", RATE, probes)


def test_the_miss_rate_holds_each_sample_out():
    world = World()
    _, people = world.enrol([5] * 4)
    people[0][2] = world.rows(world.strangers(1))[0]
    assert miss_rate("sface", assemble("sface", people), "crc-rls", RATE, None) == 1 / 20
    assert miss_rate("sface", assemble("sface", [rows[:1] for rows in people]), "crc-rls", RATE, None) is None
