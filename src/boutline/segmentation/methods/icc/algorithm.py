"""ICC pre-trains on clusters of the input, and then alternates as SMC-NCA does."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from torch import Tensor

from boutline.data.labels import Labels
from boutline.nn.kmeans import kmeans
from boutline.nn.matmul import dot
from boutline.segmentation.batches import Batch
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.losses import info_nce, parted, together
from boutline.segmentation.methods.contrast import Sample, Terms, step_draws
from boutline.segmentation.methods.icc import IccPretrainingSettings, IccSettings
from boutline.segmentation.methods.smc_nca.algorithm import alternate
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Predictor, Pretrained


def pretrain(
    corpus: Corpus, labels: Mapping[str, Labels], settings: IccPretrainingSettings, context: Context
) -> Pretrained:
    training = NetworkTraining(corpus, settings, context)
    stage, clusters = settings.icc.pretrain, settings.sampling.clusters_for(corpus.classes)

    def loss(batch: Batch, _: np.random.Generator) -> Terms:
        sample = Sample.of(training.backbone, batch)
        return icc_loss(sample, kmeans(sample.input_gram()[None], clusters)[0], settings)

    draws, keep = step_draws(stage, settings.sampling), settings.earlier_epochs
    training.run("pretrain", stage, None, loss, keep=keep, draws=draws)
    return training.pretrained()


def fit(
    corpus: Corpus, labels: Mapping[str, Labels], settings: IccSettings, context: Context
) -> Predictor:
    training, stages = NetworkTraining(corpus, settings, context), settings.icc_stages

    def contrast(sample: Sample) -> Terms:
        return icc_loss(sample, sample.marks().label, settings)

    draws = partial(step_draws, sampling=settings.sampling)
    alternate(training, labels, contrast, draws, stages.classify, stages.refine)
    return training.predictor


def icc_loss(sample: Sample, labels: Tensor, settings: IccPretrainingSettings) -> Terms:
    """InfoNCE on X with detached keys. Steps of one label that lie far apart count neither way."""
    marks = sample.marks()
    time = marks.time / marks.length
    near = (time[:, None] - time).abs() <= settings.icc.reach
    positives, negatives = together(labels).fill_diagonal_(False), parted(labels)
    if settings.activities:
        elsewhere = parted(marks.activity)
        positives, negatives = positives & near & ~elsewhere, negatives | elsewhere
    else:
        positives &= near | parted(marks.piece)
    temporal = sample.temporal()
    cosines = dot(temporal, temporal.detach())
    terms = {"contrast": info_nce(cosines, positives, negatives, settings.icc.temperature)}
    return terms | sample.video_loss() if settings.activities else terms
