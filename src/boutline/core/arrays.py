"""Arrays whose first axis is time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BLOCK = 1 << 22
"""Values handled at a time, so that memory does not grow with a recording."""


def blocks(features: Array) -> list[slice]:
    """Consecutive stretches of time that cover (time, dim) `features`."""
    rows = max(1, BLOCK // features.shape[1])
    return [slice(i, min(i + rows, len(features))) for i in range(0, len(features), rows)]


def resample(values: Array, length: int) -> Array:
    """Stretch `values` along time to `length` rows, each taking the row under its centre."""
    if len(values) == length:
        return values
    return values[(2 * np.arange(length) + 1) * len(values) // (2 * length)]


def average_to(values: Array, length: int) -> Array:
    """(time, dim) `values` as `length` rows: averaged to go down, and repeated to go up."""
    if length >= len(values):
        return resample(values, length)
    edges = np.arange(length + 1) * len(values) // length
    sums = np.add.reduceat(values, edges[:-1], dtype=np.float32)
    return sums / np.diff(edges)[:, None].astype(np.float32)
