"""One camera's messages on their way through the broker, from arrival to verdicts.

A file's are applied strictly in order, which makes its events the same with any number of workers. A live
camera's are in order within each track only, so that one late job delays no other face.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crcstream.voting import Ballot, Reading, Rules, Sight, Verdict
from crcstream.wire.dispatch import Urgency
from crcstream.wire.messages import WINDOW, CameraReport, Departure, Opened, Sighting, State

FRESH_S = 0.7
"""A live crop that has no answer this long after its frame was decoded is dropped."""
MAX_TRACKS = 256


@dataclass(slots=True, eq=False)
class Item:
    lane: "Lane"
    message: Sighting | Departure | State
    decoded_at: float
    """On the broker's clock."""
    ready: bool
    totals: list[np.ndarray] | None = None
    """Set when the item is handed to the dispatcher."""
    reading: Reading | None = None


class Outlet(Protocol):
    """What a lane needs of the broker."""

    rules: Rules

    def submit(self, item: Item, urgency: Urgency, expires: float) -> None: ...
    def announce(self, lane: "Lane", verdict: Verdict, decoded_at: float) -> None: ...
    def announce_state(self, lane: "Lane") -> None: ...


class Lane:
    def __init__(self, opened: Opened, outlet: Outlet) -> None:
        self.name, self.opened, self._outlet = opened.camera, opened, outlet
        self.state: State | None = None
        self.report = CameraReport()
        self.faces = self.dropped = self.credit = 0
        self.latency_ms: float | None = None
        self.ballots: dict[int, Ballot] = {}
        self._items: list[Item] = []
        self._expected = 0
        self._next_number = itertools.count(1).__next__

    @property
    def finished(self) -> bool:
        return bool(self.state and self.state.final and not self._items)

    def reopen(self, opened: Opened, now: float) -> None:
        if opened.live or opened.run != self.opened.run:
            if self.ballots or self._items:
                self.interrupt("restarted", "it is being opened again", now)
            self._expected = 0
            self.state = None if self.finished else self.state
        self.opened = opened

    def interrupt(self, reason: str, detail: str, now: float) -> None:
        """Take the camera offline on the broker's own word, after what has arrived."""
        self._items.append(Item(self, State(self.name, 0, "offline", reason, detail), now, ready=True))
        self.advance(now)

    def receive(self, message: Sighting | Departure | State, now: float) -> None:
        if message.index < self._expected or len(self._items) > 4 * WINDOW:
            self.credit += 1
            return
        self._expected = message.index + 1
        needs_worker = isinstance(message, Sighting) and message.crop is not None
        age = 0.0 if isinstance(message, State) else message.age
        self._items.append(Item(self, message, now - age, ready=not needs_worker))
        self.advance(now)

    def advance(self, now: float) -> None:
        """Submit what may go to a worker, and apply what may be applied."""
        live = self.opened.live
        waiting: list[Item] = []
        busy: set[int] = set()
        for position, item in enumerate(self._items):
            message = item.message
            if isinstance(message, State):
                if waiting:
                    waiting += self._items[position:]
                    break
                self._change_state(message, item.decoded_at)
            elif (
                message.track in busy or not self._prepare(item, message.track, now) or (waiting and not live)
            ):
                waiting.append(item)
                busy.add(message.track)
                continue
            else:
                self._apply(item, message)
            self.credit += 1
        self._items = waiting

    def regard(self, enrolled: Callable[[str], bool], now: float) -> None:
        for ballot in self.ballots.values():
            self._announce(ballot.regard(enrolled), now)

    def close(self, now: float) -> None:
        """End every open track without waiting for anything."""
        self._items = []
        self._end_tracks(now)

    def _ballot(self, track: int) -> Ballot:
        if track not in self.ballots:
            self.ballots[track] = Ballot(self._next_number)
        return self.ballots[track]

    def _prepare(self, item: Item, track: int, now: float) -> bool:
        """Whether the first item of its track can be applied; if it needs a worker, see that it has one."""
        if item.ready or item.totals is not None:
            return item.ready
        expires = item.decoded_at + FRESH_S if self.opened.live else math.inf
        if now > expires:
            return True
        ballot = self._ballot(track)
        item.totals = ballot.totals()
        urgency = (
            Urgency.FILE if not self.opened.live else Urgency.RECHECK if ballot.settled else Urgency.NEW_FACE
        )
        self._outlet.submit(item, urgency, expires)
        return False

    def _apply(self, item: Item, message: Sighting | Departure) -> None:
        if isinstance(message, Departure):
            if ballot := self.ballots.pop(message.track, None):
                self._announce(ballot.end(Sight(message.frame, message.time, message.box)), item.decoded_at)
        elif message.crop and not item.reading:
            self.dropped += 1
        else:
            self.faces += item.reading is not None
            sight = Sight(message.frame, message.time, message.box, message.weight, message.crop)
            self._announce(
                self._ballot(message.track).add(sight, item.reading, self._outlet.rules), item.decoded_at
            )
            if len(self.ballots) > MAX_TRACKS:  # only a faulty ingest leaves tracks open
                self._announce(self.ballots.pop(next(iter(self.ballots))).end(), item.decoded_at)

    def _change_state(self, state: State, now: float) -> None:
        self._end_tracks(now)
        changed = not self.state or (self.state.state, self.state.reason) != (state.state, state.reason)
        self.state = state
        if changed:
            self._outlet.announce_state(self)

    def _end_tracks(self, now: float) -> None:
        ballots, self.ballots = self.ballots, {}
        for ballot in ballots.values():
            self._announce(ballot.end(), now)

    def _announce(self, verdicts: Iterable[Verdict], decoded_at: float) -> None:
        for verdict in verdicts:
            self._outlet.announce(self, verdict, decoded_at)
