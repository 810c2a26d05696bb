"""Finding and timing the cases."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol, runtime_checkable

from boutline.core.errors import InputError, did_you_mean
from boutline.core.progress import console

Case = Callable[[int], Callable[[], object]]
"""Given a size factor, sets up its input and returns the work to time."""

SECONDS = 3.0
"""A case is warmed up for this long, and then timed for as long."""
LONG = 20.0
"""Work that takes more seconds than this needs no warming up, and runs once."""


@runtime_checkable
class Countable(Protocol):
    def operations(self) -> int:
        """Those of one update."""


class Timing(NamedTuple):
    case: str
    seconds: float
    """The median."""
    profile: str
    operations: int | None = None


def all_cases(changes: Mapping[str, Any] | None = None) -> dict[str, Case]:
    """Every case whose optional libraries are installed. `changes` apply to training."""
    from boutline.bench import boundaries, commands, reading, training

    cases = training.cases(changes or {}) | boundaries.CASES | reading.cases() | commands.cases()
    if find_spec("av") and find_spec("transformers"):
        from boutline.bench import video

        cases |= video.CASES
    return cases


def time_cases(
    names: Sequence[str] | None, size: int, changes: Mapping[str, Any], profile: bool = False
) -> Iterator[Timing]:
    """Time each named case, or all."""
    cases = all_cases(changes)
    for name in names or ():
        if name not in cases:
            raise InputError(f"unknown case '{name}'. {did_you_mean(name, cases)}")
    for name in names or cases:
        console.quiet = True
        try:
            work = cases[name](size)
            times = _repeat(work, SECONDS)
            seconds = statistics.median(times if times[0] > LONG else _repeat(work, SECONDS))
            operations = work.operations() if isinstance(work, Countable) else None
            table = _profile(work) if profile else ""
        finally:
            console.quiet = False
        del work
        yield Timing(name, seconds, table, operations)


def _profile(work: Callable[[], object]) -> str:
    """The operations that take torch the longest, on the GPU if there is one."""
    import torch

    with torch.profiler.profile(acc_events=True) as profiler:
        work()
    order = "self_device_time_total" if torch.cuda.is_available() else "self_cpu_time_total"
    return str(profiler.key_averages().table(order, row_limit=20))


def _repeat(work: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    while sum(times) < seconds and len(times) < 100:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times
