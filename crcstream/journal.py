"""The bounded record of events, in SQLite beside the gallery.

It holds people's ids and never their names, which are looked up in the gallery on reading. So an erased
name cannot linger in a free page or the write-ahead log.
"""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crcstream.errors import GalleryError
from crcstream.files import private_file
from crcstream.records import Event

FILE = "journal.sqlite3"

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 4194304;
CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY, time REAL NOT NULL, type TEXT NOT NULL,
    camera TEXT, person TEXT, body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS by_person ON events (person) WHERE person IS NOT NULL;
CREATE TABLE IF NOT EXISTS open_tracks (
    camera TEXT, track INTEGER, person TEXT, body BLOB NOT NULL, PRIMARY KEY (camera, track)
);
"""
_PRUNE_ROWS = 20_000
_EVENT = msgspec.json.Decoder(Event)


class Journal:
    def __init__(self, gallery: Path) -> None:
        self._db = sqlite3.connect(private_file(gallery / FILE), timeout=2)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def last_seq(self) -> int:
        return self._db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0]

    def append(self, entries: Sequence[tuple[Event, float, str | None]]) -> None:
        """Record (event, Unix time, person id) triples in one transaction."""
        with self._db:
            for event, moment, person in entries:
                body = replace(event, identity=None).to_json()
                row = (event.seq, moment, event.type, event.camera, person, body)
                self._db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", row)
                track = (event.camera, event.track)
                if event.type == "left":
                    self._db.execute("DELETE FROM open_tracks WHERE camera = ? AND track = ?", track)
                elif event.track is not None:
                    self._db.execute("REPLACE INTO open_tracks VALUES (?, ?, ?, ?)", (*track, person, body))

    def open_tracks(self) -> list[tuple[Event, str | None]]:
        """The last event and the person of each track that has had no `left`."""
        rows = self._db.execute("SELECT body, person FROM open_tracks ORDER BY camera, track")
        return [(_EVENT.decode(body), person) for body, person in rows]

    def prune(self, days: float, max_events: int) -> None:
        """Drop a bounded number of the oldest events. The newest stays, since `seq` goes on from it."""
        last = self.last_seq()
        [first] = self._db.execute("SELECT coalesce(min(seq), 0) FROM events").fetchone()
        with self._db:
            self._db.execute(
                "DELETE FROM events WHERE seq < ? AND (time < ? OR +seq <= ?)",
                (min(last, first + _PRUNE_ROWS), time.time() - days * 86400, last - max_events),
            )

    def forget(self, person: str) -> None:
        """Unlink an erased person's visits from each other too."""
        with self._db:
            for table in ("events", "open_tracks"):
                self._db.execute(f"UPDATE {table} SET person = NULL WHERE person = ?", (person,))
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def events(
        self,
        names: Mapping[str, str],
        *,
        after_seq: int = 0,
        before_seq: int | None = None,
        person: str | None = None,
        camera: str | None = None,
        since: float | None = None,
        until: float | None = None,
        types: Sequence[str] = (),
        limit: int = -1,
        newest_first: bool = False,
    ) -> Iterator[Event]:
        """`names` maps ids to names; `person` is an id; `since` and `until` are Unix times."""
        filters = {"seq > ?": after_seq, "seq < ?": before_seq, "person = ?": person, "camera = ?": camera}
        given = {
            test: value
            for test, value in (filters | {"time >= ?": since, "time < ?": until}).items()
            if value is not None
        }
        tests = [*given, f"type IN ({', '.join('?' * len(types))})" if types else "1"]
        order = "DESC" if newest_first else "ASC"
        query = f"SELECT body, person FROM events WHERE {' AND '.join(tests)} ORDER BY seq {order} LIMIT ?"
        for body, identifier in self._db.execute(query, (*given.values(), *types, limit)):
            yield replace(_EVENT.decode(body), identity=names.get(identifier))


@contextmanager
def open_journal(gallery: Path) -> Iterator[Journal | None]:
    """For programs beside the daemon. None if the gallery has no journal."""
    if not (gallery / FILE).exists():
        yield None
        return
    try:
        with closing(Journal(gallery)) as journal:
            yield journal
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise GalleryError(f"cannot use the journal {gallery / FILE}: {error}") from None


def forget_person(gallery: Path, person: str) -> None:
    with open_journal(gallery) as journal:
        if journal:
            journal.forget(person)
