"""The similarity of nearby steps, from the features themselves. Nothing is trained.

Features are read a chunk at a time, so a memory map is never loaded whole.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boutline.core.arrays import Array

CHUNK_VALUES = 2**17
BLOCK = 32
MOTION_WEIGHT = 7.0
MOTION_LAG = 3
"""The nearest lag at which two values of motion share no step."""
JITTER = 1e-6
"""A feature that varies by less than this share of its size is constant, but for rounding."""

Rows = Callable[[int, int], Array]
"""Gives the rows [start, stop) of a (time, dim) array."""


def chunks(length: int, width: int) -> Iterator[tuple[int, int]]:
    size = BLOCK * max(8, CHUNK_VALUES // width // BLOCK)
    return ((start, min(start + size, length)) for start in range(0, length, size))


def moments(rows: Rows, length: int) -> tuple[Array, Array]:
    """Each column's mean, and the factor that standardises it: 0 if it is constant."""
    origin = rows(0, 1)[0].astype(float)
    total, squares = np.zeros((2, len(origin)))
    for chunk in chunks(length, len(origin)):
        shifted = rows(*chunk) - origin
        total += shifted.sum(0)
        squares += np.einsum("td,td->d", shifted, shifted)
    mean = origin + total / length
    spread = np.sqrt(np.maximum(squares / length - (total / length) ** 2, 0))
    return mean, 1 / np.where(spread > JITTER * np.abs(mean), spread, np.inf)


def varying_share(features: Array) -> float:
    """The share of the features' mean square that varies in time."""
    mean, scale = moments(lambda start, stop: features[start:stop], len(features))
    variance = (scale[scale > 0] ** -2).sum()
    return float(variance and variance / (variance + mean @ mean))


def describe(features: Array) -> tuple[Rows, float]:
    """Each step as its standardised features and their motion; and its mean squared length.

    Motion is the root of the smaller of a feature's changes into and out of the step, so a
    lone jump is none. It counts as far as it persists, beyond what chance would give.
    """
    length, width = features.shape
    centre, scale = moments(lambda start, stop: features[start:stop], length)

    def values(start: int, stop: int) -> Array:
        return ((features[start:stop] - centre) * scale).astype(np.float32)

    def motion(start: int, stop: int) -> Array:
        change = np.abs(np.diff(values(max(start - 1, 0), stop + 1), axis=0))
        ends = (int(start == 0), int(stop >= length))
        change = np.pad(change, (ends, (0, 0)), "edge") if any(ends) else change
        return np.sqrt(np.minimum(change[:-1], change[1:]))

    usual, weight = moments(motion, length)
    persistence = np.zeros(width)
    for start, stop in chunks(length - MOTION_LAG, width):
        moved = motion(start, stop + MOTION_LAG) - usual.astype(np.float32)
        persistence += np.einsum("td,td->d", moved[MOTION_LAG:], moved[:-MOTION_LAG])
    share = MOTION_WEIGHT * np.maximum(persistence * weight**2 / length - 3 / length**0.5, 0)
    used = np.flatnonzero(share)
    usual, weight = usual[used].astype(np.float32), (weight * share)[used].astype(np.float32)

    def rows(start: int, stop: int) -> Array:
        if not len(used):
            return values(start, stop)
        return np.hstack([values(start, stop), (motion(start, stop)[:, used] - usual) * weight])

    return rows, float(np.count_nonzero(scale) + (share**2).sum())


def similarity_band(features: Array, width: int) -> Array:
    """(time, width): the similarity of steps t and t + d, zero past the end.

    It is the cosine of wide features. Few features say more by their size than their
    direction, so for those it tends to their product.
    """
    length = len(features)
    band = np.zeros((length, width), np.float32)
    rows, energy = describe(features) if length > 1 else (None, 0)
    if not (rows and energy):
        return band
    damping = 0.05 + 3 / energy
    for start, stop in chunks(*features.shape):
        x = rows(start, min(stop + width - 1, length))
        x *= np.sqrt((1 + damping) / (np.einsum("td,td->t", x, x) + damping * energy))[:, None]
        band[start:stop] = _products(x, stop - start, width)
    return band


def _products(x: Array, count: int, width: int) -> Array:
    """The band of x xᵀ for the first `count` rows, as a batch of small matrix products."""
    padded = -(-count // BLOCK) * BLOCK
    x = np.pad(x, ((0, padded + width - 1 - len(x)), (0, 0)))
    ahead = sliding_window_view(x, BLOCK + width - 1, axis=0)[::BLOCK]
    blocks = x[:padded].reshape(-1, BLOCK, x.shape[1]) @ ahead
    band = sliding_window_view(blocks, width, axis=2).diagonal(axis1=1, axis2=2)
    return band.swapaxes(1, 2).reshape(-1, width)[:count]
