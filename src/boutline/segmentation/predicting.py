"""Label a dataset's recordings with a model, into a folder."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import torch

from boutline.core.errors import InputError
from boutline.core.parallel import in_parallel
from boutline.core.progress import note, with_progress
from boutline.data.dataset import Dataset
from boutline.data.reading import each_recording
from boutline.data.recording import Recording
from boutline.nn.devices import one_thread, release_freed_memory
from boutline.predictions.bout_tables import Listing, bout_tables
from boutline.predictions.files import Files, Notes
from boutline.predictions.folder import PredictionFolder, claimed, made_in
from boutline.predictions.manifest import Manifest
from boutline.predictions.origin import Origin
from boutline.predictions.probabilities import write_held_out
from boutline.predictions.receipts import Receipt, digest
from boutline.segmentation.model import Model

LONG_RECORDING = 100 * 2**20
"""From this many bytes, a recording's features give way to their standardised form."""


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


@dataclass(frozen=True)
class Scope:
    """Which recordings to predict, and what else is known of them."""

    split: int | None = None
    fps: float | None = None
    """It serves for a dataset that knows no frame rate."""
    shard: tuple[int, int] = (0, 1)
    """(i, n) takes the ith of n shares. A recording keeps its share when others are added."""
    shards: Sequence[Path] = ()
    """Folders in which this model has just predicted shares. Their files are copied."""

    def names(self, dataset: Dataset) -> list[str]:
        (mine, count), names = self.shard, dataset.split(self.split).test
        return [n for n in names if crc32(dataset.recording_of(n).encode()) % count == mine]


def predict_tracks(
    models: Mapping[str, tuple[Model, Dataset]], folder: Path, scope: Scope
) -> Outcome:
    """Each track into a folder of its own, and the bouts of all into one pair of tables."""
    outcome, listings = Outcome(), defaultdict[str, list[Listing]](list)
    with claimed(folder, models):
        for track, (model, dataset) in models.items():
            within = replace(scope, shards=[shard / track for shard in scope.shards])
            for found in _predict(model, dataset, folder / track, within, outcome):
                listings[found.recording].append(found._replace(track=track))
        Receipt(folder, "tables").write(bout_tables([*chain(*listings.values())]))
    outcome.predicted = list(dict.fromkeys(outcome.predicted))
    outcome.unchanged = [n for n in dict.fromkeys(outcome.unchanged) if n not in outcome.predicted]
    return outcome


def predict_folder(
    model: Model, dataset: Dataset, folder: Path, scope: Scope | None = None
) -> Outcome:
    """Predict every recording of the `scope`. One that fails does not stop the rest."""
    outcome = Outcome()
    _predict(model, dataset, folder, scope or Scope(), outcome)
    return outcome


class Labelled(NamedTuple):
    """What there is to say and to write of one recording."""

    doubt: str
    untracked: float = 0.0
    files: Files | None = None
    """None if the folder has them already."""


def _predict(
    model: Model, dataset: Dataset, folder: Path, scope: Scope, outcome: Outcome
) -> list[Listing]:
    """Adds to `outcome`, and gives the bouts that the folder then holds."""
    if dataset.has_groups and model.decoder and model.decoder.script:
        note("The model's script is not used, as it would pull this study's groups together.")
        model = replace(model, decoder=replace(model.decoder, script=0))
    names, card = scope.names(dataset), model.card
    manifest = Manifest(
        model=model.fingerprint,
        method=card.method,
        classes=card.classes,
        ignore=card.ignore,
        labelled=card.labelled,
        recipe=card.recipe,
        estimate=card.estimate,
        track=card.track,
        scripted=bool(model.decoder and model.decoder.script),
    )
    made = made_in(scope.shards, manifest.model)

    def origin_of(name: str) -> Origin | None:
        known = made[name].read(Notes).origin if name in made else None
        return output.origin_of(name, dataset.file(name), known)

    def label(name: str) -> Labelled | InputError:
        try:
            if name in made and (copy := Files.copied(made[name])).origin == origins[name]:
                return Labelled(copy.doubt, files=copy)
            recording = dataset.read(name, labels=False)
            recording = replace(recording, fps=recording.fps or scope.fps)
            about = _fingerprint(recording), origins[name], model.doubt(recording)
            found = Labelled(about[2], 100 * float(recording.untracked.mean()))
            if output.has(name, *about):
                return found
            if recording.features.nbytes < LONG_RECORDING:
                prediction = model.predict(recording)
            else:
                release_freed_memory()
                recording = replace(recording, features=model.standardised(recording).numpy())
                prediction = model.predict(recording, torch.from_numpy(recording.features))
            del recording
            return found._replace(files=Files.of(prediction, manifest, *about))
        except InputError as error:
            return error

    # The network that describes a video needs torch's own threads.
    with claimed(folder), nullcontext() if card.recipe.video else one_thread():
        output = PredictionFolder(folder, manifest, set(names))
        origins = dict(zip(names, in_parallel(origin_of, names), strict=True))
        with closing(each_recording(dataset, names, label)) as results:
            for name, found in zip(with_progress(names, "Predicting"), results, strict=True):
                _enter(name, found, output, outcome)
        if held_out := sorted({*model.held_out} & {*output.names()}):
            labels = {name: model.predict_held_out(name).labels for name in held_out}
            write_held_out(folder, manifest.model, labels)
        entries = output.finish(names)
    if earlier := [name for name in outcome.failed if name in entries]:
        note(f"Earlier predictions by this model remain for: {', '.join(earlier)}.")
    if not all(entry.fps for entry in entries.values()):
        note("With no frame rate, there are no seconds and no BORIS or ELAN files. Give --fps.")
    return output.listings


def _enter(
    name: str, found: Labelled | InputError, output: PredictionFolder, outcome: Outcome
) -> None:
    try:
        if isinstance(found, InputError):
            raise found
        if found.untracked:
            outcome.untracked[name] = found.untracked
        if found.doubt:
            outcome.doubtful[name] = found.doubt
            note(f"'{name}' is unlike the training data ({found.doubt}).")
        if found.files:
            output.add(name, found.files)
        (outcome.predicted if found.files else outcome.unchanged).append(name)
    except InputError as error:
        outcome.failed[name] = str(error)
        note(f"Could not predict '{name}': {error}")


def _fingerprint(recording: Recording) -> str:
    """Changes with anything that a prediction depends on."""
    features = recording.features
    layout = features.shape, features.strides, features.dtype.str, recording.fps, recording.frames
    lost = digest(recording.untracked.tobytes()) if recording.untracked.any() else ""
    return digest(f"{layout}{digest(features.ravel('K'))}{lost}".encode())
