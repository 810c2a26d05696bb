"""Whether predicted labels lead to the conclusions that the annotations lead to."""

from collections.abc import Iterable

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels
from boutline.metrics.estimate import class_counts

CONCLUSIONS = {
    "time_error": "Time off by, %",
    "count_error": "Bouts off by, %",
    "correlation": "r × 100",
    "effect_kept": "g kept, %",
}


def conclusions(pairs: Iterable[tuple[Labels, Labels]], classes: int) -> dict[str, Array]:
    """The `CONCLUSIONS` as (classes,) percentages, from a (truth, prediction) for each recording.

    The errors are those of the totals, without their sign. The other two are of a behaviour's share
    of each recording's annotated time: Pearson's r, and how much is left of Hedges' g between the
    recordings that truly have the least and the most. A figure that the truth cannot give is NaN.
    """
    annotated = (pair for pair in pairs if (pair[0] != UNANNOTATED).any())
    counts = np.stack([class_counts(*pair, classes) for pair in annotated])
    time, found_time, _, bouts, found_bouts = counts.sum(0)
    true, found = (counts[:, row] / counts[:, 0].sum(1, keepdims=True) for row in (0, 1))
    half, order = len(true) // 2, true.argsort(0, kind="stable")
    with np.errstate(all="ignore"):
        figures = {
            "time_error": np.abs(found_time / time - 1),
            "count_error": np.abs(found_bouts / bouts - 1),
            "correlation": (_standardised(true) * np.nan_to_num(_standardised(found))).mean(0),
            "effect_kept": np.full(classes, np.nan),
        }
        if half > 1:
            real, kept = (_effect(np.take_along_axis(x, order, 0), half) for x in (true, found))
            figures["effect_kept"] = np.where(np.isnan(kept), 0, kept) / real
    return {key: np.where(np.isfinite(x), 100 * x, np.nan) for key, x in figures.items()}


def _standardised(values: Array) -> Array:
    scores: Array = (values - values.mean(0)) / values.std(0)
    return scores


def _effect(ordered: Array, half: int) -> Array:
    """Of the last `half` rows over the first. Hedges' correction cancels in a ratio of two."""
    low, high = ordered[:half], ordered[-half:]
    effect: Array = (high.mean(0) - low.mean(0)) / np.sqrt(low.var(0) + high.var(0))
    return effect
