import itertools

import numpy as np
import pytest

from crcstream.matching.likeness import likeness
from crcstream.records import Finding
from crcstream.voting import Ballot, Reading, Rules, Sight

RULES = Rules(0.001, likeness("sface"))
A, B, C = np.eye(3, dtype=np.float32)
SURE, NOBODY = Finding("a", 0.8, 1e-12), Finding("a", 0.1, 0.9)


class Track:
    """Feeds a ballot a crop every 0.25 s, and sums up its verdicts."""

    def __init__(self):
        self.ballot, self.frames, self.told = Ballot(itertools.count(1).__next__), itertools.count(), []

    def see(self, features=None, alone=None, mean=None, weight=1.0, times=1):
        for frame in itertools.islice(self.frames, times):
            reading = (
                None
                if features is None
                else Reading(features, alone, [mean or alone for _ in self.ballot.totals()])
            )
            self.note(self.ballot.add(Sight(frame, frame / 4, (0, 0, 9, 9), weight), reading, RULES))
        return self

    def note(self, verdicts):
        self.told += [(verdict.type, verdict.track, verdict.person or verdict.reason) for verdict in verdicts]
        return self.told

    def end(self):
        return self.note(self.ballot.end())


def test_two_good_crops_name_a_track_and_one_does_not():
    assert Track().see(A, SURE).end() == []
    assert Track().see(A, SURE, times=2).end() == [("identified", 1, "a"), ("left", 1, "a")]


@pytest.mark.parametrize("before", [0, 1, 5])
def test_one_lucky_crop_names_nobody_even_if_it_carries_the_mean(before):
    track = Track().see(A, NOBODY, times=before).see(A, SURE).see(A, NOBODY, mean=SURE, times=4)
    assert track.end() == [("rejected", 1, "unknown"), ("left", 1, None)]


def test_standing_there_gives_no_more_chances():
    borderline = Finding("a", 0.5, 0.0001)
    assert Track().see(A, borderline, times=2).told == [("identified", 1, "a")]
    assert Track().see(A, NOBODY, times=40).see(A, borderline, times=2400).told == [
        ("rejected", 1, "unknown")
    ]


def test_a_better_view_still_names_a_rejected_track():
    track = Track().see(A, NOBODY, times=40).see(A, SURE, mean=NOBODY, times=2)
    assert track.told == [("rejected", 1, "unknown"), ("identified", 1, "a")]


def test_votes_count_by_quality():
    fair = Finding("a", 0.5, 0.01)
    assert Track().see(A, NOBODY, weight=0.1, times=2).see(A, fair, SURE, times=2).told == [
        ("identified", 1, "a")
    ]
    assert Track().see(A, NOBODY, times=2).see(A, fair, SURE, weight=0.1, times=2).told == [
        ("rejected", 1, "unknown")
    ]


@pytest.mark.parametrize("newcomer", [B, 0.45 * A + 0.893 * B], ids=["unlike", "look-alike"])
def test_a_replacement_never_inherits_the_name(newcomer):
    told = Track().see(A, SURE, times=3).see(newcomer, NOBODY, times=4).told
    assert told == [("identified", 1, "a"), ("left", 1, "a"), ("rejected", 2, "unknown")]


def test_odd_crops_that_disagree_with_each_other_do_not_end_a_track():
    assert Track().see(A, SURE, times=2).see(B, NOBODY).see(C, NOBODY).see(A, SURE, times=3).told == [
        ("identified", 1, "a")
    ]


def test_reasons():
    assert Track().see(A, Finding(), times=4).told == [("rejected", 1, "empty_gallery")]
    assert Track().see(A, Finding("a", 0.8, 1e-12, True), times=9).told == [("rejected", 1, "ambiguous")]
    assert Track().see(times=9).see(A, SURE, times=2).told == [
        ("rejected", 1, "low_quality"),
        ("identified", 1, "a"),
    ]


def test_a_name_lapses_when_nothing_confirms_it():
    assert Track().see(A, SURE, times=2).see(times=8).told == [("identified", 1, "a")]
    assert Track().see(A, SURE, times=2).see(times=14).told[1] == ("left", 1, "a")


def test_an_erased_person_leaves_without_a_name():
    track = Track().see(A, SURE, times=2)
    assert track.note(track.ballot.regard(lambda person: True)) == [("identified", 1, "a")]
    assert track.note(track.ballot.regard(lambda person: False))[1:] == [("left", 1, None)]


def test_a_name_that_the_changed_gallery_no_longer_gives_is_withdrawn():
    track = Track().see(A, SURE, times=2)
    track.ballot.regard(lambda person: True)
    assert track.see(A, SURE).told == [("identified", 1, "a")]
    track.ballot.regard(lambda person: True)
    assert track.see(A, NOBODY, times=4).told[1:] == [("left", 1, None), ("rejected", 2, "unknown")]
