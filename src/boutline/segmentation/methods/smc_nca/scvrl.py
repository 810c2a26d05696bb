"""The rival of Table S1: SMC's anchors and positives, with SCVRL's negatives from a shuffle."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch

from boutline.core.arrays import Array
from boutline.data.labels import Labels
from boutline.nn.packing import Packing
from boutline.segmentation.batches import Batch
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.losses import attract, repel
from boutline.segmentation.methods.contrast import Sample, Terms
from boutline.segmentation.methods.smc_nca import SmcSettings
from boutline.segmentation.methods.smc_nca.losses import Semantic, smc_draws
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Pretrained


def pretrain(
    corpus: Corpus, labels: Mapping[str, Labels], settings: SmcSettings, context: Context
) -> Pretrained:
    extractor = partial(Semantic, corpus.width, settings=settings.smc)
    training = NetworkTraining(corpus, settings, context, semantic=extractor)
    stage, scale = settings.pretrain, settings.smc.scale

    def shuffle(packing: Packing, _: Labels, rng: np.random.Generator) -> Array:
        """For each sampled step, another one of its piece."""
        order = np.arange(len(packing.lengths) * 2 * (stage.grid - 1))
        return rng.permuted(order.reshape(len(packing.lengths), -1), axis=1).ravel()

    def loss(batch: Batch, _: np.random.Generator) -> Terms:
        sample, shuffled = Sample.of(training.backbone, batch), batch.drawn["shuffle"]
        temporal = sample.temporal()
        semantic = training.networks["semantic"](batch.features, sample.rows, batch.drawn["taps"])
        negatives = shuffled[:, None] == torch.arange(len(shuffled), device=shuffled.device)
        (negative,) = repel([semantic.gram()], scale, negatives)
        terms = {"positives": attract(semantic.dot(temporal), scale), "negatives aa": negative}
        return terms | sample.video_loss() if settings.activities and settings.smc.video else terms

    draws, keep = {**smc_draws(stage, settings), "shuffle": shuffle}, settings.earlier_epochs
    training.run("pretrain", stage, None, loss, keep=keep, draws=draws)
    return training.pretrained()
