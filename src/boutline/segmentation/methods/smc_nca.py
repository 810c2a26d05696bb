"""SMC-NCA (Zhou et al.): SMC pre-training, then SMC and NCA in both of the iterated stages."""

import numpy as np
from torch import Tensor

from boutline.data.recording import Array
from boutline.segmentation.alternation import alternate
from boutline.segmentation.batches import Batch
from boutline.segmentation.contrast import nca_loss, smc_loss
from boutline.segmentation.network import Levels
from boutline.segmentation.run import Run

PRETRAINING = "smc"
READS = ("sampling", "smc", "nca", "classify", "refine")


def train(run: Run) -> None:
    def contrast(batch: Batch, levels: Levels, rows: Array, rng: np.random.Generator) -> Tensor:
        smc = smc_loss(run, batch, levels, rows, clustered=False)
        return smc + nca_loss(run, batch, levels, rng)

    alternate(run, contrast, run.settings.classify, run.settings.refine)
