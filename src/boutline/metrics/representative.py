"""An error estimate from clips, which are seldom a fair sample of a study.

Clips are chosen for being rare, doubtful or easy to judge. So the study's frames are sorted into
strata, by the predicted behaviour and by how sure the model is of it, and each annotated frame
counts for as many frames as its stratum holds per annotated one. This is post-stratification.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels
from boutline.metrics.estimate import Estimate, Spread, behaviour_errors, class_counts

CUTS = (0.1, 0.3, 0.6)
"""The quantiles of confidence that part a behaviour's strata. Most errors lie in the lowest."""


class Tested(NamedTuple):
    """One recording under a model that never saw `truth`. Each array is (frames,)."""

    truth: Labels
    predicted: Labels
    confidence: Array


def representative_estimate(
    parts: Sequence[Mapping[str, Tested]], classes: Sequence[str]
) -> Estimate:
    """From the recordings that each held-out part's model predicted, annotated or not."""
    recordings = [(i, name, one) for i, part in enumerate(parts) for name, one in part.items()]
    shown = [(i, name, one) for i, name, one in recordings if (one.truth != UNANNOTATED).any()]
    if not shown:
        return Estimate()
    strata = _Strata.of([one for *_, one in recordings], len(classes))
    size = len(classes) * (len(CUTS) + 1)
    whole = sum(np.bincount(strata(one), minlength=size) for *_, one in recordings)
    seen = sum(np.bincount(strata(one), one.truth != UNANNOTATED, size) for *_, one in shown)
    weights, unlike = _weights(*(np.reshape(each, (len(classes), -1)) for each in (whole, seen)))

    each = [class_counts(*one[:2], len(classes), weights[strata(one)]) for *_, one in shown]
    by_part = np.zeros((len(parts), *each[0].shape))
    np.add.at(by_part, [i for i, *_ in shown], each)
    by_part = by_part[by_part[:, 0].any(1)]
    right, frames = by_part[:, 2].sum(1), by_part[:, 0].sum(1)
    accuracies = 100 * np.r_[right.sum() / frames.sum(), right / frames]
    return Estimate(
        recordings=tuple(dict.fromkeys(name for _, name, _ in shown)),
        annotated=100 * float(np.sum(seen) / np.sum(whole)),
        overall={"accuracy": Spread.of(accuracies)},
        behaviours=behaviour_errors(by_part, classes),
        from_clips=True,
        unlike_the_clips=100 * unlike,
    )


class _Strata(NamedTuple):
    limits: Array
    """(classes, cuts): the confidences that part each predicted class."""

    @classmethod
    def of(cls, recordings: Sequence[Tested], classes: int) -> _Strata:
        predicted = np.concatenate([one.predicted for one in recordings])
        confidence = np.concatenate([one.confidence for one in recordings])
        each = (confidence[predicted == label] for label in range(classes))
        return cls(np.array([np.quantile(x, CUTS) if len(x) else CUTS for x in each]))

    def __call__(self, one: Tested) -> Labels:
        levels = (one.confidence[:, None] > self.limits[one.predicted]).sum(1)
        strata: Labels = one.predicted.astype(int) * (len(CUTS) + 1) + levels
        return strata


def _weights(whole: Array, seen: Array) -> tuple[Array, float]:
    """Each stratum's weight from (classes, levels) counts, and the share that no clip shows.

    A stratum with no annotated frame is stood for by the others of its class.
    """
    covered = np.where(seen > 0, whole, 0)
    weights = covered / seen.clip(1) * (whole.sum(1) / covered.sum(1).clip(1))[:, None]
    return weights.ravel(), float(1 - covered.sum() / whole.sum())
