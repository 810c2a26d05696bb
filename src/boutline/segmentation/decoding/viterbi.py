"""The best cut of a sequence into bouts, under a semi-Markov model. All scores are logarithms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import Labels

BATCH = 1 << 15
"""Steps decoded side by side, where sequences are shorter than that."""


class Chain(NamedTuple):
    """How bouts begin, last and follow each other."""

    first: Array
    """(classes,) for the first bout."""
    transitions: Array
    """(classes, classes), from a row to a column."""
    durations: Array
    """(lengths, classes) for 1, 2, ... steps. The last row is where `stay` takes over."""
    stay: Array
    """(classes,) for each step beyond the last row of `durations`."""


def viterbi(evidence: Sequence[Array], chain: Chain) -> list[Labels]:
    """For each (steps, classes) array, the labels with the highest sum of evidence and chain."""
    size = max(1, BATCH // max(map(len, evidence), default=1))
    batches = (evidence[first : first + size] for first in range(0, len(evidence), size))
    return [labels for batch in batches for labels in _batch(batch, chain)]


def _batch(evidence: Sequence[Array], chain: Chain) -> list[Labels]:
    """`stay` is moved into the evidence, which makes all bouts from the longest row on alike."""
    longest, steps = len(chain.durations), max(map(len, evidence))
    durations = (chain.durations - np.arange(1, longest + 1)[:, None] * chain.stay)[::-1]
    sums = np.zeros((steps + 1, len(evidence), len(chain.first)))
    for i, scores in enumerate(evidence):
        sums[1 : len(scores) + 1, i] = np.cumsum(scores + chain.stay, 0, dtype=float)

    # starts[longest + t]: the best score up to a bout that starts at t, less sums[t].
    starts = np.full((longest + steps + 1, *sums.shape[1:]), -np.inf)
    ends, oldest = np.zeros_like(sums), starts[0].copy()
    starts[longest] = chain.first
    for t in range(1, steps + 1):
        options = starts[t : t + longest] + durations[:, None]
        options[0] = np.maximum(oldest, options[0], out=oldest)
        ends[t] = options.max(0) + sums[t]
        starts[longest + t] = (ends[t, :, :, None] + chain.transitions).max(1) - sums[t]

    def trace(i: int) -> Labels:
        records = np.maximum.accumulate(starts[:, i])
        labels = np.empty(t := len(evidence[i]), int)
        label = ends[t, i].argmax()
        while t:
            begun = starts[: t + longest, i, label]
            row = (np.r_[records[t, label], begun[t + 1 :]] + durations[:, label]).argmax()
            start = int(t + row if row else begun[: t + 1].argmax()) - longest
            labels[start:t] = label
            t, label = start, (ends[start, i] + chain.transitions[:, label]).argmax()
        return labels

    return [trace(i) for i in range(len(evidence))]
