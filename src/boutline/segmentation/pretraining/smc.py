"""Semantic-guided multi-level contrast: lines 1 to 10 of Algorithm 1."""

import numpy as np
from torch import Tensor

from boutline.segmentation.batches import Batch
from boutline.segmentation.contrast import smc_loss
from boutline.segmentation.run import Run
from boutline.segmentation.sampling import sample_steps

READS = ("sampling", "smc", "pretrain")


def train(run: Run) -> None:
    phase = run.settings.pretrain

    def loss(batch: Batch, rng: np.random.Generator) -> Tensor:
        levels = run.segmenter.temporal(batch.features, batch.packing)
        rows = sample_steps(batch.packing, phase.grid, run.settings.sampling.partner, rng)
        return smc_loss(run, batch, levels, rows, clustered=True)

    run.stage("pretrain", phase, None, loss)
