"""Training a backbone on batches of a corpus, stage by stage."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.backbones import BACKBONES
from boutline.nn.trainer import Group, Loss, Stage, one_cycle
from boutline.segmentation.batches import Batch, Draws, Loader
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.predictor import BackbonePredictor, Pretrained, Weights
from boutline.segmentation.settings import NetworkSettings, StageSettings


class NetworkTraining:
    """The backbone that the settings name, with the context's pre-trained weights if it has any."""

    def __init__(
        self,
        corpus: Corpus,
        settings: NetworkSettings,
        context: Context,
        **helpers: Callable[[int], nn.Module],
    ) -> None:
        """`helpers` build networks that only training needs, given the representation's width."""
        self.corpus, self.settings = corpus, settings
        self.backbone = BACKBONES.find(settings.backbone)(
            corpus.width, settings.width, corpus.classes
        )
        self.predictor = BackbonePredictor(settings.backbone, self.backbone)
        self.networks = nn.ModuleDict({"backbone": self.backbone})
        for name, build in helpers.items():
            self.networks[name] = build(self.backbone.representation_width)
        self.networks.to(corpus.device).load_state_dict(context.pretrained or {}, strict=False)
        self._kept: list[int] = []
        self.trainer = context.trainer(self.networks, settings, predictor=self.predictor)

    def loader(
        self, stage: StageSettings, labels: Mapping[str, Labels] | None, draws: Draws | None = None
    ) -> Loader:
        return Loader(
            self.corpus,
            labels,
            self.settings.piece,
            stage.batch,
            self.trainer.dtype,
            self.backbone.tables,
            self.settings.augment,
            draws or {},
        )

    def run(
        self,
        name: str,
        stage: StageSettings,
        labels: Mapping[str, Labels] | None,
        loss: Callable[[Batch, np.random.Generator], Loss],
        groups: Iterable[Group] = (),
        keep: Iterable[float] = (),
        draws: Draws | None = None,
    ) -> None:
        """Minimise `loss` on the pieces that have `labels`, or on all pieces if that is None.

        Without `groups`, all that the loss reaches learns at the stage's constant rate.
        For `pretrained`, the weights are kept after the shares of the stage that `keep` names.
        Each batch comes with its `draws`.
        """
        loader = self.loader(stage, labels, draws)
        epochs = self.settings.scaled(stage.epochs_for(len(loader)))
        groups = list(groups) or [Group(list(self.networks.parameters()), stage.rate)]
        self._kept = sorted({max(1, round(share * epochs)) for share in keep} | {epochs})

        def after_epoch(done: int) -> None:
            if done in self._kept[:-1]:
                self._weights_after(done)

        decay = self.settings.weight_decay
        self.trainer.run(
            Stage(name, epochs, loader.epoch, loss, groups, decay, after_epoch=after_epoch)
        )

    def one_cycle(self, stage: StageSettings) -> list[Group]:
        """The learning rates for training from scratch."""
        return [Group(list(self.networks.parameters()), stage.rate, one_cycle)]

    def pseudo_labels(self, key: str, known: Mapping[str, Labels]) -> dict[str, Labels]:
        """Labels for the whole corpus: the `known` ones, and elsewhere the likeliest class.

        The checkpoint keeps them under `key`, so that a resumed fit gets the same ones.
        """
        labels, window = dict[str, Labels](), self.corpus.window
        for name, features in self.corpus.features.items():
            steps = self.trainer.remember(f"{key}/{name}", partial(self._likeliest, features))
            guess: Labels = np.repeat(steps.numpy(), window)[: len(features)]
            truth = known.get(name, guess)
            labels[name] = np.where(truth == UNANNOTATED, guess, truth)
        return labels

    def pretrained(self) -> Pretrained:
        """What a pre-training returns. The classifier has learnt nothing, and is left out."""
        *earlier, last = self._kept
        weights = {epoch: self._weights_after(epoch) for epoch in earlier}
        return Pretrained(self.predictor, weights | {last: self._learnt()})

    def _learnt(self) -> Weights:
        weights = self.networks.state_dict()
        return {k: v for k, v in weights.items() if not k.startswith("backbone.classifier.")}

    def _weights_after(self, epoch: int) -> Weights:
        """The first call must come just after that epoch. The checkpoint has them from then on."""
        learnt = self._learnt().items()
        return {key: self.trainer.remember(f"epoch {epoch}/{key}", x.detach) for key, x in learnt}

    def _likeliest(self, features: Tensor) -> Tensor:
        return self.predictor.probabilities(features, self.corpus.window).argmax(1).to(torch.int16)
