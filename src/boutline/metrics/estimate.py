"""How wrong a model is likely to be, from annotated recordings that were held out in turn."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
from pydantic import Field

from boutline.core.arrays import Array
from boutline.core.settings import Section, is_unset
from boutline.data.labels import UNANNOTATED, Labels, find_bouts
from boutline.metrics.segments import METRICS, score
from boutline.metrics.validation import aligned

MOST_FOLDS = 5
FEW_RECORDINGS = 5
FEW_BOUTS = 20
POOR_F1 = 50.0
PARTLY_ANNOTATED = 95.0


class Spread(Section):
    """A figure over all held-out recordings, and the lowest and highest in any one of them."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> Spread:
        """From the figure over all, followed by that of each."""
        return cls(value=values[0], low=values.min(), high=values.max())

    def text(self, sign: str = "") -> str:
        return f"{self.value:{sign}z.0f} ({self.low:{sign}z.0f} to {self.high:{sign}z.0f})"


class BehaviourError(Section):
    """One behaviour's scores in percent, over annotated frames. None where there is no ratio."""

    name: str
    share: float
    """Of the annotated time."""
    precision: float | None
    recall: float | None
    f1: float | None
    time_error: Spread | None
    """Predicted less annotated time, relative to the annotated time."""
    bouts: int
    predicted_bouts: int
    recordings: int
    """How many held-out recordings show the behaviour; from clips, how many held-out parts."""

    def caution(self) -> str | None:
        if not self.recordings:
            return f"'{self.name}' is in no held-out recording: nothing is known of its error."
        if self.recordings == 1:
            return (
                f"'{self.name}' is annotated in one recording only, so the model that was tested "
                "on it had never seen it. Annotate it in a second recording."
            )
        if self.bouts < FEW_BOUTS:
            return f"'{self.name}' has only {self.bouts} annotated bouts: too few to tell."
        if (self.f1 or 0) < POOR_F1:
            return f"'{self.name}' is recognised poorly. Check its bouts before relying on them."
        return None


class Estimate(Section):
    recordings: tuple[str, ...] = ()
    """The recordings that were held out. With none, there is no estimate."""
    annotated: float = 0.0
    """The percentage of their frames that is annotated."""
    overall: dict[str, Spread] = Field(default_factory=dict)
    """By the keys of `METRICS`."""
    behaviours: tuple[BehaviourError, ...] = ()
    from_clips: bool = Field(default=False, exclude_if=is_unset)
    """If so, frames are weighted to stand for the study, and ranges are over held-out parts."""
    unlike_the_clips: float = Field(default=0.0, exclude_if=is_unset)
    """The percentage of the study that lies in strata of which no frame is annotated."""

    @property
    def reading(self) -> str:
        """How to read the table."""
        if not self.from_clips:
            return "Scores are percentages; brackets hold the range over recordings."
        return (
            "The clips are weighted to stand for the whole study. Scores are percentages; "
            "brackets hold the range over the held-out parts."
        )

    def table(self) -> list[list[str]]:
        """The scores per behaviour as text, under a row of headings."""
        heading = ["Behaviour", "Precision", "Recall", "F1", "Total time off by, %"]
        return [[*heading, "Bouts annotated", "Bouts predicted"]] + [
            [
                b.name,
                *(
                    "-" if value is None else f"{value:.0f}"
                    for value in (b.precision, b.recall, b.f1)
                ),
                b.time_error.text("+") if b.time_error else "-",
                str(b.bouts),
                str(b.predicted_bouts),
            ]
            for b in self.behaviours
        ]

    def cautions(self) -> list[str]:
        """What the figures cannot tell, in plain sentences."""
        if not self.recordings:
            return [
                "There is too little to tell how accurate this model is. That takes at least two "
                "annotated recordings, so that one can be held out while the model learns from "
                "the rest."
            ]
        cautions = []
        if len(self.recordings) < FEW_RECORDINGS:
            cautions.append(
                "With so few recordings this is a rough guide: others may well fall outside the "
                "ranges."
            )
        if self.unlike_the_clips > 100 - PARTLY_ANNOTATED:
            cautions.append(
                f"No clip is like {self.unlike_the_clips:.0f}% of the study, where the error may "
                "be larger. `boutline suggest --minutes` with this model finds such clips."
            )
        if self.annotated < PARTLY_ANNOTATED and not self.from_clips:
            cautions.append(
                f"Only {self.annotated:.0f}% of the held-out frames are annotated. The model gives "
                "every frame a behaviour, and its error in the rest is unknown."
            )
        commonest = max(self.behaviours, key=lambda b: b.share)
        if self.overall["accuracy"].value <= commonest.share:
            cautions.append(
                f"Calling every frame '{commonest.name}' would be at least as accurate "
                f"({commonest.share:.0f}%)."
            )
        return cautions + [text for b in self.behaviours if (text := b.caution())]

    def describe(self) -> str:
        cautions = [
            fill(text, 100, initial_indent="- ", subsequent_indent="  ") for text in self.cautions()
        ]
        if not self.recordings:
            return "\n".join(["No error estimate.", *cautions])
        count = len(self.recordings)
        return "\n".join(
            [
                f"Error estimate from {count} annotated recording{'s' * (count > 1)}, each "
                "predicted by a model that never saw its labels.",
                fill(self.reading, 100),
                "",
                *aligned(self.table()),
                "",
                ", ".join(
                    f"{METRICS[key]} {spread.text()}" for key, spread in self.overall.items()
                ),
                *([""] if cautions else []),
                *cautions,
            ]
        )


