import time

from crcstream.journal import Journal
from crcstream.records import Event


def test_the_journal_is_bounded_by_age_and_count_and_keeps_its_place(own, tmp_path):
    journal, day = own(Journal(tmp_path)), 86400
    ages = [9, 8, 6, 3, 2, 1]
    journal.append(
        [(Event(type="heartbeat", seq=i + 1), time.time() - age * day, None) for i, age in enumerate(ages)]
    )
    for days, most, kept in ((7, 100, [3, 4, 5, 6]), (7, 2, [5, 6]), (0.001, 1, [6])):
        journal.prune(days, most)
        assert [event.seq for event in journal.events({})] == kept
    assert own(Journal(tmp_path)).last_seq() == 6


def test_a_track_stays_open_until_it_has_left_however_old(own, tmp_path):
    journal = own(Journal(tmp_path))
    kinds = [("rejected", 1), ("identified", 1), ("rejected", 2), ("left", 2)]
    journal.append(
        [
            (Event(type=kind, seq=i + 1, camera="c", track=track), 0, "id")
            for i, (kind, track) in enumerate(kinds)
        ]
    )
    journal.prune(1, 1)
    assert [(event.seq, person) for event, person in journal.open_tracks()] == [(2, "id")]
