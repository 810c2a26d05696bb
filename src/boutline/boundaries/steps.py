"""Recordings as steps: rows averaged to a coarser rate, and cut into windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boutline.core.arrays import Array
from boutline.data.recording import Recording


@dataclass(frozen=True, eq=False)
class Steps:
    features: Array
    """(steps, dim)."""
    seconds: float
    """The length of a step. A recording with no stated rate counts a row as a second."""
    duration: float

    @classmethod
    def of(cls, recording: Recording, seconds: float | None, rows: int = 1) -> Steps:
        """Average rows to come nearest to steps of `seconds`, or with no rate average `rows`."""
        rows = max(1, round(seconds * recording.fps)) if seconds and recording.fps else rows
        rate = recording.fps or 1.0
        return cls(pooled(recording.features, rows), rows / rate, len(recording) / rate)

    def __len__(self) -> int:
        return len(self.features)

    def centres(self, steps: Array) -> Array:
        """The middle of each step, in seconds. The last step may be short."""
        return (steps * self.seconds + np.minimum((steps + 1) * self.seconds, self.duration)) / 2


def pooled(features: Array, rows: int) -> Array:
    """The mean of every `rows` rows, and of those left over."""
    if rows == 1:
        return features
    whole = len(features) // rows * rows
    groups = [features[:whole].reshape(-1, rows, features.shape[1])]
    groups += [features[None, whole:]] if whole < len(features) else []
    return np.concatenate([group.mean(1, dtype=np.float32) for group in groups])


def stacked(pieces: Sequence[Array], length: int, dtype: type) -> Array:
    """The pieces as one array, each padded with zeros to `length`."""
    batch: Array = np.zeros((len(pieces), length, *pieces[0].shape[1:]), dtype)
    for row, piece in zip(batch, pieces, strict=True):
        row[: len(piece)] = piece
    return batch


def real_steps(pieces: Sequence[Array], length: int) -> Array:
    """The mask that goes with `stacked`."""
    return np.arange(length) < np.array([len(piece) for piece in pieces])[:, None]


def window_starts(length: int, window: int) -> list[int]:
    """Windows that overlap by half and cover `length` steps. Only a lone one is padded."""
    last = max(length - window, 0)
    return [*range(0, last, window // 2), last]
