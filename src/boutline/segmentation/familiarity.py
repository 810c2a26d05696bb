"""Noticing input that is unlike what a model learnt from, on which it would be sure and wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.data.recording import Recording

SAMPLE = 1 << 17
"""About this many values of a recording are looked at."""
SHIFT, STRETCH, SQUEEZE = 2.5, 4.0, 20.0
"""A feature is far off if its mean has moved by this many standard deviations, or if its spread
is this many times larger, or smaller."""
MOST_FAR = 0.2
"""The share of the features that may be far off."""
JOINT, RIDGE = 128, 0.05
"""At most this many features are judged together, with this added to each one's unit variance."""
FARTHEST = 3.0
"""The squared Mahalanobis distance per feature that a typical row may have. It is usually 1."""


class Familiar(NamedTuple):
    """What the features of the labelled recordings are like, one by one and together."""

    mean: Array
    spread: Array
    columns: Array = np.empty(0, np.int64)
    """(joint,): the features that are judged together."""
    whitening: Array = np.empty((0, 0))
    """(joint, joint): it makes their standardised values uncorrelated."""

    @classmethod
    def of(cls, labelled: Sequence[Recording], recordings: Sequence[Recording]) -> Familiar:
        """What is typical of all the training `recordings` never counts as unfamiliar together."""
        values = np.concatenate([_sample(recording) for recording in _some(labelled)])
        found = cls(values.mean(0), values.std(0))
        varying = np.flatnonzero(found.varies)
        count = min(len(varying), JOINT, len(values) // 10)
        columns = varying[np.arange(count) * len(varying) // max(1, count)]
        scaled = (values[:, columns] - found.mean[columns]) / found.spread[columns]
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        found = found._replace(columns=columns, whitening=axes / np.sqrt(variances + RIDGE))
        usual = np.median([found.distance(_sample(recording)) for recording in _some(recordings)])
        return found._replace(whitening=found.whitening / np.sqrt(max(1, 2 * usual / FARTHEST)))

    @property
    def varies(self) -> Array:
        return self.spread > 1e-6 * np.abs(self.mean)

    def distance(self, values: Array) -> float:
        scaled = (values[:, self.columns] - self.mean[self.columns]) / self.spread[self.columns]
        return float(np.median(((scaled @ self.whitening) ** 2).sum(1))) / max(1, len(self.columns))

    def doubt(self, recording: Recording) -> str:
        """What is unfamiliar about the recording, or nothing."""
        values, varies = _sample(recording), self.varies
        if recording.never_tracked and (varies & ~values.any(0)).any():
            return f"never tracked: {', '.join(recording.never_tracked)}"
        mean, spread = values.mean(0), values.std(0)
        far = np.abs(mean - self.mean) > SHIFT * self.spread
        far |= (spread > STRETCH * self.spread) | ((spread > 0) & (SQUEEZE * spread < self.spread))
        if (share := far[varies].sum() / max(1, varies.sum())) > MOST_FAR:
            return f"{share:.0%} of its features are far off"
        if self.distance(values) > FARTHEST:
            return "its features combine as they never did"
        return ""


def _some(recordings: Sequence[Recording]) -> Sequence[Recording]:
    return recordings[:: 1 + len(recordings) // 24]


def _sample(recording: Recording) -> Array:
    """Evenly spaced rows, of those that are tracked if there are any."""
    features = recording.features
    stride = max(1, min(features.size // SAMPLE, len(features) // 100))
    rows, lost = features[::stride].astype(float), recording.untracked[::stride]
    return rows[~lost] if lost.any() and not lost.all() else rows
