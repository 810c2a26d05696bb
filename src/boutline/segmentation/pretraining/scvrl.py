"""SCVRL's negatives (Table S1): SMC's anchors and positives, against anchors shuffled in time."""

import numpy as np
from torch import Tensor

from boutline.segmentation.batches import Batch
from boutline.segmentation.contrast import video_loss
from boutline.segmentation.losses import attract, repel
from boutline.segmentation.run import Run
from boutline.segmentation.sampling import sample_steps

READS = ("sampling", "smc", "pretrain")


def train(run: Run) -> None:
    phase, scale = run.settings.pretrain, run.settings.smc.scale

    def loss(batch: Batch, rng: np.random.Generator) -> Tensor:
        packing = batch.packing
        levels = run.segmenter.temporal(batch.features, packing)
        rows = sample_steps(packing, phase.grid, run.settings.sampling.partner, rng)
        temporal = run.segmenter.temporal.represent(levels, rows)
        semantic = run.networks.semantic(batch.features, packing, rows)
        order = np.arange(len(rows))
        shuffled = rng.permuted(order.reshape(len(packing.lengths), -1), axis=1).ravel()
        negatives = packing.tensor(shuffled[:, None] == order)
        triplet = attract(semantic.dot(temporal), scale) + repel(
            [semantic.gram()], scale, negatives
        )
        return triplet + video_loss(run, batch, levels)

    run.stage("pretrain", phase, None, loss)
