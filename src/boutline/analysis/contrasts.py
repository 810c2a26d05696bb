"""Welch's test of any contrast between groups, for paired, stratified and factorial designs.

It lets every group have a spread of its own, which a permutation test does not. Corrected values
need that, since a group in which the model errs more has the noisier ones.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from boutline.analysis.permutation import ALPHA
from boutline.core.arrays import Array


class Place(NamedTuple):
    """Where an animal's recording lies in the design."""

    animal: str
    levels: tuple[str, ...]
    """Its level of each factor that is compared."""
    stratum: Hashable = ()


class Question(NamedTuple):
    """A difference between two levels of a factor, or of such differences."""

    pairs: Mapping[int, tuple[str, str]]
    """By the factor's number: the level that is subtracted, and the other one."""

    def sign(self, levels: Sequence[str]) -> int:
        signs = ((levels[i] == b) - (levels[i] == a) for i, (a, b) in self.pairs.items())
        return int(np.prod(list(signs)))


class Estimate(NamedTuple):
    value: float
    variance: float
    from_checks: float
    """The part of the variance that more checks would remove."""
    freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        reach = stdtrit(self.freedom, 1 - ALPHA / 2) * self.variance**0.5
        return self.value - reach, self.value + reach

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.variance**0.5))


def questions(places: Sequence[Place]) -> Iterator[Question]:
    """Each two levels of each factor, and then each interaction of two factors."""
    levels = [dict.fromkeys(column) for column in zip(*(p.levels for p in places), strict=True)]
    pairs = [[{i: pair} for pair in combinations(names, 2)] for i, names in enumerate(levels)]
    yield from (Question(pair) for factor in pairs for pair in factor)
    if len(pairs) == 2:
        yield from (Question(first | second) for first, second in product(*pairs))


def weights_of(question: Question, places: Sequence[Place]) -> Array:
    """(places,). The contrast is taken within each stratum, and those are pooled by their sizes.

    A factor that the question is not about counts as a stratum too.
    """
    strata: dict[Hashable, Counter[tuple[str, ...]]] = defaultdict(Counter)
    keys = []
    for place in places:
        others = (level for i, level in enumerate(place.levels) if i not in question.pairs)
        keys.append(key := (place.stratum, *others))
        strata[key][place.levels] += abs(question.sign(place.levels))
    worth = {
        key: 1 / sum(1 / size for size in (+cells).values())
        for key, cells in strata.items()
        if len(+cells) == 2 ** len(question.pairs)
    }
    total = sum(worth.values()) or 1
    return np.array(
        [
            question.sign(p.levels) * worth.get(key, 0) / total / (strata[key][p.levels] or 1)
            for p, key in zip(places, keys, strict=True)
        ]
    )


def estimate(
    places: Sequence[Place], weights: Array, values: Array, noise: Array | None = None
) -> Estimate | None:
    """The weighted sum of (places,) `values`, or None if too few animals show its spread.

    Animals that lie in the same cells are taken for draws of one kind, so an animal that lies in
    several is compared with itself. `noise` is the known variance of each value's own error.
    """
    rows_of, kinds = defaultdict(list), defaultdict(list)
    for row in np.flatnonzero(weights).tolist():
        rows_of[places[row].animal].append(row)
    for rows in rows_of.values():
        kinds[frozenset(places[row][1:] for row in rows)].append(rows)

    parts = []
    for animals in kinds.values():
        if len(animals) > 1:
            sums = [weights[rows] @ values[rows] for rows in animals]
            parts.append((len(sums) * np.var(sums, ddof=1), len(sums) - 1))
            continue
        for row in animals[0]:  # An animal that is alone of its kind takes its group's spread.
            group = values[[place.levels == places[row].levels for place in places]]
            if len(group) < 2:
                return None
            parts.append((weights[row] ** 2 * group.var(ddof=1), len(group) - 1))

    spread = sum(variance for variance, _ in parts)
    known = 0.0 if noise is None else float(weights**2 @ noise)
    if not parts or max(spread, known) < 1e-18:
        return None
    dilution = sum(variance**2 / freedom for variance, freedom in parts)
    freedom = spread**2 / dilution if dilution else sum(freedom for _, freedom in parts)
    return Estimate(float(weights @ values), float(max(spread, known)), known, float(freedom))


def holm(p: Sequence[float]) -> Array:
    """The p-values, corrected for their number by Holm's steps."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)
