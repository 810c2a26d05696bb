"""A recording: features in time, with or without labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Labels = NDArray[np.integer[Any]]

UNANNOTATED = -1
"""The label of a frame that nobody annotated."""


def resample(values: Array, length: int) -> Array:
    """Stretch `values` along time to `length` rows, each taking the row under its centre."""
    if len(values) == length:
        return values
    return values[(2 * np.arange(length) + 1) * len(values) // (2 * length)]


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    features: Array
    """(time, dim), finite. May be a memory map."""
    fps: float | None = None
    """Rows of `features` per second, where known."""
    labels: Labels | None = None
    """(time,) class indices, or `UNANNOTATED`."""
    source_frames: int | None = None
    """Frames in the source file, if `features` cover its duration at another rate."""

    def __len__(self) -> int:
        return len(self.features)

    @property
    def frames(self) -> int:
        """Frames in the source file: the length of its annotations and predictions."""
        return self.source_frames or len(self)

    @property
    def source_fps(self) -> float | None:
        return self.fps and self.fps * self.frames / len(self)
