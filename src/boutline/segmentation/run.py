"""What a method is given: data, networks and the loop, with the stages that methods share."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from boutline.data.recording import UNANNOTATED, Labels
from boutline.segmentation.auxiliary import Judge, Semantic
from boutline.segmentation.batches import Batch, Loader
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.network import LEVELS
from boutline.segmentation.segmenter import Segmenter
from boutline.segmentation.settings import ClassifyPhase, Phase, Settings
from boutline.training import Group, Stage, Trainer

Loss = Callable[[Batch, np.random.Generator], Tensor]


def cycle(done: float) -> float:
    """The rate for training from scratch: up for a fifth of the stage, then down a cosine."""
    return min(0.1 + 4.5 * done, (1 + math.cos(math.pi * max(0, done - 0.2) / 0.8)) / 2)


class Networks(nn.Module):
    """T and C, with S and G for the methods that read their settings."""

    def __init__(self, inputs: int, classes: int, settings: Settings) -> None:
        super().__init__()
        self.segmenter = Segmenter(inputs, settings.width, classes)
        if settings.smc:
            self.semantic = Semantic(inputs, LEVELS * settings.width, settings.smc)
        if settings.nca:
            self.judge = Judge(LEVELS * settings.width, settings.width)


@dataclass(frozen=True)
class Run:
    settings: Settings
    window: int
    classes: int
    corpus: Corpus
    """Every training recording, labelled or not."""
    labels: Mapping[str, Labels]
    """Of the labelled recordings only. Empty in pre-training."""
    networks: Networks
    trainer: Trainer

    @property
    def segmenter(self) -> Segmenter:
        return self.networks.segmenter

    @property
    def clusters(self) -> int:
        return self.settings.sampling.clusters or 2 * self.classes + 4

    def loader(self, phase: Phase, labels: Mapping[str, Labels] | None) -> Loader:
        longest, dtype = self.settings.piece, self.trainer.dtype
        return Loader(self.corpus, labels, self.window, longest, phase.batch, dtype)

    def stage(
        self,
        name: str,
        phase: Phase,
        labels: Mapping[str, Labels] | None,
        loss: Loss,
        groups: Iterable[Group] = (),
    ) -> None:
        """Minimise `loss` on what `labels` covers, or on the whole corpus if that is None.

        Without `groups`, all that the loss reaches learns at the phase's constant rate.
        """
        loader = self.loader(phase, labels)
        epochs = self.settings.scaled(phase.epochs or math.ceil(phase.effort / len(loader) ** 0.5))
        groups = list(groups) or [Group(list(self.networks.parameters()), phase.rate)]
        decay = self.settings.weight_decay
        self.trainer.run(Stage(name, epochs, loader.epoch, loss, groups, decay))

    def one_cycle(self, phase: Phase) -> list[Group]:
        return [Group(list(self.networks.parameters()), phase.rate, cycle)]

    def stepped(self, phase: ClassifyPhase) -> list[Group]:
        """Rates for stage 1: C starts fast and slows, while the rest start slowly and speed up."""

        def factor(milestones: tuple[float, ...], by: float) -> Callable[[float], float]:
            return lambda done: by ** sum(done >= milestone for milestone in milestones)

        head = list(self.segmenter.classifier.parameters())
        rest = [p for p in self.networks.parameters() if all(p is not q for q in head)]
        return [
            Group(head, phase.head_rate, factor(phase.head_milestones, phase.head_factor)),
            Group(rest, phase.rate, factor(phase.milestones, phase.factor)),
        ]

    def pseudo_labels(self, key: str) -> dict[str, Labels]:
        """Labels for the whole corpus: the true ones where known, and elsewhere C's argmax."""
        labels = {}
        for name, features in self.corpus.features.items():
            steps = self.trainer.remember(f"{key}/{name}", lambda x=features: self._argmax(x))  # type: ignore[misc]
            guess = np.repeat(steps.numpy(), self.window)[: len(features)]
            known = self.labels.get(name, guess)
            labels[name] = np.where(known == UNANNOTATED, guess, known)
        return labels

    def _argmax(self, features: Tensor) -> Tensor:
        return self.segmenter.probabilities(features, self.window).argmax(1).to(torch.int16)
