"""Recordings that follow a script, such as a recipe, give each action much the same share of time.

That tells apart actions which look alike. For free behaviour it would hide true differences
between recordings, so it is used only where the labelled recordings prove it.
"""

from collections.abc import Sequence

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels, find_bouts, joined_bouts

DEALS = 1000
"""The labelled recordings must be more alike than each of this many random deals of their bouts."""
WHOLE = 0.9
"""The annotated share from which a recording's labels stand for all of it."""
MOST = 5.0
"""No vote is scaled by more than this, so that clear evidence wins over the script."""


def script_length(labels: Sequence[Labels]) -> int:
    """The fewest steps that could hold the script: half the shortest recording. 0 without one."""
    whole = [known for known in labels if (known != UNANNOTATED).mean() >= WHOLE]
    if len(whole) < 2:
        return 0
    bouts = [find_bouts(known) for known in whole]
    kinds, lengths = joined_bouts(bouts)
    kinds = np.unique(kinds, return_inverse=True)[1]
    owners = np.repeat(np.arange(len(bouts)), [len(found.labels) for found in bouts])
    classes = kinds.max() + 1

    def unlikeness(owners: Array) -> float:
        cells = np.bincount(owners * classes + kinds, lengths, len(bouts) * classes)
        time = cells.reshape(-1, classes)
        return float(np.sqrt(time / time.sum(1, keepdims=True)).var(0).sum())

    rng, found = np.random.default_rng(0), unlikeness(owners)
    scripted = all(found < unlikeness(rng.permutation(owners)) for _ in range(DEALS))
    return max(1, min(map(len, whole)) // 2) if scripted else 0


def balance(votes: Array, shares: Array) -> Array:
    """Scale the columns of (steps, classes) `votes` towards `shares`, by damped Sinkhorn rounds."""
    scale = np.ones(len(shares))
    for _ in range(15):
        reached = (1 / (votes @ scale)) @ votes / len(votes)
        scale = ((shares / (reached + 1e-12)) ** 0.9).clip(1 / MOST, MOST)
    scaled = votes * scale
    balanced: Array = (scaled / scaled.sum(1, keepdims=True)).astype(votes.dtype)
    return balanced
