"""From a rater's raw marks to boundaries, by the rules of Kinetics-GEBD's preparation notebook.

A mark is a change of event, a cut between shots, or a gradual change of shot that has a range.
"""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, ConfigDict

LEAST_RATERS = 3
CHANGE = 0.3
"""The seconds that a change takes at least. Two that lie within twice this are one."""


class Mark(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    start_time: float
    end_time: float
    label: str

    @property
    def middle(self) -> float:
        return (self.start_time + self.end_time) / 2


def boundaries_of(marks: Sequence[Mark], duration: float) -> list[float]:
    """In order. Of marks that coincide, a range wins over a cut, and a cut over an event."""
    events, cuts, gradual = list[float](), list[float](), list[Mark]()
    for mark in marks:
        if CHANGE <= mark.middle <= duration - CHANGE:
            if mark.label.startswith("ShotChangeGradualRange"):
                gradual.append(mark)
            else:
                (events if mark.label.startswith("EventChange") else cuts).append(mark.middle)

    ranges = _merged(gradual)
    events, cuts = (_spaced(_outside(ranges, times)) for times in (events, cuts))
    events = [time for time in events if all(abs(time - cut) > 2 * CHANGE for cut in cuts)]
    return sorted([*events, *cuts, *((start + end) / 2 for start, end in ranges)])


def _merged(gradual: Iterable[Mark]) -> list[list[float]]:
    ranges: list[list[float]] = []
    for start, end in sorted((mark.start_time, mark.end_time) for mark in gradual):
        if ranges and start <= ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], end)
        else:
            ranges.append([start, end])
    return ranges


def _outside(ranges: Sequence[list[float]], times: Iterable[float]) -> list[float]:
    return [t for t in times if not any(a - CHANGE <= t <= b + CHANGE for a, b in ranges)]


def _spaced(times: Iterable[float]) -> list[float]:
    """Of two that lie too close, the first."""
    kept: list[float] = []
    for time in sorted(times):
        if not kept or time - kept[-1] > 2 * CHANGE:
            kept.append(time)
    return kept
