"""How a study's predictions agree with the annotations that the model had not learnt."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boutline.analysis.measures import TimeBudget, mean_of_known
from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels, are_clips, is_annotated
from boutline.metrics.validation import Row, Validation, confusion
from boutline.report.design import group_order
from boutline.report.measures import measures
from boutline.report.study import PREDICTED, Session, Study

FEW_RECORDINGS = 5
"""With fewer, no correlation is given."""


@dataclass(frozen=True, eq=False)
class Agreement:
    frames: dict[str, Validation]
    """By what the predictions are set against: `checks`, and `annotations` or `clips`."""
    measures: list[Row]
    """Each behaviour's annotated and predicted mean of each measure, and their correlation."""

    def rows(self, table: Callable[[Validation], list[Row]]) -> list[Row]:
        return [{"against": name} | row for name, v in self.frames.items() for row in table(v)]


def agreement(study: Study) -> Agreement | None:
    pairs = {s: pair for s in study.sessions if study.predicted and (pair := _pair(s))}
    clips = are_clips(truth for truth, _ in pairs.values())
    checked = [s for s in study.sessions if any(a.label in study.classes for a in s.answers)]
    counts = {
        "checks": {session: _of_checks(study, session) for session in checked},
        "clips" if clips else "annotations": {
            s: confusion(*pair, len(study.classes)) / s.rate for s, pair in pairs.items()
        },
    }
    frames = {name: _validation(study, each) for name, each in counts.items() if each}
    return Agreement(frames, _measures(study, pairs, clips) if pairs else []) if frames else None


def _validation(study: Study, counts: dict[Session, Array]) -> Validation:
    sessions = sorted(counts, key=lambda session: group_order(session.group))
    names, groups = [s.name for s in sessions], [s.group for s in sessions]
    return Validation(study.classes, names, groups, np.stack([counts[s] for s in sessions]))


def _pair(session: Session) -> tuple[Labels, Labels] | None:
    """The annotation, with a prediction that it had no part in."""
    truth = session.annotation
    predicted = session.labels if session.source == PREDICTED else session.held_out
    if truth is None or predicted is None:
        return None
    frames = min(len(truth), len(predicted), len(session.labels))
    predicted = np.where(session.untracked[:frames], UNANNOTATED, predicted[:frames])
    return (truth[:frames], predicted) if is_annotated(truth[:frames]) else None


def _of_checks(study: Study, session: Session) -> Array:
    answers = [answer for answer in session.answers if answer.label in study.classes]
    truth = np.array([study.classes.index(answer.label) for answer in answers])
    seconds = np.array([answer.seconds for answer in answers])
    return confusion(truth, session.labels[[a.frame for a in answers]], len(study.classes), seconds)


def _measures(study: Study, pairs: dict[Session, tuple[Labels, Labels]], clips: bool) -> list[Row]:
    """Both sides are measured on the same frames. Clips show only two measures."""
    each = []
    for session, pair in pairs.items():
        shared = (pair[0] != UNANNOTATED) & (pair[1] != UNANNOTATED)
        sides = (np.where(shared, labels, UNANNOTATED) for labels in pair)
        budgets = (TimeBudget.of(labels, len(study.classes), session.rate) for labels in sides)
        each.append([measures(budget, study.timed) for budget in budgets])
    rows = []
    for k, name in enumerate(study.classes):
        for measure in list(each[0][0])[: 2 if clips else None]:
            values = np.array([[side[measure][0, k] for side in sides] for sides in each])
            values = values[np.isfinite(values).all(1)]
            annotated, predicted = mean_of_known(values).tolist()
            varies = len(values) >= FEW_RECORDINGS and np.ptp(values, axis=0).all() and not clips
            rows.append(
                {
                    "behaviour": name,
                    "measure": measure,
                    "recordings": len(values),
                    "annotated": annotated,
                    "predicted": predicted,
                    "r": np.corrcoef(values.T)[0, 1] if varies else np.nan,
                }
            )
    return rows
