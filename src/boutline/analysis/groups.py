"""Comparing groups of animals. The animal, or the pair, is the unit."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from boutline.analysis.measures import mean_of_known, ratio
from boutline.analysis.permutation import ALPHA, ARRANGEMENTS, Result, permutation_test
from boutline.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Unit:
    """One animal or pair, with all its recordings in one group pooled."""

    animal: str
    group: str
    values: Array
    """(measures,), NaN where it has none."""
    source: Hashable = None
    """Where its labels came from. Only units of one source are compared with each other."""
    stratum: Hashable = None
    """Nor are units of different strata."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two groups. Arrays have a column per measure, and a row per group if they have rows."""

    groups: tuple[str, str]
    sizes: tuple[int, int]
    paired: int
    """How many animals are in both groups, and so are compared with themselves."""
    sources: int
    left_out: tuple[str, ...]
    """Animals that have no counterpart of the same source and stratum in the other group."""
    counts: Array
    means: Array
    effect: Array
    """Hedges' g: the difference in pooled standard deviations, corrected for small samples."""
    test: Result
    adjusted: Array
    """Corrected over the measures and over the pairs of groups."""
    can_differ: bool
    """False if there are too few animals for any result to be significant."""
    factor: str = "group"
    """The column of the metadata whose levels the groups are."""

    def verdict(self, checked: bool = True) -> str:
        """Unless it is `checked`, a difference may be the model's, and is no finding."""
        if not self.can_differ:
            return "There are too few animals to tell: no result could be significant."
        found, tested = (self.adjusted <= ALPHA).sum(), np.isfinite(self.adjusted).sum()
        if not checked:
            return (
                f"Unchecked. The model's labels differ in {found or 'none'} of {tested} measures."
            )
        if found:
            return f"The groups differ in {found} of {tested} measures."
        return f"None of {tested} measures differs significantly."


def compare_groups(
    units: Sequence[Unit], most: int = ARRANGEMENTS, families: int = 1
) -> list[Comparison]:
    """Every pair of groups that has two comparable units in each, in order of appearance.

    The correction also covers as many `families` of measures, of which this is one.
    """
    groups = dict.fromkeys(unit.group for unit in units)
    designs = {pair: _blocks(units, pair) for pair in combinations(groups, 2)}
    designs = {
        pair: blocks
        for pair, blocks in designs.items()
        if all(sum(unit.group == group for unit in blocks) >= 2 for group in pair)
    }
    return [
        _compare(units, pair, blocks, len(designs) * families, most)
        for pair, blocks in designs.items()
    ]


def _blocks(units: Sequence[Unit], groups: tuple[str, str]) -> dict[Unit, int]:
    """Number the sets of units that may swap groups, keeping those with units of both."""
    units = [unit for unit in units if unit.group in groups]
    appearances = Counter(unit.animal for unit in units)
    blocks: dict[Hashable, list[Unit]] = {}
    for unit in units:
        paired = unit.animal if appearances[unit.animal] > 1 else None
        blocks.setdefault((paired, unit.source, None if paired else unit.stratum), []).append(unit)
    return {
        unit: number
        for number, members in enumerate(blocks.values())
        if len({unit.group for unit in members}) == 2
        for unit in members
    }


def _compare(
    units: Sequence[Unit], groups: tuple[str, str], blocks: dict[Unit, int], pairs: int, most: int
) -> Comparison:
    values = np.array([unit.values for unit in blocks])
    second = np.array([unit.group == groups[1] for unit in blocks])
    test = permutation_test(values, second, np.array(list(blocks.values())), most)
    sides = values[~second], values[second]
    means = np.array([mean_of_known(side) for side in sides])
    counts = np.array([np.isfinite(side).sum(0) for side in sides])
    freedom = (counts.sum(0) - 2).clip(1)
    deviation = np.sqrt(np.nansum((values - means[second.astype(int)]) ** 2, axis=0) / freedom)
    others = (unit.animal for unit in units if unit.group in groups and unit not in blocks)
    return Comparison(
        groups=groups,
        sizes=(len(sides[0]), len(sides[1])),
        paired=len(blocks) - len({unit.animal for unit in blocks}),
        sources=len({unit.source for unit in blocks}),
        left_out=tuple(dict.fromkeys(others)),
        counts=counts,
        means=means,
        effect=(1 - 3 / (4 * freedom - 1)) * ratio(test.difference, deviation.round(9)),
        test=test,
        adjusted=np.minimum(1, test.adjusted * pairs),
        can_differ=test.smallest_p * pairs <= ALPHA,
    )
