"""What FixMatch and UniMatch share: views of a batch, and learning from the weak one."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from boutline.data.recording import UNANNOTATED
from boutline.segmentation.batches import Batch
from boutline.segmentation.losses import cross_entropy
from boutline.segmentation.run import Run

Views = Callable[[Batch], list[tuple[float, Tensor]]]
"""Weighted log-probabilities of a batch under harder conditions than the weak view."""


def view(batch: Batch, noise: float, masking: float = 0) -> Tensor:
    """The features with noise added, and some channels and steps replaced by the mean."""
    x = batch.features[: batch.packing.rows]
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
    return (
        cross_entropy(other, torch.where(sure, labels, UNANNOTATED)) * sure.to(other.dtype).mean()
    )


def train_consistent(run: Run, views: Views) -> None:
    """Each step takes a batch of the whole corpus, and one of the labelled recordings."""
    phase = run.settings.consistency
    labelled = run.loader(phase, run.labels)

    def loss(batch: Batch, rng: np.random.Generator) -> Tensor:
        known = next(labelled.epoch(rng))
        scores = run.segmenter(view(known, phase.weak_noise), known.packing)
        total = cross_entropy(scores, known.targets)
        weak = run.segmenter(view(batch, phase.weak_noise), batch.packing).detach()
        for weight, other in views(batch):
            total = total + weight * agreement(weak, other, phase.threshold)
        return total

    run.stage("consistency", phase, None, loss, run.one_cycle(phase))
