"""The baseline: T and C from scratch, with cross-entropy on the labelled recordings."""

import numpy as np
from torch import Tensor

from boutline.segmentation.batches import Batch
from boutline.segmentation.losses import cross_entropy
from boutline.segmentation.run import Run

READS = ("supervised",)


def train(run: Run) -> None:
    def loss(batch: Batch, _: np.random.Generator) -> Tensor:
        return cross_entropy(run.segmenter(batch.features, batch.packing), batch.targets)

    phase = run.settings.supervised
    run.stage("supervised", phase, run.labels, loss, run.one_cycle(phase))
