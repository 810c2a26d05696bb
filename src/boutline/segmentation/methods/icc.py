"""Iterative contrast and classify (Singhania, Rahaman and Yao): InfoNCE in every stage."""

import numpy as np
from torch import Tensor

from boutline.data.recording import Array
from boutline.segmentation.alternation import alternate
from boutline.segmentation.batches import Batch
from boutline.segmentation.contrast import icc_loss
from boutline.segmentation.network import Levels
from boutline.segmentation.run import Run

PRETRAINING = "icc"
READS = ("sampling", "icc", "icc_stages")


def train(run: Run) -> None:
    def contrast(batch: Batch, levels: Levels, rows: Array, _: np.random.Generator) -> Tensor:
        return icc_loss(run, batch, levels, rows, clustered=False)

    alternate(run, contrast, run.settings.icc_stages.classify, run.settings.icc_stages.refine)
