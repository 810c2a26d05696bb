"""Sharing work among the machine's cores, with the result that one core would give.

Threads do, since numpy, pandas, scikit-learn and torch all compute outside Python's lock.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from operator import length_hint

MOST_THREADS = 8
"""More would mostly wait for Python's lock, and each holds a recording in memory."""

_worker = threading.local()


class Abandoned(BaseException):
    """Ends a worker's task, whose result nobody will read."""


def cores() -> int:
    """As many as OMP_NUM_THREADS names, as Snakemake and Slurm users set it, or else all."""
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(stated))
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(allowed) or os.cpu_count() or 1


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Generator[Result]:
    """Like `map`, in order and a little ahead of its reader. Within a worker it is `map`."""
    threads = min(threads or cores(), MOST_THREADS, length_hint(items, MOST_THREADS))
    if threads <= 1 or is_worker():
        yield from map(work, items)
        return
    abandoned, begun = threading.Event(), deque[Future[Result]]()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "end", abandoned))
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > 2 * threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def is_worker() -> bool:
    return hasattr(_worker, "end")


def stop_if_abandoned() -> None:
    """A long task calls this often, so that Ctrl+C or another task's error need not wait for it."""
    if is_worker() and _worker.end.is_set():
        raise Abandoned
