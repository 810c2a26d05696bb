"""A study's measures: per recording, pooled per animal, and compared between groups."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boutline.analysis.groups import Comparison, Unit, compare_groups
from boutline.analysis.measures import TimeBudget
from boutline.analysis.transitions import INTERVAL, transition_counts, transition_shares
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.report.study import Session, Study

if TYPE_CHECKING:
    from boutline.report.arena import ArenaAnalysis

MOST_BINS = 2_000
MOST_GROUPS = 20
MOST_CLASSES_FOR_TRANSITION_TESTS = 20
CONTROLS = ("control", "ctrl", "baseline", "before", "pre", "saline", "sham", "vehicle", "wt")
ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)


class Measure(NamedTuple):
    key: str
    """Its column in the tables."""
    title: str


TRANSITION = Measure("transition_percent", "Transition (%)")


def measures(budget: TimeBudget, timed: bool) -> dict[Measure, Array]:
    """The four measures, in a form that compares between recordings of any length."""
    unit, span, per = ("s", 60, "minute") if timed else ("frames", 1000, "1000 frames")
    return {
        Measure("time_percent", "Time (%)"): budget.percent,
        Measure(f"bouts_per_{per.replace(' ', '_')}", f"Bouts per {per}"): span * budget.frequency,
        Measure(f"mean_duration_{unit}", f"Mean duration ({unit})"): budget.duration,
        Measure(f"latency_{unit}", f"Latency ({unit})"): budget.latency,
    }


class Tally(NamedTuple):
    """What was counted in one recording, or in all of an animal's."""

    whole: TimeBudget
    binned: TimeBudget
    transitions: Array


@dataclass(frozen=True, eq=False)
class Animal:
    name: str
    group: str
    sessions: list[Session]
    tally: Tally


@dataclass(frozen=True, eq=False)
class Analysis:
    study: Study
    width: float
    """Of a time bin."""
    interval: int
    rate: float
    """The commonest frame rate, at which `interval` is counted."""
    tallies: dict[Session, Tally]
    animals: list[Animal]
    tests: list[tuple[Measure, str, str]]
    """What each column of a comparison is: a measure, a behaviour, and the one that follows."""
    comparisons: list[Comparison]
    others: tuple["Analysis", ...] = ()
    """The report's further tracks and subjects."""
    arena: "ArenaAnalysis | None" = None

    @property
    def groups(self) -> dict[str, list[Animal]]:
        """Animals with no group are under an empty name."""
        names = dict.fromkeys(animal.group for animal in self.animals)
        return {name: [animal for animal in self.animals if animal.group == name] for name in names}


def analyse(
    study: Study, width: float | None = None, interval: int = INTERVAL, families: int = 1
) -> Analysis:
    width = _bin_width(study, width)
    rate = Counter(session.rate for session in study.sessions).most_common(1)[0][0]
    count = len(study.classes)
    tallies = {
        s: Tally(
            TimeBudget.of(s.labels, count, s.rate, None, s.untracked),
            TimeBudget.of(s.labels, count, s.rate, width, s.untracked),
            transition_counts(s.labels, count, max(1, round(interval * s.rate / rate))),
        )
        for s in study.sessions
    }
    animals = _animals(tallies)
    rows = [_values(animal.tally, study) for animal in animals]
    units = [
        Unit(animal.name, animal.group, np.array(list(row.values())), _source(animal))
        for animal, row in zip(animals, rows, strict=True)
        if animal.group
    ]
    comparisons = compared(units, families)
    return Analysis(study, width, interval, rate, tallies, animals, list(rows[0]), comparisons)


def compared(units: list[Unit], families: int) -> list[Comparison]:
    few = len({unit.group for unit in units}) <= MOST_GROUPS
    return compare_groups(units, families=families) if few else []


def _bin_width(study: Study, width: float | None) -> float:
    """The width asked for, or a round one that cuts the longest recording into up to twelve."""
    longest = max(len(session.labels) / session.rate for session in study.sessions)
    if width is None:
        day, start = (86_400, ROUND_SECONDS) if study.timed else (1, ())
        widths = [*start, *(day * digit * 10**power for power in range(9) for digit in (1, 2, 5))]
        width = next(width for width in widths if 12 * width >= longest)
    narrowest = max(longest / MOST_BINS, *(1 / session.rate for session in study.sessions))
    if not narrowest <= width < np.inf:
        raise InputError(f"--bin must be at least {narrowest:.3g}: one frame, or {MOST_BINS} bins")
    return width


def _animals(tallies: dict[Session, Tally]) -> list[Animal]:
    """Pool each animal's recordings within a group. A recording that names none stands alone."""
    members: dict[tuple[str, str], list[Session]] = {}
    for s in sorted(tallies, key=lambda session: group_order(session.group)):
        members.setdefault((s.animal or f"({s.name})", s.group), []).append(s)
    animals = []
    for (name, group), sessions in members.items():
        whole, binned, transitions = zip(*(tallies[session] for session in sessions), strict=True)
        tally = Tally(
            TimeBudget.pooled(whole), TimeBudget.pooled(binned), np.sum(transitions, axis=0)
        )
        animals.append(Animal(name, group, sessions, tally))
    return animals


def group_order(group: str) -> tuple[bool, bool, str]:
    """Controls come first, so that differences are from them. Having no group comes last."""
    return not group, group.casefold() not in CONTROLS, group.casefold()


def _source(animal: Animal) -> frozenset[tuple[str, Fraction]]:
    """The share of its recordings that each source has."""
    counts = Counter(session.source for session in animal.sessions)
    return frozenset((source, Fraction(n, counts.total())) for source, n in counts.items())


def _values(tally: Tally, study: Study) -> dict[tuple[Measure, str, str], float]:
    """Everything about an animal that is tested."""
    classes, whole = study.classes, measures(tally.whole, study.timed)
    values = {(m, name, ""): whole[m][0, i] for i, name in enumerate(classes) for m in whole}
    if len(classes) <= MOST_CLASSES_FOR_TRANSITION_TESTS:
        shares = transition_shares(tally.transitions, changes_only=True)
        for (before, after), share in np.ndenumerate(shares):
            if before != after:
                values[TRANSITION, classes[before], classes[after]] = share
    return values
