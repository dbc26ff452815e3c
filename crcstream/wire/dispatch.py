"""Deals jobs to workers by credit and deadline. No I/O: time is passed in."""

from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, TypeVar

CREDITS = 4
"""Jobs that a worker may hold: enough that it never waits for the next, and little to lose if it stalls."""
DEADLINE_S = 0.25
"""After this a job is offered to another worker as well, and its holder gets no more until it answers."""

T = TypeVar("T")


class Urgency(IntEnum):
    NEW_FACE = 0
    RECHECK = 1
    FILE = 2


@dataclass(slots=True)
class _Task(Generic[T]):
    work: T
    urgency: Urgency
    expires: float
    waiting: bool = True
    dealt_at: float = 0.0


class Dispatcher(Generic[T]):
    """Its queues are bounded by the cameras' windows."""

    def __init__(self) -> None:
        self._tasks: dict[int, _Task[T]] = {}
        self._queues: list[deque[int]] = [deque() for _ in Urgency]
        self._held: dict[Hashable, dict[int, float]] = {}
        self._count = 0

    @property
    def waiting(self) -> int:
        return sum(task.waiting for task in self._tasks.values())

    def join(self, worker: Hashable) -> None:
        self._held.setdefault(worker, {})

    def leave(self, worker: Hashable) -> None:
        for job in self._held.pop(worker, ()):
            self._requeue(job)

    def submit(self, work: T, urgency: Urgency, expires: float) -> None:
        self._count += 1
        self._tasks[self._count] = _Task(work, urgency, expires)
        self._queues[urgency].append(self._count)

    def deal(self, now: float) -> Iterator[tuple[Hashable, int, T]]:
        """(worker, job id, work) for as long as there are both jobs and credit."""
        for queue in self._queues:
            while queue:
                task = self._tasks.get(queue[0])
                if task is None or not task.waiting:
                    queue.popleft()
                    continue
                worker = self._idlest(now, queue[0])
                if worker is None:
                    return
                job = queue.popleft()
                self._held[worker][job] = task.dealt_at = now
                task.waiting = False
                yield worker, job, task.work

    def complete(self, worker: Hashable, job: int) -> T | None:
        """The job's work, or None if it was not this worker's, was answered already, or expired."""
        if self._held.get(worker, {}).pop(job, None) is None:
            return None
        task = self._tasks.pop(job, None)
        return task.work if task else None

    def review(self, now: float) -> list[T]:
        """Offer late jobs again, and give up and return those that have expired."""
        expired = [job for job, task in self._tasks.items() if now > task.expires]
        dropped = [self._tasks.pop(job).work for job in expired]
        for job, task in self._tasks.items():
            if now - task.dealt_at > DEADLINE_S:
                self._requeue(job)
        for queue in self._queues:
            while queue and queue[0] not in self._tasks:
                queue.popleft()
        return dropped

    def _requeue(self, job: int) -> None:
        task = self._tasks.get(job)
        if task and not task.waiting:
            task.waiting = True
            self._queues[task.urgency].appendleft(job)

    def _idlest(self, now: float, job: int) -> Hashable | None:
        best, fewest = None, CREDITS
        for worker, held in self._held.items():
            if not held:
                return worker
            if len(held) < fewest and job not in held and now - next(iter(held.values())) <= DEADLINE_S:
                best, fewest = worker, len(held)
        return best
