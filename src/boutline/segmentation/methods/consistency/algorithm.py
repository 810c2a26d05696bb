"""Harder views of a batch learn from the confident predictions for a weak view of it."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.losses import cross_entropy
from boutline.segmentation.batches import Batch, Draws
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.methods.consistency import (
    Consistency,
    FixMatchSettings,
    UniMatchSettings,
)
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Predictor

HarderViews = Callable[[Batch], list[tuple[float, Tensor]]]
"""Gives the weight and the (rows, classes) log-probabilities of each harder view of a batch."""


def fit_fixmatch(
    corpus: Corpus, labels: Mapping[str, Labels], settings: FixMatchSettings, context: Context
) -> Predictor:
    """There is one strong view."""
    training, stage = NetworkTraining(corpus, settings, context), settings.consistency

    def views(batch: Batch) -> list[tuple[float, Tensor]]:
        strong = view(batch, stage.strong_noise, stage.masking)
        return [(1.0, training.backbone(strong, batch.packing))]

    return _train(training, labels, stage, views)


def fit_unimatch(
    corpus: Corpus, labels: Mapping[str, Labels], settings: UniMatchSettings, context: Context
) -> Predictor:
    """There are two strong views, and a weak one in which hidden channels are dropped."""
    training, stage = NetworkTraining(corpus, settings, context), settings.consistency

    def views(batch: Batch) -> list[tuple[float, Tensor]]:
        strong = [view(batch, stage.strong_noise, stage.masking) for _ in range(2)]
        dropped = training.backbone(view(batch, stage.weak_noise), batch.packing, stage.dropout)
        return [(0.5, dropped), *((0.25, training.backbone(x, batch.packing)) for x in strong)]

    return _train(training, labels, stage, views)


def view(batch: Batch, noise: float, masking: float = 0) -> Tensor:
    """The features with noise added, and with some features and steps replaced by the mean."""
    x = batch.features
    mean = x.mean(0)
    x = x - mean
    x = x + noise * x.square().mean(0).sqrt() * torch.randn_like(x)
    if masking:
        x = x * (torch.rand_like(x[:1]) >= masking) * (torch.rand_like(x[:, :1]) >= masking)
    return x + mean


def agreement(weak: Tensor, other: Tensor, threshold: float) -> Tensor:
    """Cross-entropy against the weak view's confident predictions, averaged over all rows."""
    confidence, labels = weak.max(1)
    sure = confidence.exp() >= threshold
    targets = torch.where(sure, labels, UNANNOTATED)
    return cross_entropy(other, targets) * sure.to(other.dtype).mean()


def _train(
    training: NetworkTraining, labels: Mapping[str, Labels], stage: Consistency, views: HarderViews
) -> Predictor:
    """Each update takes a batch of the whole corpus, and one of the labelled recordings."""
    backbone, labelled = training.backbone, training.loader(stage, labels)

    def loss(batch: Batch, _: np.random.Generator) -> dict[str, Tensor]:
        known = batch.drawn["labelled"]
        encoded = backbone.encode(view(known, stage.weak_noise), known.packing)
        supervised = backbone.loss(encoded, known.targets)
        with torch.no_grad():
            weak = backbone(view(batch, stage.weak_noise), batch.packing)
        each = [weight * agreement(weak, other, stage.threshold) for weight, other in views(batch)]
        return {"labels": supervised, "agreement": sum(each[1:], each[0])}

    draws: Draws = {"labelled": lambda packing, labels, rng: next(labelled.epoch(rng))}
    rates = training.one_cycle(stage)
    training.run("consistency", stage, None, loss, rates, draws=draws)
    return training.predictor
