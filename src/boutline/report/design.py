"""Which columns of the metadata are compared, within which others, and the tests that follow."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from boutline.analysis.contrasts import (
    Estimate,
    Place,
    Question,
    estimate,
    holm,
    questions,
    weights_of,
)
from boutline.analysis.groups import Comparison, Unit, compare_groups
from boutline.core.arrays import Array
from boutline.core.errors import InputError, did_you_mean
from boutline.data.dataset import Dataset

TIME = "time"
MOST_GROUPS = 20
CONTROLS = ("control", "ctrl", "baseline", "before", "pre", "saline", "sham", "vehicle", "wt")


class Effect(NamedTuple):
    """One contrast of one measure."""

    question: Question
    column: int
    estimate: Estimate
    adjusted: float
    """Its p-value, corrected for all the tests of the page."""


@dataclass(frozen=True)
class Design:
    factors: tuple[str, ...] = ("group",)
    within: tuple[str, ...] = ()
    by_time: bool = False
    """Whether to test if the groups' courses over time differ."""

    @classmethod
    def of(cls, dataset: Dataset, by: Sequence[str], within: Sequence[str]) -> Design:
        if not (by or within):
            return cls()
        from boutline.data.formats.table import key, spelling

        columns = dict.fromkeys(name for row in dataset.metadata.values() for name in row)
        factors, strata = ([*dict.fromkeys(map(key, names))] for names in (by, within))
        by_time = TIME in factors and TIME not in columns
        factors = [name for name in factors if not (by_time and name == TIME)] or ["group"]
        if len(factors) + by_time > 2 or set(factors) & set(strata):
            raise InputError("compare by one or two columns, and within others than those")
        for name in (*factors, *strata):
            if name not in columns:
                raise InputError(f"the metadata has no '{name}'. {did_you_mean(name, columns)}")
            spellings: dict[str, str] = {}
            for value in (row[name] for row in dataset.metadata.values() if name in row):
                if (first := spellings.setdefault(spelling(value), value)) != value:
                    raise InputError(f"the metadata's {name} '{value}' is also spelled '{first}'")
        return cls(tuple(factors), tuple(strata), by_time)

    @property
    def families(self) -> int:
        """The sets of tests that one track or arena gets: each factor's, and an interaction's."""
        return 3 if len(self.factors) == 2 else 1 + self.by_time

    def group(self, row: Mapping[str, str]) -> str:
        """Such as `treated / female`. It is empty unless the row has all that the design needs."""
        whole = all(name in row for name in (*self.factors, *self.within))
        return " / ".join(row[name] for name in self.factors) if whole else ""

    def place(self, recording: str, row: Mapping[str, str]) -> Place:
        """A recording that names no animal stands for one of its own."""
        levels, stratum = (tuple(row.get(n, "") for n in ns) for ns in (self.factors, self.within))
        return Place(row.get("animal") or f"({recording})", levels, stratum)

    def compare[Item](
        self,
        places: Mapping[Item, Place],
        pooled: Callable[[list[Item]], tuple[Array, Hashable]],
        families: int,
    ) -> list[Comparison]:
        """Permutation tests of each factor, within the strata and the other factor's levels.

        `pooled` gives the values of some recordings together, and the source of their labels.
        """
        comparisons = []
        for i, factor in enumerate(self.factors):
            moved = {
                item: Place(
                    p.animal, p.levels[i : i + 1], (p.stratum, *p.levels[:i], *p.levels[i + 1 :])
                )
                for item, p in places.items()
            }
            units = [
                Unit(place.animal, place.levels[0], *pooled(items), place.stratum)
                for place, items in by_animal(moved).items()
            ]
            if len({unit.group for unit in units}) <= MOST_GROUPS:
                found = compare_groups(units, families=families * self.families)
                comparisons += [replace(comparison, factor=factor) for comparison in found]
        return comparisons

    def interactions[Item](
        self,
        places: Mapping[Item, Place],
        pooled: Callable[[list[Item]], tuple[Array, Hashable]],
        families: int,
    ) -> list[Effect]:
        """Whether the difference between two levels of one factor depends on the other."""
        animals = by_animal(places) if len(self.factors) == 2 else {}
        if not 0 < len({place.levels for place in animals}) <= MOST_GROUPS:
            return []
        values = np.array([pooled(items)[0] for items in animals.values()])
        asked = [question for question in questions(list(animals)) if len(question.pairs) == 2]
        return effects(asked, list(animals), values, families * self.families)

    def name(self, question: Question) -> str:
        """Such as `treated against control`, or `treated less control, in male against female`."""
        (a, b), *others = question.pairs.values()
        if others:
            return f"{b} less {a}, in {others[0][1]} against {others[0][0]}"
        return f"{b} against {a}"


def by_animal[Item](places: Mapping[Item, Place]) -> dict[Place, list[Item]]:
    """An animal's recordings within a group, controls first. Its stratum is the set of theirs."""
    members: dict[tuple[str, tuple[str, ...]], list[Item]] = {}
    for item in sorted(places, key=lambda item: list(map(group_order, places[item].levels))):
        members.setdefault(places[item][:2], []).append(item)
    return {
        Place(*key, frozenset(places[item].stratum for item in items)): items
        for key, items in members.items()
    }


def effects(
    asked: Sequence[Question],
    places: Sequence[Place],
    values: Array,
    families: int,
    noise: Array | None = None,
) -> list[Effect]:
    """Each question for each column of the (places, measures) `values`, where it is known."""
    found = []
    for question in asked:
        for column, known in enumerate(np.isfinite(values).T):
            having = [place for place, has in zip(places, known, strict=True) if has]
            errors = None if noise is None else noise[known, column]
            if result := estimate(
                having, weights_of(question, having), values[known, column], errors
            ):
                found.append((question, column, result))
    adjusted = families * holm([result.p for *_, result in found])
    return [Effect(*each, min(1.0, p)) for each, p in zip(found, adjusted.tolist(), strict=True)]


def group_order(group: str) -> tuple[bool, bool, str]:
    """Controls come first, so that differences are from them. Having no group comes last."""
    return not group, group.casefold() not in CONTROLS, group.casefold()
