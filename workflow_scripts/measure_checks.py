"""How well checks correct a model, on a study whose annotations can answer them.

    python -m workflow_scripts.measure_checks DATASET DIR... --draws 200

The truth is the report of the annotations. The recordings are put into two groups in two ways: the
first and the second half by name, and the halves with the least and the most of the rarest class.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import typer

from boutline.core.arrays import Array
from boutline.data.dataset import Dataset
from boutline.data.labels import UNANNOTATED
from boutline.data.opening import open_dataset
from boutline.report.checks import with_checks
from boutline.report.correction import Correction, corrected
from boutline.report.drawing import draw
from boutline.report.study import Session, Study, load_study


@dataclass(frozen=True, eq=False)
class Remembering(Study):
    """It reads each recording's probabilities once, for all the draws."""

    read: dict[str, Array] = field(default_factory=dict)

    def probabilities(self, session: Session) -> Array:
        if session.name not in self.read:
            self.read[session.name] = super().probabilities(session)
        return self.read[session.name]


def annotated_percent(session: Session, classes: int) -> Array:
    assert session.annotation is not None
    known = session.annotation[session.annotation != UNANNOTATED]
    return 100 * np.bincount(known, minlength=classes) / len(known)


def answered(study: Study, dataset: Dataset, count: int, rng: np.random.Generator) -> Study:
    """With a draw of checks, to which the annotations give the answers."""
    sessions, names, checks = {s.name: s for s in study.sessions}, [*study.classes, ""], []
    for check in draw(study, count, rng):
        session = sessions[check.recording]
        assert session.annotation is not None
        label = session.annotation[int(check.time_s * session.rate) - session.first]
        checks.append(check._replace(label=names[label]))
    return with_checks([checks], study, dataset)


def in_halves(study: Study, second: Array) -> Correction:
    groups = np.where(second, "b", "a").tolist()
    pairs = zip(study.sessions, groups, strict=True)
    sessions = [replace(session, group=group, about={"group": group}) for session, group in pairs]
    correction = corrected(replace(study, sessions=sessions), 1)
    assert correction
    return correction


def trials(
    study: Study, dataset: Dataset, halves: Array, count: int, draws: int
) -> dict[str, Array]:
    """By figure: (draws, halvings, ...). Means end in (groups, classes), and gaps in (classes,)."""
    found = defaultdict(list)
    for number in range(draws):
        checked = answered(study, dataset, count, np.random.default_rng(number))
        for correction in (in_halves(checked, second) for second in halves):
            for key in ("predicted", "value", "low", "high"):
                found[key].append(np.reshape([getattr(t, key) for t in correction.times], (2, -1)))
            found["gaps"].append(
                np.array([effect.estimate.interval for effect in correction.effects])
            )
    return {key: np.reshape(x, (draws, len(halves), *x[0].shape)) for key, x in found.items()}


def measure(study: Remembering, dataset: Dataset, count: int, draws: int) -> dict[str, str]:
    """A check's worth is the variance of as many checks without a model, over that of ours.

    Those are simple random moments, or else are spread over the recordings and time as ours are.
    """
    percent = np.array([annotated_percent(s, len(study.classes)) for s in study.sessions])
    ranks = np.arange(len(percent)), percent[:, percent.mean(0).argmin()].argsort().argsort()
    halves = np.array(ranks) >= len(percent) // 2
    truth = np.array([[percent[~second].mean(0), percent[second].mean(0)] for second in halves])
    ours, gap = trials(study, dataset, halves, count, draws), truth[:, 1] - truth[:, 0]
    means = (ours["low"] <= truth) & (truth <= ours["high"])
    gaps = (ours["gaps"][..., 0] <= gap) & (gap <= ours["gaps"][..., 1])
    errors = abs(ours["value"] - truth)

    blank = [replace(s, labels=np.minimum(s.labels, 0)) for s in study.sessions]
    modelless = replace(study, sessions=blank, manifest=None, read={})
    seen = [s.annotation[~s.untracked] for s in study.sessions if s.annotation is not None]
    judged = count * np.mean([np.mean(labels != UNANNOTATED) for labels in seen])
    rivals = {
        "simple": truth * (100 - truth) / (judged / 2),
        "spread": trials(modelless, dataset, halves, count, draws)["value"].var(0),
    }
    figures = {
        "Means covered": f"{means.mean():.1%}, and {means.mean(0).min():.1%} at least",
        "Differences covered": f"{gaps.mean():.1%}, and {gaps.mean(0).min():.1%} at least",
        "Points off, as predicted": f"{abs(ours['predicted'] - truth).mean():.1f}",
        "Points off, corrected": f"{errors.mean():.1f}, and {errors.mean(0).max():.1f} at most",
    }
    for name, variance in rivals.items():
        worth = np.exp(np.log(variance / ours["value"].var(0)).mean((0, 1)))
        each = ", ".join(f"{c} {x:.2f}" for c, x in zip(study.classes, worth, strict=True))
        figures[f"Worth in {name} checks"] = f"{np.exp(np.log(worth).mean()):.2f} ({each})"
    return figures


def main(dataset: Path, predictions: list[Path], count: int = 400, draws: int = 200) -> None:
    opened = open_dataset(dataset)
    for folder in predictions:
        print(folder)
        study = Remembering(**vars(load_study(opened, folder)))
        for name, figure in measure(study, opened, count, draws).items():
            print(f"  {name}: {figure}", flush=True)


if __name__ == "__main__":
    typer.run(main)
