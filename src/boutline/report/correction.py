"""A study's time per behaviour, corrected by its checks: each group's, and each difference."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boutline.analysis.contrasts import Estimate, Place, estimate, questions
from boutline.analysis.correction import Checked, correct, predictors
from boutline.analysis.permutation import ALPHA
from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED
from boutline.report.design import MOST_GROUPS, Effect, by_animal, effects
from boutline.report.study import Session, Study

LEAST_CHECKS = 20
"""A group with fewer judged checks than this gets no corrected value."""


class GroupTime(NamedTuple):
    """One behaviour in one group, in percent."""

    group: str
    behaviour: str
    predicted: float
    value: float
    low: float
    high: float
    animals: int
    checks: int


@dataclass(frozen=True, eq=False)
class Correction:
    classes: tuple[str, ...]
    """The model's, and after them any others that a check names."""
    times: list[GroupTime]
    effects: list[Effect]
    checks: int
    judged: int
    from_checks: float
    """The share of a typical interval's variance that comes from having only so many checks."""

    @property
    def findings(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.adjusted <= ALPHA]

    def outlook(self) -> str:
        """How many more checks would halve the intervals."""
        of_animals = 1 - self.from_checks
        if of_animals < 0.2:
            more = self.checks * (self.from_checks / (0.25 - of_animals) - 1)
            return f"About {float(f'{more:.2g}'):,.0f} more checks would halve a typical interval."
        gain, limit = 1 - (of_animals + self.from_checks / 4) ** 0.5, 1 - of_animals**0.5
        return (
            f"{3 * self.checks:,} more checks would halve the error that the checks leave, which "
            f"narrows a typical interval by {gain:.0%}. No number of them narrows it by more than "
            f"{limit:.0%}: the rest is the spread of the animals."
        )


def corrected(study: Study, families: int) -> Correction | None:
    """None if no group has enough checks."""
    named = (answer.label for session in study.sessions for answer in session.answers)
    classes = tuple(dict.fromkeys([*study.classes, *filter(None, named)]))
    sessions = [session for session in study.sessions if session.observed]
    if not any(session.answers for session in sessions):
        return None
    animals = by_animal({session: study.place(session) for session in sessions})
    places, groups = list(animals), [members[0].group for members in animals.values()]
    checked = [_checked(study, members, classes) for members in animals.values()]
    shares, noise = correct(checked, groups)
    shares, noise = 100 * shares, 100**2 * noise

    times, estimates = [], list[Estimate]()
    for group in dict.fromkeys(groups):
        members = np.flatnonzero(np.equal(groups, group))
        judged = int(sum(checked[i].answers.sum() for i in members))
        if judged < LEAST_CHECKS or np.isnan(shares[members]).any():
            shares[members] = np.nan
            study.notes.append(
                f"{group or 'The study'} has {judged} judged checks: too few to correct it."
            )
            continue
        predicted = 100 * np.mean([checked[i].mean[:, 2] for i in members], 0)
        for k, name in enumerate(classes):
            mean = _mean([places[i] for i in members], shares[members, k], noise[members, k])
            value, low, high = np.clip([mean.value, *mean.interval], 0, 100).tolist()
            times.append(
                GroupTime(group, name, predicted[k], value, low, high, len(members), judged)
            )
            estimates.append(mean)
    if not times:
        return None

    grouped = np.flatnonzero(np.not_equal(groups, "") & (len(set(groups)) <= MOST_GROUPS))
    compared = [places[i] for i in grouped]
    found = effects(list(questions(compared)), compared, shares[grouped], families, noise[grouped])
    return Correction(
        classes,
        times,
        found,
        checks=sum(len(animal.weights) for animal in checked),
        judged=int(sum(animal.answers.sum() for animal in checked)),
        from_checks=float(np.median([mean.from_checks / mean.variance for mean in estimates])),
    )


def _mean(places: list[Place], values: Array, noise: Array) -> Estimate:
    """A single animal shows no spread, so its interval holds only the model's error."""
    pooled = [place._replace(stratum=()) for place in places]
    found = estimate(pooled, np.full(len(places), 1 / len(places)), values, noise)
    return found or Estimate(values[0], noise[0], noise[0], LEAST_CHECKS)


def _checked(study: Study, sessions: list[Session], classes: tuple[str, ...]) -> Checked:
    """One animal, with its recordings pooled by their observed time."""
    seconds, mean = sum(session.observed for session in sessions), np.zeros((len(classes), 3))
    at_checks, answers = [], [answer for session in sessions for answer in session.answers]
    for session in sessions:
        votes = np.pad(
            study.probabilities(session), ((0, 0), (0, len(classes) - len(study.classes)))
        )
        seen, frames = session.labels != UNANNOTATED, [answer.frame for answer in session.answers]
        shares = np.bincount(session.labels[seen], minlength=len(classes)) / seen.sum()
        means = np.ones(len(classes)), votes[seen].mean(0, dtype=float), shares
        mean += np.stack(means, 1) * session.observed / seconds
        at_checks.append(predictors(votes[frames], session.labels[frames]))
    said = np.array([[answer.label == name for name in classes] for answer in answers], float)
    weights = np.array([answer.seconds for answer in answers]) / seconds
    return Checked(mean, np.concatenate(at_checks), said.reshape(-1, len(classes)), weights)
