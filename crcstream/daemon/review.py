"""The last few rejected or narrowly named faces, for a person to look over. In memory only."""

import itertools
from collections.abc import Mapping

from msgspec.structs import replace

from crcstream.records import Event
from crcstream.voting import Verdict
from crcstream.wire.control import Doubtful

LIMIT = 48
KEEP_S = 3600.0
NARROW = 0.01
"""A name is doubtful if its risk is above this share of the allowed rate."""


class Review:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, int], tuple[float, Doubtful]] = {}
        """By camera and track, oldest first. People stand here by id, and get their names on the way out."""
        self._ids = itertools.count(1)

    def note(self, event: Event, verdict: Verdict, false_name_rate: float, now: float) -> None:
        key, finding = (event.camera or "", verdict.track), verdict.finding
        known = self._entries.get(key)
        if verdict.type == "left":
            if known and verdict.crop:
                self._entries[key] = known[0], replace(known[1], crop=verdict.crop)
            return
        self._entries.pop(key, None)
        if (
            verdict.crop
            and finding
            and (verdict.type == "rejected" or finding.risk > NARROW * false_name_rate)
        ):
            entry = Doubtful(
                next(self._ids),
                event.time,
                *key,
                verdict.person,
                verdict.reason,
                finding.person,
                event.score,
                verdict.crop,
            )
            self._entries[key] = now, entry
            if len(self._entries) > LIMIT:
                del self._entries[next(iter(self._entries))]

    def entries(self, names: Mapping[str, str]) -> list[Doubtful]:
        return [
            replace(entry, identity=names.get(entry.identity or ""), closest=names.get(entry.closest or ""))
            for _, entry in reversed(self._entries.values())
        ]

    def dismiss(self, identifier: int) -> None:
        self._entries = {key: value for key, value in self._entries.items() if value[1].id != identifier}

    def expire(self, now: float) -> None:
        self._entries = {key: value for key, value in self._entries.items() if now - value[0] < KEEP_S}

    def clear(self) -> None:
        self._entries = {}
