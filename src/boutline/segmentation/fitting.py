"""From a dataset to a model: choose the labelled recordings, train, and estimate the error."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from boutline.data.dataset import Dataset
from boutline.data.recording import UNANNOTATED, Labels
from boutline.errors import InputError
from boutline.metrics.estimate import estimate_from
from boutline.progress import note, track
from boutline.segmentation import catalogue
from boutline.segmentation.learner import Learner
from boutline.segmentation.model import Model
from boutline.segmentation.settings import Settings

MOST_FOLDS = 5


def train(
    dataset: Dataset,
    method: str,
    settings: Settings,
    *,
    split: int | None,
    labelled: Sequence[str],
    seed: int,
    estimate: bool,
    checkpoints: Path | None = None,
) -> Model:
    """Train on the split's training list, of which only `labelled` have their labels read."""
    pretraining = catalogue.find(method).pretraining
    if unread := _unread(method, settings):
        note(f"The method '{method}' does not read the settings under: {', '.join(unread)}.")
    names = dataset.split(split).train
    recordings = {n: dataset.read(n, labels=n in labelled) for n in track(names, "Reading")}
    labels = {
        name: recording.labels
        for name, recording in recordings.items()
        if recording.labels is not None and (recording.labels != UNANNOTATED).any()
    }
    if not labels:
        raise InputError("no training recording has an annotated frame", dataset.root)
    learner = Learner.of(list(recordings.values()), dataset, settings, seed)
    note(f"{len(labels)} of {len(names)} recordings are labelled; a step pools {learner.window}.")
    identity = checkpoints and _identity(learner, method, labels)

    def checkpoint(part: str) -> Path | None:
        return checkpoints and checkpoints / f"{identity}-{part}.safetensors"

    pretrained = learner.pretrain(pretraining, checkpoint("pretrain"))[0] if pretraining else None
    model, _ = learner.fit(method, labels, pretrained, checkpoint("all"))
    if not estimate:
        return model

    # A held-out recording stays in training without its labels, like those to be predicted.
    held_out = {}
    parts = folds(list(labels), dataset.metadata)
    for i, fold in enumerate(parts, 1):
        note(f"Error estimate {i} of {len(parts)}: holding out {', '.join(fold)}.")
        rest = {name: own for name, own in labels.items() if name not in fold}
        partial, _ = learner.fit(method, rest, pretrained, checkpoint(f"fold{i}"))
        for name in fold:
            truth = dataset.labels(name)
            assert truth is not None
            held_out[name] = truth, partial.predict(recordings[name]).labels
    result = estimate_from(held_out, dataset.classes, dataset.ignore)
    return replace(model, card=model.card.model_copy(update={"estimate": result}))


def folds(names: Sequence[str], metadata: Mapping[str, Mapping[str, str]]) -> list[list[str]]:
    """Groups to hold out in turn. One animal's recordings go together, if there are others."""
    units = [metadata.get(name, {}).get("animal") or name for name in names]
    units = units if len(set(units)) > 1 else list(names)
    count = min(MOST_FOLDS, len(set(units)))
    fold_of = {unit: i % count for i, unit in enumerate(sorted(set(units)))}
    pairs = list(zip(names, units, strict=True))
    return [[n for n, unit in pairs if fold_of[unit] == i] for i in range(count)] * (count > 1)


def _unread(method: str, settings: Settings) -> list[str]:
    """The sections that were changed in vain."""
    own, defaults = catalogue.find(method), Settings()
    before = catalogue.find(own.pretraining, "pretraining").reads if own.pretraining else ()
    unread = [name for name in catalogue.SECTIONS if name not in (*own.reads, *before)]
    return [name for name in unread if getattr(settings, name) != getattr(defaults, name)]


def _identity(learner: Learner, method: str, labels: Mapping[str, Labels]) -> str:
    """Changes with anything that training depends on, so that no other run is resumed."""
    facts = method, learner.settings, learner.seed, learner.classes, list(labels)
    value = zlib.crc32(repr(facts).encode())
    for name, features in learner.corpus.features.items():
        value = zlib.crc32(features.cpu().numpy().data, zlib.crc32(name.encode(), value))
    for own in labels.values():
        value = zlib.crc32(own.tobytes(), value)
    return f"{value:08x}"
