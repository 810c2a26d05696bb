"""bouts.csv and to_check.csv: all the bouts in a folder of predictions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNTRACKED
from boutline.predictions.bouts import PredictedBouts
from boutline.predictions.tables import csv_bytes

BOUT = np.dtype(
    [("label", "i2"), ("start", "i4"), ("end", "i4"), ("confidence", "f8"), ("alternative", "i2")]
)
COLUMNS = (
    *("recording", "track", "subject", "behaviour", "start_frame", "end_frame"),
    *("start_s", "end_s", "duration_s", "confidence", "alternative"),
)
ROWS = 10_000
"""A large study has millions of bouts, so only this many are Python's objects at a time."""


class Listing(NamedTuple):
    """The bouts of one recording, for one subject and on one track."""

    recording: str
    subject: str
    classes: tuple[str, ...]
    fps: float
    """NaN where it is not known."""
    bouts: Array
    """(bouts,) of the type `BOUT`."""
    track: str = ""

    @classmethod
    def of(
        cls, found: PredictedBouts, recording: str, subject: str, classes: Sequence[str]
    ) -> Self:
        """An untracked stretch is no bout."""
        names = (*classes, UNTRACKED)
        columns = found.labels, found.starts, found.ends, found.confidences, found.alternatives
        bouts = np.array(list(zip(*columns, strict=True)), BOUT)
        tracked = bouts[bouts["label"] != names.index(UNTRACKED)]
        return cls(recording, subject, names, found.fps or np.nan, tracked)


def bout_tables(listings: Sequence[Listing]) -> dict[str, bytes]:
    """The bouts in order of time, and with the least certain first.

    There is a column for the track or the subject only if any bout has one.
    """
    listings = [listing for listing in listings if len(listing.bouts)]
    used = [key for key in COLUMNS[1:3] if any(getattr(listing, key) for listing in listings)]
    header = [COLUMNS[0], *used, *COLUMNS[3:]]
    headings = [[each.recording, *(getattr(each, key) for key in used)] for each in listings]
    bouts = np.concatenate([np.empty(0, BOUT), *(listing.bouts for listing in listings)])
    ends = np.cumsum([len(listing.bouts) for listing in listings])
    rates = np.array([listing.fps for listing in listings])

    def rows(order: Array) -> Iterator[list[Any]]:
        for first in range(0, len(order), ROWS):
            places = order[first : first + ROWS]
            part, owners = bouts[places], np.searchsorted(ends, places, "right")
            frames = np.c_[part["start"], part["end"], part["end"] - part["start"]]
            seconds = (frames / rates[owners, None]).round(3)
            for owner, bout, times in zip(owners, part.tolist(), seconds.tolist(), strict=True):
                (label, start, end, confidence, other), names = bout, listings[owner].classes
                yield [*headings[owner], names[label], start, end, *times, confidence, names[other]]

    # Among equally doubtful bouts, the longer matters more.
    doubtful = np.lexsort((bouts["start"] - bouts["end"], bouts["confidence"]))
    return {
        "bouts.csv": csv_bytes(header[:-1], (row[:-1] for row in rows(np.arange(len(bouts))))),
        "to_check.csv": csv_bytes(header, rows(doubtful)),
    }
