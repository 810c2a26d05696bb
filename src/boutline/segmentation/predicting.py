"""Label a dataset's recordings with a model, into a folder."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.progress import note, with_progress
from boutline.data.dataset import Dataset
from boutline.data.recording import Recording
from boutline.predictions.folder import PredictionFolder, claimed
from boutline.predictions.manifest import Manifest
from boutline.predictions.receipts import digest
from boutline.segmentation.model import Model


@dataclass
class Outcome:
    """What became of each recording."""

    predicted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """Already in the folder, from the same model and the same input."""
    failed: dict[str, str] = field(default_factory=dict)
    """With the cause."""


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
    )
    outcome = Outcome()
    with claimed(folder):
        output = PredictionFolder(folder, manifest, set(names))
        for name in with_progress(names, "Predicting"):
            try:
                recording = dataset.read(name, labels=False)
                recording = replace(recording, fps=recording.fps or fps)
                source = _fingerprint(recording)
                if output.has(name, source):
                    outcome.unchanged.append(name)
                else:
                    output.add(model.predict(recording), source)
                    outcome.predicted.append(name)
            except InputError as error:
                outcome.failed[name] = str(error)
                note(f"Could not predict '{name}': {error}")
        entries = output.finish(names)
    if earlier := [name for name in outcome.failed if name in entries]:
        note(f"Earlier predictions by this model remain for: {', '.join(earlier)}.")
    if not all(entry.fps for entry in entries.values()):
        note("With no frame rate, there are no seconds and no BORIS or ELAN files. Give --fps.")
    return outcome


def _fingerprint(recording: Recording) -> str:
    """Changes with anything that a prediction depends on."""
    features = recording.features
    layout = features.shape, features.strides, features.dtype.str, recording.fps, recording.frames
    return digest(f"{layout}{digest(features.ravel('K'))}".encode())
