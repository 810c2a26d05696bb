"""From a similarity matrix to boundaries (section 3.2.1 and Table 2).

A symmetric matrix S is held as its band: `band[t, d] = S[t, t + d]`. Recordings laid end to end
share one band, and their cells that reach past an end are zero.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from boutline.boundaries.events import Boundaries
from boutline.boundaries.settings import ParsingSettings
from boutline.data.recording import Array


def block_sums(band: Array, longest: int) -> Array:
    """(longest + 1, time + 1): at [n, t], the sum of the n × n block that starts at S[t, t]."""
    length = len(band)
    sums = np.zeros((longest + 1, length + 1))
    row = np.zeros(length)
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
        across = sums[left + right + 1, first] - sums[left + 1, first] - sums[right + 1, steps]
        return (within - across - sums[1, steps]) / self.reach**2


def kernel_scores(band: Array, reach: int) -> Array:
    """The boundary score of every step of one recording."""
    return Kernel(band, reach).scores(np.arange(len(band)), 0, len(band))


class RangeMaxima:
    """Finds the first highest score of any range in constant time (a sparse table)."""

    def __init__(self, scores: Array, longest: int) -> None:
        self._scores = scores
        self._best = np.tile(np.arange(len(scores), dtype=np.int32), (longest.bit_length(), 1))
        for power in range(1, len(self._best)):
            below, half = self._best[power - 1], 2 ** (power - 1)
            self._best[power, :-half] = self._higher(below[:-half], below[half:])

    def _higher(self, first: Array, second: Array) -> Array:
        return np.where(self._scores[first] >= self._scores[second], first, second)

    def __call__(self, starts: Array, stops: Array) -> Array:
        power = np.frexp(stops - starts)[1] - 1
        return self._higher(self._best[power, starts], self._best[power, stops - (1 << power)])


def parse_recursively(
    band: Array,
    settings: ParsingSettings,
    *,
    parts: tuple[Array, Array] | None = None,
    padding: bool = True,
    rng: np.random.Generator | None = None,
) -> Boundaries:
    """Recursive TSM Parsing, for all parts of one level at once.

    `parts` holds the starts and stops of the recordings in the band. With `rng`, each cut is
    sampled, as in training. Without `padding`, a part keeps the scores that the whole had.

    Padding changes only the scores near a part's ends. So the best step is one of those or the
    best of the rest, and a part costs the same at any length, however lopsided the recursion.
    """
    starts, stops = parts or (np.array([0]), np.array([len(band)]))
    kernel, reach = Kernel(band, settings.reach), settings.reach
    whole = kernel.scores(np.arange(len(band)), 0, len(band))
    totals = np.concatenate([[0], whole.cumsum()])
    best_within = None if rng else RangeMaxima(whole, int((stops - starts).max()))
    found = [(np.empty(0, int), np.empty(0), np.empty(0, int))]

    while (long := stops - starts >= settings.shortest).any():
        start, stop = starts[long, None], stops[long, None]
        if best_within:
            steps, open_ = _contenders(start, stop, reach, best_within)
        else:
            steps = start + np.arange((stop - start).max())
            open_ = steps < stop
        steps = np.where(open_, steps, start)
        scores = kernel.scores(steps, start, stop) if padding else whole[steps]
        changes = ((scores - whole[steps]) * open_).sum(1, keepdims=True)
        means = (totals[stop] - totals[start] + changes) / (stop - start)
        scores = np.where(open_, scores, -np.inf)

        choice = _sample(scores, stop - start, settings.top, rng) if rng else scores.argmax(1)
        cut = np.flatnonzero(scores.max(1) - means[:, 0] >= settings.contrast)
        cuts = steps[cut, choice[cut]]
        found.append((cuts, scores[cut, choice[cut]], np.full(len(cuts), len(found))))
        starts = np.concatenate([start[cut, 0], cuts + 1])
        stops = np.concatenate([cuts, stop[cut, 0]])

    boundaries = Boundaries(*map(np.concatenate, zip(*found, strict=True)))
    return boundaries[boundaries.times.argsort()]


def _contenders(
    start: Array, stop: Array, reach: int, best_within: RangeMaxima
) -> tuple[Array, Array]:
    """The steps of each part that may be its best, in order, and a mask of those that exist."""
    first, last = start + reach, stop - reach
    head, tail, roomy = start + np.arange(reach), last + np.arange(reach), first < last
    middle = best_within(np.where(roomy, first, start), np.where(roomy, last, stop))
    return np.hstack([head, middle, tail]), np.hstack([head < stop, roomy, tail >= first])


def _sample(scores: Array, lengths: Array, top: float, rng: np.random.Generator) -> Array:
    """One column per row, by softmax among the row's best (the Gumbel-max trick)."""
    kept = np.maximum((lengths * top).astype(int), 1)
    least = np.take_along_axis(np.sort(scores), scores.shape[1] - kept, 1)
    return np.where(scores >= least, scores + rng.gumbel(size=scores.shape), -np.inf).argmax(1)


def parse_threshold(scores: Array, least: float) -> Boundaries:
    """Every step that scores above `least`."""
    return Boundaries.at(np.flatnonzero(scores > least), scores)


def parse_maxima(scores: Array, least: float, radius: int = 2) -> Boundaries:
    """The steps above `least` that no step within `radius` beats. Of equals, the first counts."""
    peak = (scores == maximum_filter1d(scores, 2 * radius + 1, mode="nearest")) & (scores > least)
    peak[1:] &= scores[1:] != scores[:-1]
    return Boundaries.at(np.flatnonzero(peak), scores)
