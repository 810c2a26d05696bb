"""Which behaviour follows which, as in Figure S2 of SMC-NCA."""

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels

INTERVAL = 20


def transition_counts(labels: Labels, classes: int, interval: int = INTERVAL) -> Array:
    """(before, after): how often a frame of one class has another `interval` frames later."""
    before, after = labels[:-interval].astype(np.intp), labels[interval:]
    known = (before != UNANNOTATED) & (after != UNANNOTATED)
    pairs = (before * classes + after)[known]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def transition_shares(counts: Array, *, changes_only: bool = False) -> Array:
    """(..., before, after) counts as percentages of each `before`. NaN where it never occurs.

    With `changes_only`, a behaviour that goes on does not count, and the diagonal is NaN.
    """
    counts = np.where(np.eye(counts.shape[-1]) * changes_only, np.nan, counts)
    with np.errstate(invalid="ignore"):
        return 100 * counts / np.nansum(counts, axis=-1, keepdims=True)
