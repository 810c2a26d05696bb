"""A prediction's bouts, and how sure the model is of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boutline.data.formats.annotation import Interval
from boutline.data.labels import find_bouts
from boutline.data.prediction import Prediction


class PredictedBouts(NamedTuple):
    """Each bout covers the frames [start, end). Plain lists, to be stored as JSON."""

    fps: float | None
    labels: list[int]
    starts: list[int]
    ends: list[int]
    confidences: list[float]
    """The mean probability of the bout's label over its frames."""
    alternatives: list[int]
    """The likeliest other class."""

    @classmethod
    def of(cls, prediction: Prediction) -> PredictedBouts:
        labels, starts, ends, *_ = find_bouts(prediction.labels)
        sums = np.add.reduceat(prediction.probabilities, starts, dtype=np.float64)
        chosen = np.arange(len(labels)), labels
        confidences = (sums[chosen] / (ends - starts)).round(4)
        sums[chosen] = -1
        columns = labels, starts, ends, confidences, sums.argmax(1)
        return cls(prediction.fps, *(column.tolist() for column in columns))

    def intervals(self, classes: Sequence[str], fps: float) -> list[Interval]:
        bouts = zip(self.starts, self.ends, self.labels, strict=True)
        return [(start / fps, end / fps, classes[label]) for start, end, label in bouts]
