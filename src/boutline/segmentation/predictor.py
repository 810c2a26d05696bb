"""What a method returns: something that gives probabilities, and saves and loads itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor

from boutline.nn.backbones import BACKBONES
from boutline.nn.backbones.backbone import Backbone
from boutline.nn.matmul import products_are_slow
from boutline.nn.packing import Packing
from boutline.nn.uploads import upload
from boutline.segmentation.card import Card
from boutline.segmentation.corpus import max_pool
from boutline.segmentation.decoding.decoder import BoutDecoder
from boutline.segmentation.registry import PREDICTORS

Weights = Mapping[str, Tensor]

MARGINS_TO_A_STRETCH = 8
"""A backbone predicts this many of its margins at a time, which bounds its memory."""


class Predictor(Protocol):
    @property
    def name(self) -> str:
        """Its name among the `PREDICTORS`, by which a saved model finds its class again."""

    def probabilities(self, features: Tensor, window: int) -> Tensor:
        """(steps, classes) for one recording's standardised (rows, dim) features.

        A step is `window` rows, and the last step takes those that are left. A predictor that can
        be finer gives (rows, classes) instead.
        """

    def state_dict(self) -> Mapping[str, Tensor]:
        """All that it has learnt."""

    @classmethod
    def load(cls, weights: Mapping[str, Tensor], card: Card, device: torch.device) -> Self:
        """The predictor whose `state_dict` was `weights`."""


class Decoded(NamedTuple):
    """What a method returns if it has tuned a decoder in the course of its training."""

    predictor: Predictor
    decoder: BoutDecoder


class Pretrained(NamedTuple):
    """What a pre-training returns."""

    predictor: BackbonePredictor
    """Its representation is trained, and its classifier is not."""
    weights: dict[int, Weights]
    """As they were after each epoch that was kept."""


def predictor_class(name: str) -> type[Predictor]:
    return BackbonePredictor if name in BACKBONES else PREDICTORS.find(name)


@dataclass(frozen=True, eq=False)
class BackbonePredictor:
    """A backbone on max-pooled features."""

    name: str
    backbone: Backbone[Any]

    def probabilities(self, features: Tensor, window: int) -> Tensor:
        return self._sweep(features, window, self.backbone.classify).exp()

    def representation(self, features: Tensor, window: int) -> Tensor:
        """(steps, representation_width): X for one recording."""
        return self._sweep(features, window, self.backbone.represent)

    def state_dict(self) -> Mapping[str, Tensor]:
        return self.backbone.state_dict()

    @classmethod
    def load(cls, weights: Mapping[str, Tensor], card: Card, device: torch.device) -> Self:
        backbone = BACKBONES.find(card.predictor)(card.recipe.width, card.width, len(card.classes))
        backbone.load_state_dict(weights)
        return cls(card.predictor, backbone.to(device))

    @torch.no_grad()
    def _sweep(self, features: Tensor, window: int, head: Callable[[Any], Tensor]) -> Tensor:
        backbone = self.backbone.eval()
        weight, margin = next(backbone.parameters()), backbone.margin
        steps, stretch, parts = max_pool(features, window), MARGINS_TO_A_STRETCH * margin, []
        slow = products_are_slow(weight.device, weight.dtype)
        for start in range(0, len(steps), stretch):
            before = min(start, margin)
            x = steps[start - before : start + stretch + margin].to(weight)
            packing = Packing.rounded([len(x)], slow)  # each shape compiles kernels
            tables = upload(backbone.tables(packing), weight.device)
            encoded = backbone.encode(packing.filled([x]), tables)
            parts.append(head(encoded)[before : min(before + stretch, len(x))])
        return torch.cat(parts)
