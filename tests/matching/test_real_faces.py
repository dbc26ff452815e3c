import numpy as np
import pytest

from crcstream.classify.arrays import unit_rows
from crcstream.errors import GalleryError
from crcstream.matching.dictionary import assemble, sample_rows
from crcstream.vision.features import open_features
from crcstream.vision.lens import Lens
from crcstream.vision.photos import read_photo
from crcstream.vision.recipes import Models, make_recipe
from tests.matching.people import METHODS, matcher_for, named
from tests.support.faces import PEOPLE


def crops_of(lens, people):
    return [[lens.shots(read_photo(photo))[0].crop for photo in photos] for photos in people]


def rows_of(features, describe, people):
    return [np.array([sample_rows(features, describe, c, describe(c)) for c in crops]) for crops in people]


@pytest.fixture(scope="module")
def classic(tmp_path_factory):
    """Crops, and rows by feature kind, of the ORL people. No model is at hand."""
    nowhere = Models(tmp_path_factory.mktemp("models"))
    recipes = {kind: make_recipe("classic", kind, nowhere) for kind in ("lbp", "pixels")}
    crops = crops_of(Lens(recipes["lbp"], nowhere), PEOPLE)
    describe = {kind: open_features(recipe, nowhere) for kind, recipe in recipes.items()}
    return crops, describe, {kind: rows_of(kind, describe[kind], crops) for kind in recipes}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [1, 8])
def test_lbp_names_most_and_rejects_strangers_and_their_track_means(classic, size, method):
    people = classic[2]["lbp"]
    matcher = matcher_for([rows[::2] for rows in people[:size]], "lbp", method)
    names = [(i, name) for i, rows in enumerate(people[:size]) for name in named(matcher, rows[1::2, 0])]
    assert all(name in (i, None) for i, name in names)
    assert np.mean([name == i for i, name in names]) > 0.5
    for rows in people[size:]:
        assert set(named(matcher, [*rows[:, 0], unit_rows(rows[:, 0].sum(axis=0))])) == {None}


def test_covered_patches_are_set_aside(classic):
    crops, describe, rows = classic
    matcher = matcher_for([own[:5] for own in rows["lbp"][:8]], "lbp", "r-crc")
    scarved = np.array([own[0] for own in crops])
    scarved[:, 90:] = np.random.default_rng(0).integers(0, 256, scarved[:, 90:].shape)
    assert named(matcher, map(describe["lbp"], scarved)) == [*range(8), *[None] * (len(crops) - 8)]


@pytest.mark.parametrize("features", ["pixels", "eigenfaces", "fisherfaces"])
def test_pixel_features_calibrate_themselves_or_refuse(classic, features):
    people = classic[2]["pixels"]
    assert assemble(features, [people[0][:1]]).projection == {}
    with pytest.raises(GalleryError, match="too small"):
        matcher_for([rows[:5] for rows in people[:7]], features)
    matcher = matcher_for([rows[:5] for rows in people[:9]], features)
    assert named(matcher, [rows[0, 0] for rows in people[:9]]) == list(range(9))
    assert set(named(matcher, [-people[0][0, 0], *np.concatenate(people[9:])[:, 0]])) == {None}


def test_painted_copies_are_repeatable_and_help_under_another_disguise(models):
    lens = Lens(make_recipe("neural", None, Models(models)), Models(models))
    crops = crops_of(lens, [photos[:4] for photos in PEOPLE[:6]])
    people = rows_of("sface", lens.describe, [own[:3] for own in crops])
    np.testing.assert_array_equal(people[0], rows_of("sface", lens.describe, [crops[0][:3]])[0])
    barred = np.array([own[3] for own in crops])
    barred[:, 43:61, 20:92] = 15
    probes = list(map(lens.describe, barred))
    painted, bare = matcher_for(people), matcher_for([rows[:, [0, 0, 0]] for rows in people])
    assert [painted.rank(probe).person for probe in probes] == list(range(6))
    assert sum(painted.rank(p).score for p in probes) > sum(bare.rank(p).score for p in probes)
