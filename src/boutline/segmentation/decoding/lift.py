"""Making up for the rarity of a class that a predictor is unsure of."""

from collections.abc import Sequence

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import (
    Labels,
    find_bouts,
    joined_bouts,
)
from boutline.segmentation.decoding.trials import DOUBTFUL, HeldOut, annotated, share_wrong

EXCESS = 1.25
"""Lifted votes may give a class this many times its held-out time. Smoothing takes some back."""
MOST_LIFT = 50.0
"""The limit for doubtful votes. It falls to 1 as the votes become reliable."""


def lifts(shares: Array, trials: Sequence[HeldOut], few_bouts: int) -> Array:
    """(classes,) factors for the votes. An unsure predictor falls back on a class's rarity.

    So that rarity is undone to the power of 1 − F1, by the held-out votes. Where this would give a
    class too much time, the power shrinks, unless the class has under `few_bouts`.
    """
    truth, votes = annotated(trials)

    def total(labels: Labels) -> Array:
        return np.bincount(labels, minlength=len(shares))

    found = votes.argmax(1)
    f1 = 2 * total(truth[truth == found]) / (total(truth) + total(found)).clip(1)
    rarity = shares.max() / np.where(shares > 0, shares, shares.max())
    lift: Array = np.minimum(
        rarity ** (1 - f1), np.interp(share_wrong(trials), [0, DOUBTFUL], [1, MOST_LIFT])
    )
    common = total(joined_bouts([find_bouts(trial.labels) for trial in trials])[0]) >= few_bouts
    for _ in range(12):
        too_much = total((votes * lift).argmax(1)) > EXCESS * total(truth)
        lift = np.where(common & too_much, lift**0.8, lift)
    return lift
