"""Boundary F1 as the Kinetics-GEBD challenge defines it. Times are in seconds."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boutline.data.labels import UNANNOTATED, Labels
from boutline.data.truth import Truth

TOLERANCES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
"""The shares of a recording's duration that Average F1 runs over."""
MIN_AGREEMENT = 0.3
ROUNDING = 1e-9
"""Added to a tolerance in seconds, so that 5 / fps admits a distance of five frames at any rate."""

Detections = Mapping[str, Iterable[float]]


class Counts(NamedTuple):
    hits: int
    truths: int
    detections: int

    @property
    def precision(self) -> float:
        return self.hits / self.detections if self.detections else 0.0

    @property
    def recall(self) -> float:
        return self.hits / self.truths if self.truths else 1.0

    @property
    def f1(self) -> float:
        # Another form would round differently, and so break ties between raters differently.
        total = self.recall + self.precision
        return 2 * self.recall * self.precision / total if total else 0.0


def label_changes(labels: Labels) -> Labels:
    """The first frame of each new label. The edge of an unannotated stretch is no change."""
    before, after = labels[:-1], labels[1:]
    return np.flatnonzero((before != after) & (before != UNANNOTATED) & (after != UNANNOTATED)) + 1


def truth_from_labels(labels: Labels, fps: float) -> Truth:
    """One rater, who marked each change of label. Frame i starts at i / fps."""
    gaps = np.flatnonzero(np.diff(labels == UNANNOTATED, prepend=False, append=False)) / fps
    unannotated = [(start, end) for start, end in gaps.reshape(-1, 2).tolist()]
    return Truth(len(labels) / fps, [(label_changes(labels) / fps).tolist()], 1.0, unannotated)


def matches(marks: Iterable[float], detections: Sequence[float], reach: float) -> int:
    """How many `marks`, taken in order, find an unused detection within `reach`.

    Each takes the nearest, and of two as near the one listed first.
    """
    unused = sorted((time, place) for place, time in enumerate(detections))
    for mark in marks:
        after = bisect_left(unused, (mark,))
        neighbours = [after] if after < len(unused) else []
        if after:
            neighbours.append(bisect_left(unused, unused[after - 1][:1]))
        if neighbours:
            distance, _, i = min((abs(mark - unused[i][0]), unused[i][1], i) for i in neighbours)
            if distance <= reach:
                del unused[i]
    return len(detections) - len(unused)


def _count_one(truth: Truth, detections: Iterable[float], reach: float) -> Counts:
    kept = [float(time) for time in detections if 0 <= time <= truth.duration]
    for start, end in truth.unannotated:
        kept = [time for time in kept if not start <= time <= end]
    if not kept:
        return Counts(0, len(truth.raters[0]), 0)
    by_rater = [Counts(matches(r, kept, reach), len(r), len(kept)) for r in truth.raters]
    return max(by_rater, key=lambda counts: counts.f1)


def count(
    truths: Mapping[str, Truth],
    detections: Detections,
    tolerance: float = 0.05,
    *,
    seconds: float | None = None,
) -> Counts:
    """Totals over recordings, each scored against the rater that suits its detections best.

    `tolerance` is a share of each recording's duration; `seconds`, if given, replaces it.
    A recording that `detections` lacks counts as one in which nothing was detected.
    """
    totals = np.zeros(3, int)
    for name, truth in truths.items():
        if truth.agreement < MIN_AGREEMENT:
            continue
        reach = tolerance * truth.duration if seconds is None else seconds + ROUNDING
        totals += _count_one(truth, detections.get(name, ()), reach)
    return Counts(*totals.tolist())


def average_f1(truths: Mapping[str, Truth], detections: Detections) -> float:
    return float(np.mean([count(truths, detections, tolerance).f1 for tolerance in TOLERANCES]))


def evenly_spaced(truths: Mapping[str, Truth], guesses: int = 9) -> dict[str, list[float]]:
    """The baseline that looks at nothing but durations."""
    return {
        name: [truth.duration * (i + 1) / (guesses + 1) for i in range(guesses)]
        for name, truth in truths.items()
    }


def score(
    truths: Mapping[str, Truth], detections: Detections, seconds: float | None = None
) -> dict[str, float]:
    """In percent: `f1` at 0.05 of the duration, `average_f1`, and `f1_seconds` if asked for."""
    scores = {"f1": count(truths, detections).f1, "average_f1": average_f1(truths, detections)}
    if seconds is not None:
        scores["f1_seconds"] = count(truths, detections, seconds=seconds).f1
    return {name: 100 * value for name, value in scores.items()}
