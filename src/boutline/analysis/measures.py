"""Time, count, duration and latency of each behaviour."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels, find_bouts


def ratio(above: Array, below: Array) -> Array:
    """NaN where `below` is zero."""
    return above / np.where(below > 0, below, np.nan)


def mean_of_known(values: Sequence[Array] | Array) -> Array:
    """The mean over the first axis of what is not NaN, without a warning where all is."""
    return ratio(np.nansum(values, axis=0), np.isfinite(np.asarray(values)).sum(0))


def uncensored(latencies: Array, ends: Array) -> Array:
    """(recordings, classes) `latencies`, with a value for each NaN: a bout that never began.

    That is the mean of the recordings that waited longer than this one was watched, up to its
    (recordings,) end, or else that end. The mean of all is then Kaplan and Meier's restricted mean.
    """
    censored = np.isnan(latencies)
    waited = np.where(censored, ends[:, None], latencies)
    values = waited.copy()
    for row in np.argsort(-ends):
        later = waited > ends[row]
        mean = ratio((values * later).sum(0), later.sum(0))
        values[row] = np.where(censored[row] & later.any(0), mean, values[row])
    return values


class TimeBudget(NamedTuple):
    """Arrays of (bins, classes), with times in seconds. A bout counts where it starts."""

    observed: Array
    """Time that has a label."""
    time: Array
    bouts: Array
    bout_time: Array
    """The whole length of those bouts, also past the end of the bin."""
    latency: Array
    """From the start of the bin to the first bout. NaN if there is none."""

    @classmethod
    def of(
        cls,
        labels: Labels,
        classes: int,
        fps: float,
        width: float | None = None,
        untracked: Array | None = None,
    ) -> TimeBudget:
        """In bins of `width` seconds, the last of which may be shorter; by default, in one.

        The clock of a latency stands still during the (frames,) `untracked`.
        """
        frames = width * fps if width else len(labels)
        edges = np.arange(0, len(labels), frames).round().astype(np.intp)
        edges = edges[edges < len(labels)]
        cells = np.repeat(np.arange(len(edges)), np.diff(edges, append=len(labels))) * classes
        cells += labels

        def total(cells: Array, weights: Array | None = None) -> Array:
            return np.bincount(cells, weights, len(edges) * classes).reshape(-1, classes)

        time = total(cells[labels != UNANNOTATED]) / fps
        _, starts, ends, *_ = find_bouts(labels)
        started, first = np.unique(cells[starts], return_index=True)
        latency = np.full(time.shape, np.nan)
        moments = np.stack([edges[started // classes], starts[first]])
        if untracked is not None:
            moments -= np.searchsorted(np.flatnonzero(untracked), moments)
        latency.flat[started] = (moments[1] - moments[0]) / fps
        observed = np.broadcast_to(time.sum(1, keepdims=True), time.shape)
        bout_time = total(cells[starts], ends - starts) / fps
        return cls(observed, time, total(cells[starts]), bout_time, latency)

    @classmethod
    def pooled(cls, budgets: Sequence[TimeBudget]) -> TimeBudget:
        """Several recordings as one, bin by bin. Latency is the mean of those that have one."""
        bins = max(len(budget.time) for budget in budgets)
        stacked = np.full((len(budgets), len(cls._fields), bins, budgets[0].time.shape[1]), np.nan)
        for row, budget in zip(stacked, budgets, strict=True):
            row[:, : len(budget.time)] = budget
        observed, time, bouts, bout_time, _ = np.nansum(stacked, axis=0)
        return cls(observed, time, bouts, bout_time, mean_of_known(stacked[:, -1]))

    @property
    def percent(self) -> Array:
        return 100 * ratio(self.time, self.observed)

    @property
    def frequency(self) -> Array:
        """Bouts per second."""
        return ratio(self.bouts, self.observed)

    @property
    def duration(self) -> Array:
        """The mean duration of a bout."""
        return ratio(self.bout_time, self.bouts)
