"""Cutting parts in two at their best step, for all parts of one level at once."""

from collections.abc import Callable

import numpy as np

from boutline.boundaries.events import Boundaries
from boutline.core.arrays import Array

Score = Callable[[Array, Array | int, Array | int], Array]
"""The scores of steps, given the starts and stops of the parts that hold them."""

CHUNK = 16_384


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


def whole_scores(score: Score, length: int) -> Array:
    """Every step's score before any cut."""
    chunks = np.array_split(np.arange(length), length // CHUNK + 1)
    return np.concatenate([score(steps, 0, length) for steps in chunks])


def cut_recursively(
    score: Score,
    reach: int,
    parts: tuple[Array, Array],
    *,
    shortest: int,
    worth: Callable[[Array, Array], Array],
    skip: int,
    sample: Callable[[Array, Array], Array] | None = None,
) -> Boundaries:
    """Cut `parts` (starts, stops) for as long as they are `worth(best score, mean score)` it.

    The second half begins `skip` steps after the cut. `sample(scores, lengths)` may pick
    another step than the best.

    A score may depend on its part only within `reach` of an end. So the best step is one of
    those or the best of the rest, and a part costs the same at any length. That keeps the time
    linear however lopsided the recursion is.
    """
    starts, stops = parts
    whole = whole_scores(score, int(stops.max()))
    totals = np.concatenate([[0], whole.cumsum()])
    best_within = None if sample else RangeMaxima(whole, int((stops - starts).max()))
    found = [(np.empty(0, int), np.empty(0), np.empty(0, int))]

    while (long := stops - starts >= shortest).any():
        start, stop = starts[long, None], stops[long, None]
        if best_within:
            steps, exists = _contenders(start, stop, reach, best_within)
        else:
            steps = start + np.arange((stop - start).max())
            exists = steps < stop
        steps = np.where(exists, steps, start)
        scores = score(steps, start, stop)
        changes = ((scores - whole[steps]) * exists).sum(1, keepdims=True)
        means = (totals[stop] - totals[start] + changes) / (stop - start)
        scores = np.where(exists, scores, -np.inf)

        choice = sample(scores, stop - start) if sample else scores.argmax(1)
        cut = np.flatnonzero(worth(scores.max(1), means[:, 0]))
        cuts = steps[cut, choice[cut]]
        found.append((cuts, scores[cut, choice[cut]], np.full(len(cuts), len(found))))
        starts = np.concatenate([start[cut, 0], cuts + skip])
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
