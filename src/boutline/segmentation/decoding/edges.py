"""After bouts are chosen step by step, the votes of single rows have the last word."""

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import Labels, find_bouts


def place_edges(steps: Labels, evidence: Array, window: int) -> Labels:
    """(rows,) labels, with each edge at the row that suits the (rows, classes) `evidence` best.

    An edge moves by one step at most, and never past the middle of a bout.
    """
    labels, bouts = steps.repeat(window)[: len(evidence)], find_bouts(steps)
    if window == 1 or len(bouts.labels) == 1:
        return labels
    middles = (bouts.starts + bouts.ends) * window // 2
    rows = bouts.starts[1:, None] * window + np.arange(-window, window)  # (edges, 2 × window)
    free = (rows >= middles[:-1, None]) & (rows < middles[1:, None].clip(max=len(evidence)))
    before, after = bouts.labels[:-1, None], bouts.labels[1:, None]
    inside = rows.clip(max=len(evidence) - 1)
    gains = np.where(free, evidence[inside, before] - evidence[inside, after], 0)
    cuts = np.pad(gains.cumsum(1), ((0, 0), (1, 0))).argmax(1)
    labels[rows[free]] = np.where(np.arange(2 * window) < cuts[:, None], before, after)[free]
    return labels


def overruled(labels: Labels, votes: Array, clear: float) -> Labels:
    """Where a class leads the votes and somewhere has `clear` of them, it keeps all of its lead."""
    leader = votes.argmax(1)
    leads = find_bouts(leader)
    peaks = np.maximum.reduceat(votes.max(1) / votes.sum(1), leads.starts)
    return np.where((peaks > clear).repeat(leads.lengths), leader, labels)
