"""A prediction's bouts, how sure the model is of each, and the tables that list them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boutline.data.formats.annotation import Interval
from boutline.data.labels import find_bouts
from boutline.data.prediction import Prediction
from boutline.predictions.tables import csv_bytes

COLUMNS = ("recording", "behaviour", "start_frame", "end_frame", "start_s", "end_s", "duration_s")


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
    def of(cls, prediction: Prediction) -> "PredictedBouts":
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


def bout_tables(bouts: Mapping[str, PredictedBouts], classes: Sequence[str]) -> dict[str, bytes]:
    """Every recording's bouts: in order of time, and with the least certain first."""
    rows: list[tuple[Any, ...]] = []
    for name, b in bouts.items():
        frames = np.array([b.starts, b.ends, np.subtract(b.ends, b.starts)])
        seconds = (frames / (b.fps or np.nan)).round(3).tolist()
        behaviours, alternatives = ([classes[i] for i in ids] for ids in (b.labels, b.alternatives))
        columns = behaviours, b.starts, b.ends, *seconds, b.confidences, alternatives
        rows += zip([name] * len(behaviours), *columns, strict=True)
    # Among equally doubtful bouts, the longer matters more.
    doubtful = sorted(rows, key=lambda row: (row[-2], row[2] - row[3]))
    return {
        "bouts.csv": csv_bytes([*COLUMNS, "confidence"], (row[:-1] for row in rows)),
        "to_check.csv": csv_bytes([*COLUMNS, "confidence", "alternative"], doubtful),
    }
