"""Estimating a model's error, by fitting again without a part of the labels."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from boutline.core.arrays import resample
from boutline.core.progress import note
from boutline.data.dataset import Dataset
from boutline.data.labels import UNANNOTATED, Labels, are_clips
from boutline.data.recording import Recording
from boutline.metrics.estimate import Estimate, estimate_from, folds
from boutline.metrics.representative import Tested, representative_estimate
from boutline.segmentation.decoding.trials import thirds
from boutline.segmentation.fitting import Fitter
from boutline.segmentation.model import StepPrediction

MOST_OTHERS = 100
"""This many unannotated recordings at most are predicted, to see what the study is like."""


def estimate_error(
    fitter: Fitter,
    dataset: Dataset,
    recordings: Mapping[str, Recording],
    labels: Mapping[str, Labels],
    checkpoints: Path | None,
) -> tuple[Estimate, dict[str, StepPrediction]]:
    """The estimate, and each labelled recording's prediction by a model that never saw its labels.

    A held-out recording stays in training without its labels, like those to be predicted.
    """
    track = fitter.corpus.track
    clips = np.concatenate([known != UNANNOTATED for known in labels.values()]).mean() < 0.5
    by_recording = folds(list(labels), dataset.metadata)
    parts = [
        ({n: y for n, y in labels.items() if n not in fold}, {n: labels[n] for n in fold})
        for fold in by_recording
    ]
    if clips and not parts:  # Clips from a single recording are held out by where they lie.
        parts = list(thirds(labels, fitter.window(labels)))
    others = [name for name in recordings if clips and name not in labels]
    others = others[:: 1 + len(others) // MOST_OTHERS]

    kept, tested = {}, list[dict[str, Tested]]()
    for number, (taught, held) in enumerate(parts):
        what = f"the clips of {len(held)} of {len(labels)} recordings" if clips else ", ".join(held)
        note(f"Error estimate {number + 1} of {len(parts)}: holding out {what}.")
        model, found = fitter.fit(taught, checkpoints), {}
        asked = [recordings[name] for name in (*held, *others[number :: len(parts)])]
        predicted = model.predict_each(asked, fitter.corpus.features)
        for recording, steps in zip(asked, predicted, strict=True):
            name = recording.name
            truth = dataset.labels(name) if name in held else None
            truth = np.full(recording.frames, UNANNOTATED) if truth is None else truth
            if not by_recording and name in taught:
                learnt = resample(taught[name] != UNANNOTATED, len(truth))
                truth = np.where(learnt, UNANNOTATED, truth)
            if by_recording and name in held:
                kept[name] = steps
            seen = ~resample(recording.untracked, recording.frames)
            confidence = steps.probabilities[np.arange(len(steps.labels)), steps.labels]
            columns = (each.repeat(steps.frames)[seen] for each in (steps.labels, confidence))
            found[name] = Tested(truth[seen], *columns)
        tested.append(found)

    if clips and are_clips(labels.values()):  # Cut bouts would flatter Edit and F1.
        return representative_estimate(tested, track.classes), kept
    pairs = {name: (one.truth, one.predicted) for found in tested for name, one in found.items()}
    plain = estimate_from(pairs, track.classes, track.ignore)
    if not clips:
        return plain, kept
    weighted = representative_estimate(tested, track.classes)
    return weighted.model_copy(update={"overall": plain.overall | weighted.overall}), kept
