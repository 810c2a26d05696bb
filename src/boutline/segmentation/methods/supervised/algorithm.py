"""One stage from scratch, with the backbone's supervised loss."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from boutline.data.labels import Labels
from boutline.segmentation.batches import Batch
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.methods.supervised import SupervisedSettings
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Predictor


def fit(
    corpus: Corpus, labels: Mapping[str, Labels], settings: SupervisedSettings, context: Context
) -> Predictor:
    training = NetworkTraining(corpus, settings, context)
    backbone, stage = training.backbone, settings.supervised

    def loss(batch: Batch, _: np.random.Generator) -> Tensor:
        return backbone.loss(backbone.encode(batch.features, batch.packing), batch.targets)

    training.run("supervised", stage, labels, loss, training.one_cycle(stage))
    return training.predictor
