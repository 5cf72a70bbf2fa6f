"""Running work that releases the GIL, such as kernels and libsodium calls, on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """How many threads to use: OMP_NUM_THREADS if it is set, else the cores we may run on."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], stop: Event | None = None
) -> Iterator[Result]:
    """`map` over all cores, in order. Ctrl-C takes effect once the running items finish.

    Long items can watch `stop`, which is set as soon as no more results are wanted.
    """
    pool = ThreadPoolExecutor(cores())
    try:
        futures = deque(pool.submit(work, item) for item in items)
        while futures:
            # Once Polars has installed its signal handler, Ctrl-C ends no wait that lacks a limit.
            if wait([futures[0]], timeout=0.1).done:
                yield futures.popleft().result()
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)
