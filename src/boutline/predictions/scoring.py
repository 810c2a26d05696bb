"""Score a folder of predictions against a dataset's annotations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from boutline.core.errors import InputError, did_you_mean
from boutline.core.track_folders import track_folders
from boutline.data.benchmarks.mstcn import close_lengths
from boutline.data.dataset import Dataset
from boutline.data.labels import MAIN_TRACK, UNANNOTATED
from boutline.metrics.segments import score
from boutline.metrics.validation import Validation, confusion
from boutline.predictions.labels import predicted_file, read_predicted
from boutline.predictions.manifest import read_manifest


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]
    """`f1_10`, `f1_25`, `f1_50`, `edit` and `accuracy`, in percent."""
    ignored: tuple[str, ...]
    scored: tuple[str, ...]
    unannotated: tuple[str, ...]
    """Skipped for want of an annotation."""
    trained_on: tuple[str, ...]
    """Scored although the model learnt from their labels."""
    untracked: float = 0.0
    """The percentage of the annotated frames that is left out, being predicted as untracked."""
    validation: Validation | None = field(default=None, compare=False, repr=False)
    """Precision and recall, the confusion matrix, and both by recording and by group."""


def predicted_tracks(dataset: Dataset, folder: Path) -> dict[str, Path]:
    """The dataset's tracks that `folder` has predictions for, each with its own folder."""
    if folders := track_folders(folder):
        return folders
    named = manifest.track if (manifest := read_manifest(folder)) else ""
    return {
        named if named and MAIN_TRACK not in dataset.tracks else dataset.track_named(None): folder
    }


def score_folder(
    dataset: Dataset, folder: Path, split: int | None = None, ignore: Sequence[str] | None = None
) -> Scores:
    """Score every annotated recording, or those of a split's test list."""
    if not folder.is_dir():
        raise InputError("there is no such folder of predictions", folder)
    manifest = read_manifest(folder)
    classes = list(dict.fromkeys([*dataset.classes, *(manifest.classes if manifest else ())]))
    ignore = dataset.ignore if ignore is None else tuple(ignore)
    for name in ignore:
        if name not in classes:
            raise InputError(f"cannot ignore unknown class '{name}'. {did_you_mean(name, classes)}")

    names, pairs, annotated, counts = dataset.split(split).test, {}, 0, []
    if manifest:
        manifest.check_current({name: dataset.file(name) for name in names}, folder, anywhere=False)
    for name in names:
        truth = dataset.labels(name)
        if truth is None or (truth == UNANNOTATED).all():
            continue
        predicted = read_predicted(folder, name, classes)
        if not close_lengths(len(truth), len(predicted)):
            cause = f"{len(predicted)} predicted frames, but the annotation has {len(truth)}"
            raise InputError(cause, predicted_file(folder, name))
        truth, predicted = truth[: len(predicted)], predicted[: len(truth)]
        counts.append(confusion(truth, predicted, len(classes)))
        annotated += int((truth != UNANNOTATED).sum())
        pairs[name] = np.where(predicted == UNANNOTATED, UNANNOTATED, truth), predicted
    if not pairs:
        raise InputError("none of the recordings to score has an annotation", dataset.root)
    scored = sum(int((truth != UNANNOTATED).sum()) for truth, _ in pairs.values())
    if not scored:
        raise InputError("every annotated frame is untracked, so there is none to score", folder)
    groups = [dataset.metadata.get(name, {}).get("group", "") for name in pairs]
    return Scores(
        score(pairs.values(), [classes.index(name) for name in ignore]),
        ignore,
        tuple(pairs),
        tuple(name for name in names if name not in pairs),
        tuple(name for name in pairs if manifest and name in manifest.labelled),
        100 * (1 - scored / annotated),
        Validation(tuple(classes), tuple(pairs), groups, np.stack(counts)),
    )
