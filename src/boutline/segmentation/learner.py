"""Training on one set of recordings: pre-train once, then fit with any of their labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from boutline.data.dataset import Dataset
from boutline.data.recipe import Recipe
from boutline.data.recording import UNANNOTATED, Labels, Recording
from boutline.errors import InputError
from boutline.hardware import choose_device, choose_dtype
from boutline.metrics.segments import segments
from boutline.segmentation import catalogue
from boutline.segmentation.batches import pool_labels
from boutline.segmentation.corpus import Corpus, Normaliser
from boutline.segmentation.model import Card, Model
from boutline.segmentation.run import Networks, Run
from boutline.segmentation.settings import Settings
from boutline.training import Trainer

Weights = dict[str, Tensor]
History = list[dict[str, Any]]
Watch = Callable[[Any, str, int, int], Mapping[str, float] | None]
"""A trainer's watch, handed first the `Model` as it stands (in pre-training, the `Segmenter`)."""

TYPICAL_STEPS = 500
LONGEST_STEP_SECONDS = 0.7
STEPS_PER_BOUT = 4


def choose_window(recordings: Sequence[Recording], labels: Sequence[Labels] = ()) -> int:
    """About 500 steps to a recording, but a step of 0.7 s at most, and four to a typical bout."""
    limits = [round(float(np.median([len(r) for r in recordings])) / TYPICAL_STEPS)]
    if fps := recordings[0].fps:
        limits.append(int(LONGEST_STEP_SECONDS * fps))
    if bouts := [n for run in map(segments, labels) for n in run.ends - run.starts]:
        limits.append(int(np.median(bouts) / STEPS_PER_BOUT))
    return max(1, min(limits))


@dataclass(frozen=True)
class Learner:
    """It holds no labels: `fit` is handed those that it may see."""

    corpus: Corpus
    classes: tuple[str, ...]
    ignore: tuple[str, ...]
    recipe: Recipe
    settings: Settings
    window: int
    seed: int

    @classmethod
    def of(
        cls, recordings: Sequence[Recording], dataset: Dataset, settings: Settings, seed: int = 0
    ) -> "Learner":
        """Load `recordings`. Any labels on them only limit the pooling window."""
        if settings.standardise:
            normaliser = Normaliser.fit(recordings)
        else:
            normaliser = Normaliser.identity(dataset.recipe.width)
        corpus = Corpus(recordings, normaliser, choose_device(settings.device))
        labels = [recording.labels for recording in recordings if recording.labels is not None]
        window = settings.window or choose_window(recordings, labels)
        return cls(corpus, dataset.classes, dataset.ignore, dataset.recipe, settings, window, seed)

    def pretrain(
        self, name: str, checkpoint: Path | None = None, watch: Watch | None = None
    ) -> tuple[Weights, History]:
        """The weights of T and S, learnt without labels."""
        method = catalogue.find(name, "pretraining")
        run = self.start(method, {}, None, checkpoint)
        run.trainer.watch = watch and partial(watch, run.segmenter)
        method.load()(run)
        run.trainer.save()
        weights = run.networks.state_dict()
        return {k: v for k, v in weights.items() if ".classifier." not in k}, run.trainer.history

    def fit(
        self,
        name: str,
        labels: Mapping[str, Labels],
        pretrained: Weights | None = None,
        checkpoint: Path | None = None,
        watch: Watch | None = None,
    ) -> tuple[Model, History]:
        """Train the method `name`, from the weights of its pre-training if it has one."""
        method = catalogue.find(name)
        if not any((pool_labels(own, self.window) != UNANNOTATED).any() for own in labels.values()):
            raise InputError("training needs annotated frames, and too few were found")
        if method.pretraining and pretrained is None:
            pretrained, _ = self.pretrain(method.pretraining)
        run = self.start(method, labels, pretrained, checkpoint)
        model = Model(self._card(name, labels), run.segmenter)
        run.trainer.watch = watch and partial(watch, model)
        if own := method.load()(run):
            kind = type(own).__name__.lower()
            model = Model(model.card.model_copy(update={"predictor": kind}), own)
        run.trainer.save()
        return model, run.trainer.history

    def start(
        self,
        method: catalogue.Method,
        labels: Mapping[str, Labels],
        pretrained: Weights | None = None,
        checkpoint: Path | None = None,
    ) -> Run:
        """Fresh networks and a trainer for `method`."""
        settings, device = method.visible(self.settings), self.corpus.device
        torch.manual_seed(self.seed)
        networks = Networks(self.corpus.width, len(self.classes), settings).to(device)
        networks.load_state_dict(pretrained or {}, strict=False)
        trainer = Trainer(networks, self.seed, choose_dtype(settings.precision, device), checkpoint)
        labels = dict(sorted(labels.items()))
        return Run(settings, self.window, len(self.classes), self.corpus, labels, networks, trainer)

    def _card(self, method: str, labels: Mapping[str, Labels]) -> Card:
        seen = {int(label) for own in labels.values() for label in np.unique(own)}
        return Card(
            method=method,
            predictor="c2f-tcn",
            classes=self.classes,
            ignore=self.ignore,
            unseen=tuple(name for i, name in enumerate(self.classes) if i not in seen),
            recipe=self.recipe,
            window=self.window,
            width=self.settings.width,
            settings=self.settings.model_dump(mode="json"),
            seed=self.seed,
            labelled=tuple(sorted(labels)),
            mean=self.corpus.normaliser.mean.tolist(),
            scale=self.corpus.normaliser.scale.tolist(),
        )
