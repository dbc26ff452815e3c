import shutil

import numpy as np
import pytest

from crcstream import Gallery, Identifier
from crcstream.errors import GalleryError, SettingsError
from crcstream.gallery.intake import SHOTS_PER_VIDEO
from tests.support.faces import LEFT, NAMES, PEOPLE, RIGHT, film, scene, visit


@pytest.fixture
def people(gallery):
    return Gallery.open(gallery)


def who(people, photo, **options):
    return [match.identity or match.reason for match in Identifier(people, **options).identify(photo)]


def test_known_faces_are_named_and_strangers_are_not(people):
    assert [who(people, photos[7]) for photos in PEOPLE[:3]] == [[name] for name in NAMES]
    assert {reason for photos in PEOPLE[3:] for reason in who(people, photos[0])} == {"unknown"}
    assert who(people, scene()) == []


def test_an_identifier_follows_the_gallery_down_to_nobody(people):
    identifier = Identifier(people)
    other_process = Gallery.open(people.path)
    other_process.rename(NAMES[0], "renamed")
    assert identifier.identify(PEOPLE[0][7])[0].identity == "renamed"
    for name in ("renamed", *NAMES[1:]):
        other_process.remove(name)
    assert identifier.identify(PEOPLE[0][7])[0].reason == "empty_gallery"
    assert list((people.path / "objects").iterdir()) == []


def test_among_bystanders_the_face_that_agrees_is_taken(people):
    outcomes = people.enroll(
        "newcomer", scene(5, 4, photo=0), scene(4, 6, photo=1), scene(7, 8), scene(4, photo=2)
    )
    assert [outcome.added for outcome in outcomes] == [1, 1, 0, 1]
    assert "none agrees" in outcomes[2].reason
    assert [who(people, PEOPLE[person][8]) for person in (4, 5, 6)] == [
        ["newcomer"],
        ["unknown"],
        ["unknown"],
    ]


def test_group_photos_alone_settle_it_only_if_one_face_recurs(people):
    for photos in ([scene(4, 5)], [scene(4, 5, photo=0), scene(5, 4, photo=1)]):
        assert all("nothing shows which" in outcome.reason for outcome in people.enroll("x", *photos))
    assert len(people.people()) == 3
    assert all(outcome.added for outcome in people.enroll("x", scene(4, 5, photo=0), scene(6, 4, photo=1)))
    assert who(people, PEOPLE[4][8]) == ["x"]


def test_doubtful_photos_are_held_back_unless_forced_and_then_audited(people):
    stray, duplicate, taken = PEOPLE[9][0], PEOPLE[4][0], PEOPLE[1][7]
    outcomes = people.enroll("newcomer", stray, *PEOPLE[4][:3], duplicate)
    assert [outcome.added for outcome in outcomes] == [0, 1, 1, 1, 0]
    assert "unlike" in outcomes[0].reason and outcomes[4].duplicate
    assert f"looks like {NAMES[1]!r}" in people.enroll("second name", taken)[0].reason
    assert people.audit() == []

    assert people.enroll("newcomer", taken, force=True)[0].added
    [doubt] = people.audit()
    assert (doubt.kind, doubt.name, doubt.sample, doubt.origin, doubt.other) == (
        "misfiled",
        "newcomer",
        4,
        "8.pgm",
        NAMES[1],
    )
    people.remove_samples("newcomer", [3])
    assert people.audit() == []


def test_one_person_under_two_names_is_ambiguous(people):
    people.enroll("twin", *PEOPLE[0][:5], force=True)
    assert who(people, PEOPLE[0][7]) == ["ambiguous"]
    assert {frozenset((d.name, d.other)) for d in people.audit()} == {frozenset(("twin", NAMES[0]))}