def folds(names: Sequence[str], metadata: Mapping[str, Mapping[str, str]]) -> list[list[str]]:
    """Groups to hold out in turn. One animal's recordings go together, if there are others."""
    recordings = [metadata.get(name, {}).get("recording", name) for name in names]
    animals = [metadata.get(name, {}).get("animal") for name in names]
    units = [animal or recording for animal, recording in zip(animals, recordings, strict=True)]
    units = units if len(set(units)) > 1 else recordings
    count = min(MOST_FOLDS, len(set(units)))
    fold_of = {unit: i % count for i, unit in enumerate(sorted(set(units)))}
    pairs = list(zip(names, units, strict=True))
    return [[n for n, unit in pairs if fold_of[unit] == i] for i in range(count)] * (count > 1)


def estimate_from(
    held_out: Mapping[str, tuple[Labels, Labels]], classes: Sequence[str], ignore: Sequence[str]
) -> Estimate:
    """Score (truth, prediction) pairs of equal length. Only annotated frames count.

    `ignore` leaves classes out of Edit and segmental F1, and still gives them a row.
    """
    pairs = {name: pair for name, pair in held_out.items() if (pair[0] != UNANNOTATED).any()}
    if not pairs:
        return Estimate()
    ignored = [index for index, name in enumerate(classes) if name in ignore]
    each = [score([pair], ignored) for pair in pairs.values()]
    overall = {
        key: Spread(value=value, low=min(s[key] for s in each), high=max(s[key] for s in each))
        for key, value in score(pairs.values(), ignored).items()
    }
    counts = np.stack([class_counts(*pair, len(classes)) for pair in pairs.values()])
    frames = float(counts[:, 0].sum())
    return Estimate(
        recordings=tuple(pairs),
        annotated=100 * frames / sum(len(truth) for truth, _ in pairs.values()),
        overall={key: overall[key] for key in ("accuracy", "edit", "f1_10", "f1_25", "f1_50")},
        behaviours=behaviour_errors(counts, classes),
    )


def class_counts(
    truth: Labels, predicted: Labels, classes: int, weights: Array | None = None
) -> Array:
    """(5, classes): true, predicted and agreeing frames; true and predicted bouts.

    Only annotated frames count, each by its entry in any (frames,) `weights`.
    """
    predicted = np.where(truth == UNANNOTATED, UNANNOTATED, predicted)
    agreeing = np.where(truth == predicted, truth, UNANNOTATED)
    frames = [np.bincount(y + 1, weights, classes + 1)[1:] for y in (truth, predicted, agreeing)]
    bouts = [np.bincount(find_bouts(y).labels, minlength=classes) for y in (truth, predicted)]
    return np.stack([*frames, *bouts])


def behaviour_errors(counts: Array, classes: Sequence[str]) -> tuple[BehaviourError, ...]:
    """From the (recordings, 5, classes) `class_counts`."""
    frames = float(counts[:, 0].sum())
    return tuple(_behaviour(name, counts[..., i], frames) for i, name in enumerate(classes))


def _behaviour(name: str, counts: Array, frames: float) -> BehaviourError:
    """`counts` holds one class's column of `class_counts` for each recording."""
    true, predicted, agreeing, bouts, predicted_bouts = counts.sum(0).tolist()
    shown = counts[counts[:, 0] > 0]
    time_error = None
    if true:
        # Time predicted where there is none can put the total past every recording's own ratio.
        errors = 100 * (np.r_[predicted / true, shown[:, 1] / shown[:, 0]] - 1)
        time_error = Spread.of(errors)
    return BehaviourError(
        name=name,
        share=100 * true / frames,
        precision=100 * agreeing / predicted if predicted else None,
        recall=100 * agreeing / true if true else None,
        f1=200 * agreeing / (true + predicted) if true + predicted else None,
        time_error=time_error,
        bouts=int(bouts),
        predicted_bouts=int(predicted_bouts),
        recordings=len(shown),
    )
