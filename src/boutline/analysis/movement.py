"""How far and how fast an animal moves, and where it spends its time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.data.arena import depth_inside
from boutline.data.labels import find_bouts

LONGEST_GAP = 1.0
"""Seconds that a straight line bridges. A longer gap in the tracking is no observed time."""
SHORTEST_STAY = 0.25
"""Seconds. A shorter stay on one side of a zone's edge is taken for jitter."""


class Movement(NamedTuple):
    """Counts that add up over recordings."""

    observed: float
    """In seconds."""
    distance: float
    zone_seconds: Array
    entries: Array
    """(zones,). Being inside from the start is no entry."""

    @classmethod
    def of(cls, path: Array, fps: float, zones: Sequence[Array]) -> Movement:
        """From (rows,) places as x + iy, with NaN where the animal is not observed."""
        known = ~np.isnan(path)
        size = 2 * int(SHORTEST_STAY * fps) + 1
        inside = [depth_inside(path[known], corners) > 0 for corners in zones]
        steady = [_running_median(rows, size) for rows in inside]
        return cls(
            np.count_nonzero(known) / fps,
            float(np.nansum(np.abs(np.diff(path)))),
            np.array([np.count_nonzero(rows) / fps for rows in inside]),
            np.array([np.count_nonzero(np.diff(rows) > 0) for rows in steady]),
        )


def smoothed(path: Array, fps: float) -> Array:
    """(rows,) places without the tracker's single slips, and with short gaps bridged."""
    known = ~np.isnan(path)
    if not known.any():
        return path
    x, y = (_running_median(values[known], 3) for values in (path.real, path.imag))
    filled = np.interp(np.arange(len(path)), np.flatnonzero(known), x + 1j * y)
    runs = find_bouts(known.astype(np.int8))
    filled[((runs.labels == 0) & (runs.lengths > LONGEST_GAP * fps)).repeat(runs.lengths)] = np.nan
    return filled


def _running_median(values: Array, size: int) -> Array:
    from scipy.ndimage import median_filter  # on use, as most reports have no arena

    steady: Array = median_filter(values.astype(float), size, mode="nearest")
    return steady
