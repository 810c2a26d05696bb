"""From a similarity matrix to boundaries (section 3.2.1 and Table 2).

A symmetric matrix S is held as its band: `band[t, d] = S[t, t + d]`. Recordings laid end to end
share one band, and their cells that reach past an end are zero.
"""

from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d

from boutline.boundaries.events import Boundaries
from boutline.boundaries.recursion import cut_recursively, whole_scores
from boutline.boundaries.settings import ParsingSettings
from boutline.core.arrays import Array


def block_sums(band: Array, longest: int) -> Array:
    """(longest + 1, time + 1): at [n, t], the sum of the n × n block that starts at S[t, t]."""
    length = len(band)
    sums = np.zeros((longest + 1, length + 1), band.dtype)
    row = np.zeros(length, band.dtype)
    for n in range(1, longest + 1):
        if n <= band.shape[1]:
            row += band[:, n - 1] if n == 1 else 2.0 * band[:, n - 1]
        sums[n, :-1] = row + sums[n - 1, 1:]
    return sums


class Kernel:
    """The contrastive kernel along a band, in constant time per step however a part is padded."""

    def __init__(self, band: Array, reach: int) -> None:
        self.reach = reach
        self._sums = block_sums(band, 2 * reach + 1)

    def scores(self, steps: Array, starts: Array | int, stops: Array | int) -> Array:
        """The score of each step, with the matrix zero outside [start, stop)."""
        sums = self._sums
        left = np.minimum(steps - starts, self.reach)
        right = np.minimum(stops - steps - 1, self.reach)
        first = steps - left
        within = sums[left, first] + sums[right, steps + 1]
        # Grouped so that it is exactly zero at a part's end, where equal scores must tie.
        across = sums[left + right + 1, first] - sums[right + 1, steps]
        across -= sums[left + 1, first] - sums[1, steps]
        return (within - across) / self.reach**2


def kernel_scores(band: Array, reach: int) -> Array:
    """The boundary score of every step of one recording."""
    return whole_scores(Kernel(band, reach).scores, len(band))


def parse_recursively(
    band: Array,
    settings: ParsingSettings,
    *,
    parts: tuple[Array, Array] | None = None,
    padding: bool = True,
    rng: np.random.Generator | None = None,
) -> Boundaries:
    """Recursive TSM Parsing.

    `parts` holds the starts and stops of the recordings in the band. With `rng`, each cut is
    sampled, as in training. Without `padding`, a part keeps the scores that the whole had.
    """
    kernel = Kernel(band, settings.reach)
    starts, stops = parts or (np.array([0]), np.array([len(band)]))

    def unpadded(steps: Array, *part: Array | int) -> Array:
        recording = np.searchsorted(stops, steps, "right")
        return kernel.scores(steps, np.minimum(starts[recording], steps), stops[recording])

    return cut_recursively(
        kernel.scores if padding else unpadded,
        settings.reach,
        (starts, stops),
        shortest=settings.shortest,
        worth=lambda best, mean: best - mean >= settings.contrast,
        skip=1,
        sample=partial(_sample, top=settings.top, rng=rng) if rng else None,
    )


def _sample(scores: Array, lengths: Array, top: float, rng: np.random.Generator) -> Array:
    """One column per row, by softmax among the row's best (the Gumbel-max trick)."""
    kept = np.argsort(-scores, stable=True).argsort() < np.maximum((lengths * top).astype(int), 1)
    return np.where(kept, scores + rng.gumbel(size=scores.shape), -np.inf).argmax(1)


def parse_threshold(scores: Array, least: float) -> Boundaries:
    """Every step that scores above `least`."""
    return Boundaries.at(np.flatnonzero(scores > least), scores)


def parse_maxima(scores: Array, least: float, radius: int = 2) -> Boundaries:
    """The steps above `least` that no step within `radius` beats. Of equals, the first counts."""
    peak = (scores == maximum_filter1d(scores, 2 * radius + 1, mode="nearest")) & (scores > least)
    peak[1:] &= scores[1:] != scores[:-1]
    return Boundaries.at(np.flatnonzero(peak), scores)
