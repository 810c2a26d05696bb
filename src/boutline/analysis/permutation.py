"""A two-group permutation test of many measures at once, with labels shuffled within blocks."""

from dataclasses import dataclass
from itertools import combinations, product
from math import comb, prod

import numpy as np

from boutline.core.arrays import Array
from boutline.core.arrays import blocks as blocks_of

ALPHA = 0.05
ARRANGEMENTS = 20_000
TIE = 1e-9


@dataclass(frozen=True)
class Result:
    """Arrays hold a figure per measure, or NaN for one that could not be tested."""

    difference: Array
    """The second group's mean less the first's, within blocks."""
    low: Array
    high: Array
    """The shifts that the test does not reject at `ALPHA`. Infinite if there are too few units."""
    p: Array
    adjusted: Array
    """Corrected over the measures by Westfall and Young's step-down max-T."""
    arrangements: int
    exact: bool
    """Whether those are all the arrangements there are."""
    smallest_p: float


def arrangements(second: Array, blocks: Array, most: int) -> tuple[Array, bool]:
    """(arrangements, units) group labels, the observed among them, and whether that is all."""
    members = [np.flatnonzero(blocks == block) for block in np.unique(blocks)]
    sizes = [int(second[units].sum()) for units in members]
    count = prod(map(comb, map(len, members), sizes, strict=True))
    if count <= most:
        ways = product(*map(combinations, members, sizes, strict=True))
        labels = np.zeros((count, len(second)), bool)
        np.put_along_axis(labels, np.array([sum(way, ()) for way in ways]), True, axis=1)
        return labels, True
    labels = np.tile(second, (most, 1))
    rng = np.random.default_rng(0)
    for units in members:
        labels[1:, units] = rng.permuted(labels[1:, units], axis=1)
    return labels, False


def permutation_test(
    values: Array, second: Array, blocks: Array, most: int = ARRANGEMENTS
) -> Result:
    """Test (units, measures) `values` for a difference in means, two-sided.

    `second` marks the second group's units. NaN is a value that a unit lacks. A measure is tested
    if it varies and at least two units of each group have it.
    """
    labels, exact = arrangements(second, blocks, most)
    difference, low, high, p, observed = np.full((5, values.shape[1]), np.nan)
    permuted = np.zeros((len(labels), values.shape[1]))
    patterns, pattern_of = np.unique(np.isfinite(values), axis=1, return_inverse=True)
    for i, known in enumerate(patterns.T):
        if min(second[known].sum(), (~second[known]).sum()) < 2:
            continue
        same_block = blocks[known, None] == blocks[known]
        centring = np.eye(len(same_block)) - same_block / same_block.sum(0)
        centred = centring @ values[known]
        spread = np.linalg.norm(centred, axis=0)
        varies = spread > TIE * np.linalg.norm(values[known], axis=0)
        columns = np.flatnonzero((pattern_of.ravel() == i) & varies)
        contrast = second[known] @ centring
        if not len(columns) or (length := np.linalg.norm(contrast)) < TIE:
            continue
        centred = centred[:, columns]
        # Unit variance over the arrangements, so that the maximum favours no measure.
        scale = np.sqrt(centring.trace()) / spread[columns]
        actual = contrast / length @ centred
        vectors = np.c_[centred, contrast / length]
        along = _along_contrasts(labels[:, known], centring, vectors)
        observed[columns], permuted[:, columns] = abs(actual) * scale, abs(along[:, :-1]) * scale
        if not known.all():
            # One group may lack a measure more often, so alone it is tested among those with it.
            among, _ = arrangements(second[known], blocks[known], most)
            along = _along_contrasts(among, centring, vectors)
        shuffled, cosines = along[:, :-1], along[:, -1]
        p[columns] = (abs(shuffled) * scale >= observed[columns] - TIE).mean(0)
        difference[columns] = actual / length
        low[columns], high[columns] = _interval(actual, shuffled, cosines) / length

    adjusted = np.full(values.shape[1], np.nan)
    weakest_first = np.argsort(observed)[: np.isfinite(observed).sum()]
    maxima = np.maximum.accumulate(permuted[:, weakest_first], axis=1)
    steps = (maxima >= observed[weakest_first] - TIE).mean(0)
    adjusted[weakest_first] = np.maximum.accumulate(steps[::-1])[::-1]
    adjusted = np.maximum(adjusted, p)
    mirrored = exact and (labels != second).all(1).any()
    smallest_p = (2 if mirrored else 1) / len(labels)
    return Result(difference, low, high, p, adjusted, len(labels), exact, smallest_p)


def _along_contrasts(labels: Array, centring: Array, vectors: Array) -> Array:
    """(arrangements, k): (units, k) `vectors` along each arrangement, centred within blocks.

    A contrast has unit length, or else is zero. A large study's are made a few at a time.
    """
    parts = []
    for block in blocks_of(labels):
        contrasts = labels[block] @ centring
        lengths = np.linalg.norm(contrasts, axis=1, keepdims=True).clip(TIE**0.5)
        parts.append(contrasts @ vectors / lengths)
    return np.concatenate(parts)


def _interval(actual: Array, shuffled: Array, cosines: Array) -> Array:
    """(2, measures): the test, inverted.

    With a shift d taken from the second group, an arrangement is as extreme as the observed one
    while |shuffled - d cosine| >= |actual - d|. That holds between two roots, and the interval
    ends where no more than `ALPHA` of the arrangements are left.
    """
    distinct = abs(cosines) < 1 - TIE
    rank = int(ALPHA * len(cosines)) - int((~distinct).sum())
    if rank < 0:
        return np.array([[-np.inf], [np.inf]])
    shuffled, cosines = shuffled[distinct], cosines[distinct, None]
    roots = (actual - shuffled) / (1 - cosines), (actual + shuffled) / (1 + cosines)
    lows = np.partition(np.minimum(*roots), rank, axis=0)[rank]
    highs = np.partition(np.maximum(*roots), -1 - rank, axis=0)[-1 - rank]
    return np.array([lows, highs])