def test_a_tree_holds_back_a_second_folder_of_the_same_person(people):
    outcomes = list(
        people.enroll_many([("first", PEOPLE[4][:2]), ("again", PEOPLE[4][2:4]), ("first", PEOPLE[4][4:5])])
    )
    assert [(outcome.name, outcome.added) for outcome in outcomes] == [("first", 1)] * 3 + [("again", 0)] * 2


def test_not_this_person(people):
    look_alike = PEOPLE[0][9]
    assert people.exclude(NAMES[0], look_alike)[0].added == 1
    assert "own samples" in people.exclude(NAMES[0], PEOPLE[0][0])[0].reason
    people.enroll(NAMES[0], PEOPLE[0][5])
    people.rebuild()
    assert [who(people, photo) for photo in (look_alike, PEOPLE[0][1], PEOPLE[0][5])] == [
        ["unknown"],
        [NAMES[0]],
        [NAMES[0]],
    ]
    people.remove_samples(NAMES[0], [6])
    assert who(people, look_alike) == [NAMES[0]]


def test_a_video_gives_a_bounded_varied_set_of_one_person(people, tmp_path):
    turns = [visit(4, photo, photo + 1, LEFT, photo) for photo in range(10)]
    [outcome] = people.enroll("newcomer", film(tmp_path / "alone.mp4", turns))
    assert 8 <= outcome.added <= SHOTS_PER_VIDEO
    crowded = film(tmp_path / "two.mp4", [visit(5, 0, 2, LEFT), visit(6, 0, 2, RIGHT)])
    assert "2 faces" in people.enroll("x", crowded)[0].reason
    assert people.enroll("x", crowded, PEOPLE[6][0])[0].added
    assert [who(people, PEOPLE[person][3]) for person in (5, 6)] == [["unknown"], ["x"]]


def test_poor_views_are_neither_enrolled_nor_named(people):
    dark = scene(0) // 14
    assert who(people, dark) == ["low_quality"]
    assert "too dark" in people.enroll(NAMES[0], dark)[0].reason


@pytest.mark.parametrize("name", ["李 雷", "../../x", 'a "b" \\ c', ".", "<b>x</b>"])
def test_any_text_is_a_name(people, name):
    people.rename(NAMES[1], name)
    assert who(people, PEOPLE[1][7]) == [name]


def test_names_are_normalised_and_limited(people):
    assert people.enroll(" Zoe\u0308 O'Neil", PEOPLE[0][6])[0].name == NAMES[0]
    for name in ("", "x" * 129, "two\nlines", "\udcff"):
        with pytest.raises(SettingsError):
            people.enroll(name, PEOPLE[4][0])
    with pytest.raises(GalleryError, match="already enrolled"):
        people.rename(NAMES[1], NAMES[2])
    assert [person.samples for person in people.people()] == [5, 5, 6]


@pytest.mark.parametrize("features", ["lbp", "pixels", "eigenfaces", "fisherfaces"])
def test_rebuild_changes_the_features_without_the_photos(people, tmp_path, features):
    copies = [shutil.copytree(PEOPLE[person][0].parent, tmp_path / str(person)) for person in range(3, 10)]
    list(people.enroll_many((copy.name, [copy]) for copy in copies))
    for copy in copies:
        shutil.rmtree(copy)
    with pytest.raises(SettingsError, match="gallery rebuild"):
        Gallery.open(people.path, preset="classic").enroll("x", PEOPLE[10][0])
    people.rebuild(features=features)
    assert people.recipe.features == features
    assert (who(people, PEOPLE[5][2]), who(people, PEOPLE[11][2])) == (["5"], ["unknown"])


def test_rebuild_mends_damaged_features(people):
    rows = people.path / "objects" / people.read(lambda snapshot: snapshot.manifest.chunks[0].arrays["rows"])
    rows.write_bytes(np.zeros(9).tobytes())
    assert "rebuild" in people.verify()[0]
    people.rebuild()
    assert (people.verify(), who(people, PEOPLE[1][7])) == ([], [NAMES[1]])
