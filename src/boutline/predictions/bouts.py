"""A prediction's bouts, how sure the model is of each, and the tables that list them."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from boutline.data.formats.annotation import Interval
from boutline.data.labels import UNTRACKED, find_bouts
from boutline.data.prediction import Prediction
from boutline.predictions.tables import csv_bytes


class BoutRow(NamedTuple):
    recording: str
    track: str
    subject: str
    behaviour: str
    start_frame: int
    end_frame: int
    start_s: float
    end_s: float
    duration_s: float
    confidence: float
    alternative: str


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

    def rows(self, recording: str, subject: str, classes: Sequence[str]) -> list[BoutRow]:
        """A row for each bout. An untracked stretch is none."""
        classes = [*classes, UNTRACKED]
        frames = np.array([self.starts, self.ends, np.subtract(self.ends, self.starts)])
        seconds = (frames / (self.fps or np.nan)).round(3).tolist()
        behaviours, others = ([classes[i] for i in ids] for ids in (self.labels, self.alternatives))
        columns = behaviours, self.starts, self.ends, *seconds, self.confidences, others
        rows = (BoutRow(recording, "", subject, *row) for row in zip(*columns, strict=True))
        return [row for row in rows if row.behaviour != UNTRACKED]


def bout_tables(rows: Sequence[BoutRow]) -> dict[str, bytes]:
    """The bouts in order of time, and with the least certain first.

    There is a column for the track or the subject only if any row has one.
    """
    unused = {"track", "subject"} - {
        name for name in ("track", "subject") if any(map(attrgetter(name), rows))
    }
    columns = [name for name in BoutRow._fields if name not in unused]
    # Among equally doubtful bouts, the longer matters more.
    doubtful = sorted(rows, key=lambda row: (row.confidence, row.start_frame - row.end_frame))
    return {
        "bouts.csv": csv_bytes(columns[:-1], map(attrgetter(*columns[:-1]), rows)),
        "to_check.csv": csv_bytes(columns, map(attrgetter(*columns), doubtful)),
    }
