"""The rival of Table S1: SMC's anchors and positives, with SCVRL's negatives from a shuffle."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch

from boutline.data.labels import Labels
from boutline.segmentation.batches import Batch
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.losses import attract, repel
from boutline.segmentation.methods.contrast import Sample, Terms
from boutline.segmentation.methods.smc_nca import SmcSettings
from boutline.segmentation.methods.smc_nca.losses import Semantic
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Pretrained


def pretrain(
    corpus: Corpus, labels: Mapping[str, Labels], settings: SmcSettings, context: Context
) -> Pretrained:
    extractor = partial(Semantic, corpus.width, settings=settings.smc)
    training = NetworkTraining(corpus, settings, context, semantic=extractor)
    stage, scale = settings.pretrain, settings.smc.scale

    def loss(batch: Batch, rng: np.random.Generator) -> Terms:
        sample = Sample.draw(training.backbone, batch, stage.grid, settings.sampling.partner, rng)
        temporal = sample.temporal()
        semantic = training.networks["semantic"](batch.features, batch.packing, sample.rows)
        order = np.arange(len(sample.rows))
        shuffled = rng.permuted(order.reshape(len(batch.packing.lengths), -1), axis=1).ravel()
        negatives = batch.packing.tensor(shuffled)[:, None] == torch.arange(
            len(order), device=temporal.device
        )
        (negative,) = repel([semantic.gram()], scale, negatives)
        terms = {"positives": attract(semantic.dot(temporal), scale), "negatives aa": negative}
        return terms | sample.video_loss() if settings.activities and settings.smc.video else terms

    training.run("pretrain", stage, None, loss, keep=settings.earlier_epochs)
    return training.pretrained()
