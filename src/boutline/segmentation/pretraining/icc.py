"""ICC's pre-training: InfoNCE, with k-means on the input as labels."""

import numpy as np
from torch import Tensor

from boutline.segmentation.batches import Batch
from boutline.segmentation.contrast import icc_loss
from boutline.segmentation.run import Run
from boutline.segmentation.sampling import sample_steps

READS = ("sampling", "icc")


def train(run: Run) -> None:
    phase = run.settings.icc.pretrain

    def loss(batch: Batch, rng: np.random.Generator) -> Tensor:
        levels = run.segmenter.temporal(batch.features, batch.packing)
        rows = sample_steps(batch.packing, phase.grid, run.settings.sampling.partner, rng)
        return icc_loss(run, batch, levels, rows, clustered=True)

    run.stage("pretrain", phase, None, loss)
