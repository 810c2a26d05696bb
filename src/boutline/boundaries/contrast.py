"""Boundaries with no model: recursive parsing, tested against the recording's own noise.

It differs from the paper's parser where that scored better, or is needed on any input. A cut
lies between two steps. The kernel is the mean of four sizes, and shrinks at a part's ends
instead of being padded. A score must beat what noise would reach by chance.
"""

import numpy as np
from scipy.special import fdtri

from boutline.boundaries.events import Boundaries
from boutline.boundaries.parsing import block_sums
from boutline.boundaries.recursion import cut_recursively
from boutline.core.arrays import Array

REACHES = (4, 8, 16, 32)
REACH = max(REACHES)
WIDTH = 2 * REACH
"""The diagonals of the similarity matrix that the kernel reads."""
SHORTEST = 2
"""Steps in the shortest event."""
THRESHOLD = 0.4
FALSE_ALARMS = 1e-4
"""The chance allowed for normal noise to give a boundary anywhere in a recording."""
DRIFT = 8
"""Where nearby steps are over this many times closer than any two, they set the scale instead."""


class Contrast:
    """The squared distance between the mean steps on either side of a cut, less the noise's."""

    def __init__(self, band: Array) -> None:
        self._sums = block_sums(band, WIDTH)
        nearby = [_distances(band, lag).mean() for lag in range(1, min(WIDTH, len(band)), 4)]
        self._unit = np.clip(DRIFT * np.mean(nearby or [0]), 1e-6, 1)
        variance, chance = _noise(band)
        self._expected = variance * np.mean([2 / reach for reach in REACHES])
        self._least = np.maximum(variance * chance, 1e-3)

    def scores(self, steps: Array, starts: Array | int, stops: Array | int) -> Array:
        """Zero where chance explains every kernel's gain, or where a side would be too short."""
        sums, before, after = self._sums, steps - starts, stops - steps
        total, best = np.zeros((2, *steps.shape))
        for reach in REACHES:
            left, right = np.minimum(before, reach), np.minimum(after, reach)
            first = steps - left
            apart = sums[left, first] / np.maximum(left, 1) + sums[right, steps] / right
            gain = apart - sums[left + right, first] / (left + right)
            total += gain * (2 / reach)
            np.maximum(best, gain, out=best)
        total /= len(REACHES)
        real = (best > self._least[steps]) & (np.minimum(before, after) >= SHORTEST)
        return np.where(real, (total - self._expected[steps]) / self._unit, 0)


def parse_contrasts(band: Array, threshold: float = THRESHOLD) -> Boundaries:
    """The first step of each new event. A lower `threshold` only ever adds boundaries."""
    return cut_recursively(
        Contrast(band).scores,
        REACH,
        (np.array([0]), np.array([len(band)])),
        shortest=2 * SHORTEST,
        worth=lambda best, mean: best >= threshold,
        skip=0,
    )


def _distances(band: Array, lag: int) -> Array:
    """Half the squared distance from each step to the one `lag` later."""
    return np.maximum((band[:-lag, 0] + band[lag:, 0]) / 2 - band[:-lag, lag], 0)


def _noise(band: Array) -> tuple[Array, Array]:
    """For each cut: the variance from step to step, and the ratio to it that chance allows.

    The variance is that around the cut or that of the whole recording, whichever is more. The
    ratio is a quantile of Fisher's F, with the false alarms shared among all steps and kernels.
    """
    length = len(band)
    jumps = np.concatenate([[0], _distances(band, 1)], dtype=float)
    totals, steps = np.concatenate([[0], jumps.cumsum()]), np.arange(length)
    first, stop = np.maximum(steps - WIDTH, 1), np.minimum(steps + WIDTH + 1, length)
    counts = np.maximum(stop - first - 1, 1)
    around = (totals[stop] - totals[first] - jumps) / counts
    overall = (totals[-1] - jumps) / max(length - 2, 1)
    # Successive jumps overlap, so three are worth two independent ones.
    samples = np.arange(2 * WIDTH + 1) * 2 / 3
    free = _dimensions(band)
    ratios = fdtri(free, free * samples, 1 - FALSE_ALARMS / length / len(REACHES))
    return np.maximum(around, overall), ratios[counts]


def _dimensions(band: Array) -> float:
    """In how many directions the noise varies: 1 / cos² between changes that share no step."""
    squares = 2 * _distances(band, 1).astype(float)
    sizes = products = 0.0
    for lag in range(2, min(8, len(squares))):
        here, next_ = band[: -lag - 1], band[1:-lag]
        product = next_[:, lag] - here[:, lag + 1] - next_[:, lag - 1] + here[:, lag]
        products += np.square(product, dtype=float).sum()
        sizes += squares[:-lag] @ squares[lag:]
    return max(sizes / products, 1) if products else 1
