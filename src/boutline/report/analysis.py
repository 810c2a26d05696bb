"""A study's measures: per recording, pooled per animal, and compared between groups."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boutline.analysis.contrasts import Place
from boutline.analysis.groups import Comparison
from boutline.analysis.measures import TimeBudget, uncensored
from boutline.analysis.transitions import INTERVAL, transition_counts, transition_shares
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.report.correction import Correction, corrected
from boutline.report.design import Effect, by_animal
from boutline.report.measures import TRANSITION, Measure, measures
from boutline.report.study import Session, Study
from boutline.report.validation import Agreement, agreement

if TYPE_CHECKING:
    from boutline.report.arena import ArenaAnalysis

MOST_BINS = 2_000
MOST_COURSE_TESTS = 1_000
MOST_CLASSES_FOR_TRANSITION_TESTS = 20
ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)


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


class Course(NamedTuple):
    """Whether groups differ over time: in each bin's time, less the animal's own mean."""

    tests: list[tuple[Measure, str, str]]
    comparisons: list[Comparison]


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
    interactions: list[Effect]
    course: Course | None
    correction: Correction | None
    agreement: Agreement | None
    others: tuple[Analysis, ...] = ()
    """The report's further tracks and subjects."""
    arena: ArenaAnalysis | None = None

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
    tallies = {
        s: _tally(s, study, width, max(1, round(interval * s.rate / rate))) for s in study.sessions
    }
    tested = _with_every_latency(tallies, study)
    places = {session: study.place(session) for session in study.sessions}
    animals = [
        Animal(place.animal, sessions[0].group, sessions, _pooled(tested, sessions))
        for place, sessions in by_animal(places).items()
    ]

    def values(sessions: list[Session]) -> tuple[Array, Hashable]:
        return np.array([*_values(_pooled(tested, sessions), study).values()]), _source(sessions)

    design, grouped = study.design, {s: place for s, place in places.items() if s.group}
    return Analysis(
        study,
        width,
        interval,
        rate,
        tallies,
        animals,
        tests=list(_values(animals[0].tally, study)),
        comparisons=design.compare(grouped, values, families),
        interactions=design.interactions(grouped, values, families),
        course=_course(study, tallies, grouped, width, families) if design.by_time else None,
        correction=corrected(study, families),
        agreement=agreement(study),
    )


def _tally(session: Session, study: Study, width: float, interval: int) -> Tally:
    """A behaviour that the model never predicts was not observed, rather than absent."""
    labels, classes = session.labels, len(study.classes)
    budgets = (
        TimeBudget.of(labels, classes, session.rate, w, session.untracked) for w in (None, width)
    )
    whole, binned = (b._replace(observed=b.observed * ~study.never_predicted) for b in budgets)
    return Tally(whole, binned, transition_counts(labels, classes, interval))


def _with_every_latency(tallies: dict[Session, Tally], study: Study) -> dict[Session, Tally]:
    """A recording in which a behaviour never starts is censored at its end, and not left out."""
    latencies = np.concatenate([tally.whole.latency for tally in tallies.values()])
    filled = uncensored(latencies, np.array([session.observed for session in tallies]))
    filled[:, study.never_predicted] = filled[[not s.observed for s in tallies]] = np.nan
    return {
        session: tally._replace(whole=tally.whole._replace(latency=latency[None]))
        for (session, tally), latency in zip(tallies.items(), filled, strict=True)
    }


def _pooled(tallies: dict[Session, Tally], sessions: list[Session]) -> Tally:
    whole, binned, transitions = zip(*(tallies[session] for session in sessions), strict=True)
    return Tally(TimeBudget.pooled(whole), TimeBudget.pooled(binned), np.sum(transitions, axis=0))


def _course(
    study: Study,
    tallies: dict[Session, Tally],
    places: dict[Session, Place],
    width: float,
    families: int,
) -> Course:
    """Only the bins that every animal fills are tested, so that all means are over the same."""
    binned = [_pooled(tallies, sessions).binned for sessions in by_animal(places).values()]
    count = min((len(budget.time) for budget in binned), default=0)
    bins = np.flatnonzero(np.all([filled_bins(budget)[:count] for budget in binned], axis=0))
    if len(bins) < 2 or len(bins) * len(study.classes) > MOST_COURSE_TESTS:
        most = MOST_COURSE_TESTS // len(study.classes)
        raise InputError(
            f"a comparison by time needs groups, and from 2 to {most} "
            f"bins that every animal fills, not {len(bins) * bool(binned)}. Choose another --bin."
        )

    def values(sessions: list[Session]) -> tuple[Array, Hashable]:
        percent = _pooled(tallies, sessions).binned.percent[bins]
        return (percent - percent.mean(0)).T.ravel(), _source(sessions)

    unit = "s" if study.timed else "frames"
    spans = [
        Measure(
            f"time_percent_from_{start:g}_{unit}", f"Time from {start:g} {unit}, less its mean (%)"
        )
        for start in bins * width
    ]
    tests = [(span, name, "") for name in study.classes for span in spans]
    return Course(tests, study.design.compare(places, values, families))


def filled_bins(binned: TimeBudget) -> Array:
    """(bins,). The scrap of a bin at a recording's end would only add noise."""
    filled: Array = binned.observed.max(1) >= max(binned.observed.max() / 4, 1e-9)
    return filled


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


def _source(sessions: list[Session]) -> frozenset[tuple[str, Fraction]]:
    """The share of these recordings that each source has."""
    counts = Counter(session.source for session in sessions)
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
