"""Classifying and contrasting in turn: lines 12 to 27 of Algorithm 1, which ICC shares."""

from collections.abc import Callable
from functools import partial

import numpy as np
from torch import Tensor

from boutline.data.recording import Array
from boutline.segmentation.batches import Batch
from boutline.segmentation.losses import cross_entropy
from boutline.segmentation.network import Levels
from boutline.segmentation.run import Run
from boutline.segmentation.sampling import sample_steps
from boutline.segmentation.settings import ClassifyPhase, ContrastPhase

Contrast = Callable[[Batch, Levels, Array, np.random.Generator], Tensor]
"""A loss of a labelled batch, the decoder's outputs, and the sampled rows."""


def alternate(run: Run, contrast: Contrast, classify: ClassifyPhase, refine: ContrastPhase) -> None:
    def loss(phase: ContrastPhase, batch: Batch, rng: np.random.Generator) -> Tensor:
        levels = run.segmenter.temporal(batch.features, batch.packing)
        rows = sample_steps(batch.packing, phase.grid, run.settings.sampling.partner, rng)
        total = contrast(batch, levels, rows, rng)
        if phase is classify:
            total = total + cross_entropy(run.segmenter.classifier(levels), batch.targets)
        return total

    for i in range(1, classify.iterations + 1):
        # Stage 1: true labels train everything.
        rates = run.stepped(classify)
        run.stage(f"classify {i}", classify, run.labels, partial(loss, classify), rates)
        # Stage 2: pseudo-labels guide the contrast on all recordings. C is not touched.
        if i < classify.iterations:
            labels = run.pseudo_labels(f"iteration {i}")
            run.stage(f"refine {i}", refine, labels, partial(loss, refine))
