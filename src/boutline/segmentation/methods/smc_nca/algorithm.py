"""Algorithm 1 of SMC-NCA, from top to bottom. The numbers in the comments are its lines.

T is the backbone and C its classifier. S, the semantic extractor, and G, the judge of
neighbourhoods, serve only in training.
"""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from boutline.data.labels import Labels
from boutline.nn.trainer import Group
from boutline.segmentation.batches import Batch, Draws
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.methods.contrast import Sample, Terms
from boutline.segmentation.methods.contrast_settings import ClassifyStage, ContrastStage
from boutline.segmentation.methods.smc_nca import SmcNcaSettings, SmcSettings
from boutline.segmentation.methods.smc_nca.losses import (
    Judge,
    Semantic,
    nca_draws,
    nca_loss,
    smc_draws,
    smc_loss,
)
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Predictor, Pretrained


def pretrain(
    corpus: Corpus, labels: Mapping[str, Labels], settings: SmcSettings, context: Context
) -> Pretrained:
    """Lines 1 to 10: T and S learn from all recordings, and clusters stand in for labels.

    Line 11, which takes the best epoch, needs labels. It is in `segmentation/epoch_choice.py`.
    """
    semantic = partial(Semantic, corpus.width, settings=settings.smc)
    training = NetworkTraining(corpus, settings, context, semantic=semantic)
    stage, clusters = settings.pretrain, settings.sampling.clusters_for(corpus.classes)

    def loss(batch: Batch, _: np.random.Generator) -> Terms:
        sample = Sample.of(training.backbone, batch)
        return smc_loss(sample, training.networks["semantic"], settings, clusters)  # 3 to 8

    draws, keep = smc_draws(stage, settings), settings.earlier_epochs
    training.run("pretrain", stage, None, loss, keep=keep, draws=draws)  # 2, 9, 10
    return training.pretrained()


def fit(
    corpus: Corpus, labels: Mapping[str, Labels], settings: SmcNcaSettings, context: Context
) -> Predictor:
    """Lines 12 to 27, starting from the pre-trained T and S."""
    semantic = partial(Semantic, corpus.width, settings=settings.smc)
    judge = partial(Judge, hidden=settings.width)
    training = NetworkTraining(corpus, settings, context, semantic=semantic, judge=judge)

    def contrast(sample: Sample) -> Terms:
        smc = smc_loss(sample, training.networks["semantic"], settings)  # 14 and 15, or 23
        return smc | nca_loss(sample, training.networks["judge"], settings.nca)  # 16 and 17

    def draws(stage: ContrastStage) -> Draws:
        return {**smc_draws(stage, settings), **nca_draws(settings.nca)}

    alternate(training, labels, contrast, draws, settings.classify, settings.refine)
    return training.predictor


def alternate(
    training: NetworkTraining,
    labels: Mapping[str, Labels],
    contrast: Callable[[Sample], Terms],
    draws: Callable[[ContrastStage], Draws],
    classify: ClassifyStage,
    refine: ContrastStage,
) -> None:
    """The loop of lines 12 to 27. ICC has the same loop, with another `contrast`."""
    backbone = training.backbone

    def classify_loss(batch: Batch, _: np.random.Generator) -> Terms:
        sample = Sample.of(backbone, batch)
        return contrast(sample) | {"labels": backbone.loss(sample.encoded, batch.targets)}  # 18

    def refine_loss(batch: Batch, _: np.random.Generator) -> Terms:
        return contrast(Sample.of(backbone, batch))  # 24

    rates = _rates(training, classify)
    for i in range(1, classify.iterations + 1):  # 12
        # 13 to 20, stage 1: the true labels train all four networks.
        training.run(f"classify {i}", classify, labels, classify_loss, rates, draws=draws(classify))
        # 21 to 26, stage 2: pseudo-labels guide the contrast on all recordings. C does not learn
        # here, so the last iteration does without this stage.
        if i < classify.iterations:
            guessed = training.pseudo_labels(f"iteration {i}", labels)  # 22 and 23
            training.run(f"refine {i}", refine, guessed, refine_loss, draws=draws(refine))


def _rates(training: NetworkTraining, stage: ClassifyStage) -> list[Group]:
    """In stage 1, C starts fast and slows down, while the others start slowly and speed up."""

    def stepped(milestones: tuple[float, ...], factor: float) -> Callable[[float], float]:
        return lambda done: factor ** sum(done >= milestone for milestone in milestones)

    head = list(training.backbone.classifier.parameters())
    rest = [p for p in training.networks.parameters() if all(p is not q for q in head)]
    return [
        Group(head, stage.head_rate, stepped(stage.head_milestones, stage.head_factor)),
        Group(rest, stage.rate, stepped(stage.milestones, stage.factor)),
    ]
