"""One fit, from a corpus and some labels to a model: pre-training, the method, then decoding."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from boutline.core.errors import InputError
from boutline.core.settings import TrainingSettings
from boutline.data.labels import Labels, are_clips, fill_steps, is_annotated, pool_labels
from boutline.nn.checkpoints import checkpoint_file, checksum
from boutline.segmentation.card import Card
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.decoder import BoutDecoder
from boutline.segmentation.decoding.tuning import fit_decoder
from boutline.segmentation.epoch_choice import choose_epoch
from boutline.segmentation.method import Method
from boutline.segmentation.model import Model
from boutline.segmentation.predictor import Decoded, Predictor, Weights, predictor_class
from boutline.segmentation.registry import METHODS, PRETRAININGS
from boutline.segmentation.settings import MethodSettings

BRIEF, BRIEF_AFTER_PRETRAINING = 0.5, 0.1
"""The share of the schedule that each of a decoder's trials gets."""


def run_method[Result](
    method: Method[Result],
    corpus: Corpus,
    labels: Mapping[str, Labels],
    settings: MethodSettings,
    context: Context,
) -> Result:
    """Call a method or a pre-training from its seed, and checkpoint where it has ended."""
    torch.manual_seed(context.seed)
    result = method.fit(corpus, dict(sorted(labels.items())), settings, context)
    for trainer in context.trainers:
        trainer.save_finished()
    return result


@dataclass
class Fitter:
    """Fits one method to one corpus. It holds no labels: a fit is handed those it may see."""

    method: str
    corpus: Corpus
    settings: MethodSettings
    seed: int
    _pretrained: dict[int, Mapping[int, Weights]] = field(default_factory=dict)
    """By window. Fits with the same window share a pre-training."""

    def window(self, labels: Mapping[str, Labels]) -> int:
        return self.settings.window or self.corpus.choose_window(labels.values())

    def fit(self, labels: Mapping[str, Labels], checkpoints: Path | None = None) -> Model:
        """Pre-train if the method asks for it, and fit."""
        window, pretraining = self.window(labels), METHODS.find(self.method).pretraining
        corpus = self._corpus_for(labels)
        if pretraining and window not in self._pretrained:
            context = Context(self.seed, self._checkpoint(checkpoints, window, {}))
            found = run_method(PRETRAININGS.find(pretraining), corpus, {}, self.settings, context)
            self._pretrained[window] = found.weights
        context = Context(self.seed, self._checkpoint(checkpoints, window, labels))
        if kept := self._pretrained.get(window):
            context.pretrained = kept[choose_epoch(kept, corpus, labels, self.settings)]
        return self.fit_in(context, labels)

    def fit_in(self, context: Context, labels: Mapping[str, Labels]) -> Model:
        """Fit from the pre-trained weights that the `context` holds."""
        method, corpus = METHODS.find(self.method), self._corpus_for(labels)
        labels = _filled(labels, corpus.window)
        if observer := context.observer:
            context.observer = lambda predictor, *place: observer(
                Model(self._card(corpus, labels, predictor), predictor), *place
            )

        fitted = run_method(method, corpus, labels, self.settings, context)
        predictor, decoder = fitted if isinstance(fitted, Decoded) else (fitted, None)
        if self.settings.decodes and not decoder:
            decoder = self.decoder(context, labels)
        return Model(self._card(corpus, labels, predictor), predictor, decoder)

    def decoder(self, context: Context, labels: Mapping[str, Labels]) -> BoutDecoder:
        """A decoder for a method that brings none, tuned on brief fits to fewer labels."""
        method, corpus, settings = (
            METHODS.find(self.method),
            self._corpus_for(labels),
            self.settings,
        )
        if method.pretraining and isinstance(settings, TrainingSettings):
            settings = settings.changed({"schedule": BRIEF_AFTER_PRETRAINING * settings.schedule})
        elif isinstance(settings, TrainingSettings):
            settings = settings.changed({"schedule": BRIEF * settings.schedule})

        def fit_again(trial: int, fewer: Mapping[str, Labels]) -> Any:
            file = context.checkpoint
            file = file and file.with_stem(f"{file.stem} trial {trial}")
            fresh = Context(context.seed, file, context.pretrained)
            return run_method(method, corpus, fewer, settings, fresh)

        return fit_decoder(corpus, _filled(labels, corpus.window), fit_again)

    def _corpus_for(self, labels: Mapping[str, Labels]) -> Corpus:
        window = self.window(labels)
        pooled = (pool_labels(known, window) for known in labels.values())
        if not (any(map(is_annotated, pooled)) or are_clips(labels.values())):
            raise InputError("training needs annotated frames, and too few were found")
        return replace(self.corpus, window=window)

    def _card(self, corpus: Corpus, labels: Mapping[str, Labels], predictor: Predictor) -> Card:
        if not isinstance(predictor, predictor_class(predictor.name)):
            raise InputError(f"the predictor '{predictor.name}' is registered as another class")
        seen = {int(label) for known in labels.values() for label in np.unique(known)}
        return Card(
            method=self.method,
            predictor=predictor.name,
            classes=corpus.track.classes,
            ignore=corpus.track.ignore,
            unseen=tuple(name for i, name in enumerate(corpus.track.classes) if i not in seen),
            recipe=corpus.recipe,
            window=corpus.window,
            width=getattr(self.settings, "width", None),
            settings=self.settings.model_dump(mode="json"),
            seed=self.seed,
            labelled=tuple(sorted(labels)),
            mean=corpus.normaliser.mean.tolist(),
            scale=corpus.normaliser.scale.tolist(),
        )

    def _checkpoint(
        self, folder: Path | None, window: int, labels: Mapping[str, Labels]
    ) -> Path | None:
        if not folder:
            return None
        data = self._features_checksum, checksum(labels.items()), self.corpus.track.classes
        return checkpoint_file(folder, self.settings, self.method, self.seed, window, data)

    @cached_property
    def _features_checksum(self) -> int:
        return checksum((name, x.cpu().numpy()) for name, x in self.corpus.features.items())


def _filled(labels: Mapping[str, Labels], window: int) -> Mapping[str, Labels]:
    """Clips and moments, widened to whole steps."""
    if not are_clips(labels.values()):
        return labels
    return {name: fill_steps(known, window) for name, known in labels.items()}
