"""Simulated studies, to count how often a difference is found.

python -m tests.report.simulated_studies CHECKED_STUDIES ANNOTATED_STUDIES
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from boutline.data.labels import MAIN_TRACK, Track
from boutline.report.analysis import analyse
from boutline.report.checks import with_checks
from boutline.report.correction import corrected
from boutline.report.design import Design
from boutline.report.drawing import draw
from boutline.report.study import ANNOTATED, PREDICTED, Session, Study
from tests.report.conftest import Colony, simulate_animal

CLASSES = ("other", "a", "b", "c")
COLONY = Colony(
    root=Path(), names=(), annotated=(), tracks={MAIN_TRACK: Track(CLASSES)}, truth={}, rate=30
)


def animals(sizes, **shared):
    """Rows of metadata, from the number of animals in each (group, sex)."""
    cells = [{"group": group, "sex": sex} for (group, sex), n in sizes.items() for _ in range(n)]
    return [row | {"animal": f"m{i}"} | shared for i, row in enumerate(cells)]


def balanced(n, *more):
    return dict.fromkeys(product(("control", "treated", *more), "FM"), n)


def study_of(rows, design, rng, stretch=lambda row: 1):
    """An animal keeps its habits from one recording to the next."""
    sessions, seeds = [], {row["animal"]: rng.integers(2**32) for row in rows}
    for i, row in enumerate(rows):
        habit = np.random.default_rng(seeds[row["animal"]]).lognormal(0, 0.3)
        labels = simulate_animal(rng, 3000, len(CLASSES), habit * stretch(row))
        sessions.append(
            Session(f"r{i}", labels, ANNOTATED, 30, design.group(row), row["animal"], about=row)
        )
    return Study("", sessions, CLASSES, (), design=design)


def predicted(study, rng):
    """The model guesses a tenth of the time. It also calls 30% of the treated's time `b`."""
    sessions = []
    for session in study.sessions:
        chance, guess = rng.random(100).repeat(30), rng.integers(4, size=100).repeat(30)
        labels = np.where(chance < 0.1, guess, session.labels)
        labels[(chance > 0.7) & (session.about["group"] == "treated")] = 2
        sessions.append(
            replace(session, labels=labels, source=PREDICTED, annotation=session.labels)
        )
    return replace(study, sessions=sessions)


def checked(study, count, rng):
    truth = {session.name: session.annotation for session in study.sessions}
    drawn = draw(study, count, rng)
    answers = [c._replace(label=CLASSES[truth[c.recording][int(30 * c.time_s)]]) for c in drawn]
    return with_checks([answers], study, COLONY)


def after_checks(rows, design=Design(), count=400, stretch=lambda row: 1):  # noqa: B008
    def finds(rng):
        study = predicted(study_of(rows, design, rng, stretch), rng)
        return bool(corrected(checked(study, count, rng), 1).findings)

    return finds


def in_annotations(rows, design, stretch=lambda row: 1, look=None):
    """`look` picks the tests that count, where others have a true difference to find."""

    def finds(rng):
        found = analyse(study_of(rows, design, rng, stretch), width=25)
        tests = {c.factor: c.adjusted for c in found.comparisons}
        tests["interaction"] = [effect.adjusted for effect in found.interactions]
        tests["time"] = found.course.comparisons[0].adjusted if found.course else []
        return any(p <= 0.05 for name in look or tests for p in tests[name])

    return finds


def males(row):
    return 2 if row["sex"] == "M" else 1


def treated(row):
    return 3 if row["group"] == "treated" else 1


UNEVEN = {("control", "F"): 8, ("control", "M"): 3, ("treated", "F"): 3, ("treated", "M"): 6}
PAIRED = [row | {"group": g} for row in animals({("", "F"): 8}) for g in ("control", "treated")]
TWO_DAYS = [row | {"day": day} for row in animals(balanced(3)) for day in "12"]
BY_SEX, WITHIN_SEX = Design(("group", "sex")), Design(within=("sex",))
NO_DIFFERENCE = {
    "Checked, 10 against 10": after_checks(animals(balanced(5))),
    "Checked 100 times, 4 against 4": after_checks(animals(balanced(2)), count=100),
    "Checked, 16 against 5": after_checks(animals({("control", "F"): 16, ("treated", "F"): 5})),
    "Checked, 8 animals paired": after_checks(PAIRED),
    "Checked, within sex, where males differ": after_checks(
        animals(UNEVEN), WITHIN_SEX, stretch=males
    ),
    "Checked, by group and sex": after_checks(animals(UNEVEN), BY_SEX),
    "Annotated, within sex, where males differ": in_annotations(animals(UNEVEN), WITHIN_SEX, males),
    "Annotated, by group and sex": in_annotations(animals(UNEVEN), BY_SEX),
    "Annotated, by group and day, each animal on both": in_annotations(
        TWO_DAYS, Design(("group", "day"))
    ),
    "Annotated, by group and time": in_annotations(animals(balanced(4)), Design(by_time=True)),
}
A_DIFFERENCE = {
    "Checked, 10 against 10, the treated's bouts of one behaviour tripled": after_checks(
        animals(balanced(5)), stretch=treated
    ),
    "Annotated, tripled in treated males only: the interaction": in_annotations(
        animals(balanced(8)),
        BY_SEX,
        lambda row: treated(row) if males(row) > 1 else 1,
        ["interaction"],
    ),
}


def share_found(finds, studies):
    return np.mean([finds(np.random.default_rng(seed)) for seed in range(studies)])


if __name__ == "__main__":
    for name, finds in (NO_DIFFERENCE | A_DIFFERENCE).items():
        studies = int(sys.argv[1 + name.startswith("Annotated")]) // (
            5 if name in A_DIFFERENCE else 1
        )
        print(f"| {name} | {studies:,} | {share_found(finds, studies):.1%} |", flush=True)
