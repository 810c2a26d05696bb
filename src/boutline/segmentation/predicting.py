"""Label a dataset's recordings with a model, into a folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.progress import note, with_progress
from boutline.data.dataset import Dataset
from boutline.data.recording import Recording
from boutline.predictions.bouts import BoutRow, bout_tables
from boutline.predictions.folder import PredictionFolder, claimed
from boutline.predictions.manifest import Manifest
from boutline.predictions.probabilities import write_held_out
from boutline.predictions.receipts import Receipt, digest
from boutline.segmentation.model import Model


@dataclass
class Outcome:
    """What became of each recording."""

    predicted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """Already in the folder, from the same model and the same input."""
    failed: dict[str, str] = field(default_factory=dict)
    """With the cause."""
    doubtful: dict[str, str] = field(default_factory=dict)
    """Predicted, though unlike what the model learnt from. With what is unlike."""
    untracked: dict[str, float] = field(default_factory=dict)
    """The percentage of a recording that lies in long losses of an animal, where any does."""


def predict_tracks(
    models: Mapping[str, tuple[Model, Dataset]], folder: Path, split: int | None, fps: float | None
) -> Outcome:
    """Each track into a folder of its own, and the bouts of all into one pair of tables."""
    outcome, rows = Outcome(), []
    with claimed(folder, models):
        for track, (model, dataset) in models.items():
            found = _predict(model, dataset, folder / track, split, fps, outcome)
            rows += [row._replace(track=track) for row in found]
        order = {name: i for i, name in enumerate(dict.fromkeys(row.recording for row in rows))}
        Receipt(folder, "tables").write(
            bout_tables(sorted(rows, key=lambda row: order[row.recording]))
        )
    outcome.predicted = list(dict.fromkeys(outcome.predicted))
    outcome.unchanged = [n for n in dict.fromkeys(outcome.unchanged) if n not in outcome.predicted]
    return outcome


def predict_folder(
    model: Model,
    dataset: Dataset,
    folder: Path,
    split: int | None = None,
    fps: float | None = None,
) -> Outcome:
    """Predict every recording, or a split's test list. One that fails does not stop the rest.

    `fps` serves for a dataset that knows no frame rate.
    """
    outcome = Outcome()
    _predict(model, dataset, folder, split, fps, outcome)
    return outcome


def _predict(
    model: Model,
    dataset: Dataset,
    folder: Path,
    split: int | None,
    fps: float | None,
    outcome: Outcome,
) -> list[BoutRow]:
    """Adds to `outcome`, and gives the bouts that the folder then holds."""
    names = dataset.split(split).test
    card = model.card
    manifest = Manifest(
        model=model.fingerprint,
        method=card.method,
        classes=card.classes,
        ignore=card.ignore,
        labelled=card.labelled,
        recipe=card.recipe,
        estimate=card.estimate,
        track=card.track,
    )
    with claimed(folder):
        output = PredictionFolder(folder, manifest, set(names))
        origins = {name: output.origin_of(name, dataset.file(name)) for name in names}
        for name in with_progress(names, "Predicting"):
            try:
                recording = dataset.read(name, labels=False)
                recording = replace(recording, fps=recording.fps or fps)
                source, doubt = _fingerprint(recording), model.doubt(recording)
                if recording.untracked.any():
                    outcome.untracked[name] = 100 * float(recording.untracked.mean())
                if doubt:
                    outcome.doubtful[name] = doubt
                    note(f"'{name}' is unlike the training data ({doubt}).")
                if output.has(name, source, origins[name], doubt):
                    outcome.unchanged.append(name)
                else:
                    output.add(model.predict(recording), source, origins[name], doubt)
                    outcome.predicted.append(name)
            except InputError as error:
                outcome.failed[name] = str(error)
                note(f"Could not predict '{name}': {error}")
        if held_out := sorted({*model.held_out} & {*output.names()}):
            labels = {name: model.predict_held_out(name).labels for name in held_out}
            write_held_out(folder, manifest.model, labels)
        entries = output.finish(names)
    if earlier := [name for name in outcome.failed if name in entries]:
        note(f"Earlier predictions by this model remain for: {', '.join(earlier)}.")
    if not all(entry.fps for entry in entries.values()):
        note("With no frame rate, there are no seconds and no BORIS or ELAN files. Give --fps.")
    return output.rows


def _fingerprint(recording: Recording) -> str:
    """Changes with anything that a prediction depends on."""
    features = recording.features
    layout = features.shape, features.strides, features.dtype.str, recording.fps, recording.frames
    lost = digest(recording.untracked.tobytes()) if recording.untracked.any() else ""
    return digest(f"{layout}{digest(features.ravel('K'))}{lost}".encode())
