"""Runs work on every core. Threads are enough: the decoders, the runtime and the kernels release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def map_in_order(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, running only a few items ahead of the consumer, so memory and Ctrl-C stay in hand."""
    cores = len(os.sched_getaffinity(0))
    ahead: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(cores)
    try:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 4 * cores:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
