"""Finding and timing the cases."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from boutline.core.errors import InputError, did_you_mean
from boutline.core.progress import console

Case = Callable[[int], Callable[[], object]]
"""Given a size factor, sets up its input and returns the work to time."""

SECONDS = 3.0
"""A case is warmed up for this long, and then timed for as long."""


def all_cases(changes: Mapping[str, Any] | None = None) -> dict[str, Case]:
    """Every case whose optional libraries are installed. `changes` apply to training."""
    from boutline.bench import boundaries, commands, reading, training

    cases = training.cases(changes or {}) | boundaries.CASES | reading.cases() | commands.cases()
    if find_spec("av") and find_spec("transformers"):
        from boutline.bench import video

        cases |= video.CASES
    return cases


def time_cases(
    names: Sequence[str] | None, size: int, changes: Mapping[str, Any]
) -> Iterator[tuple[str, float]]:
    """The median seconds of each named case, or of all."""
    cases = all_cases(changes)
    for name in names or ():
        if name not in cases:
            raise InputError(f"unknown case '{name}'. {did_you_mean(name, cases)}")
    for name in names or cases:
        console.quiet = True
        try:
            work = cases[name](size)
            _repeat(work, SECONDS)
            seconds = statistics.median(_repeat(work, SECONDS))
        finally:
            console.quiet = False
        del work
        yield name, seconds


def _repeat(work: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    while sum(times) < seconds and len(times) < 100:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times
