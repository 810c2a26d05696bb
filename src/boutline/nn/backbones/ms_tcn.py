"""MS-TCN (Abu Farha and Gall, 2019): a stack of dilated convolutions, and three that refine it.

The first stack is T. Its class scores and the refining stacks together are C.
"""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.core.arrays import Array
from boutline.nn.backbones.backbone import Backbone
from boutline.nn.losses import cross_entropy, masked_mean, precise
from boutline.nn.packing import Packing

LAYERS = 10
REFINEMENTS = 3
DROPOUT = 0.5
SMOOTHING, LARGEST_JUMP = 0.15, 4
"""λ and τ of the smoothing loss."""


class Encoded(NamedTuple):
    hidden: Tensor
    """(rows, channels), from the first stack."""
    taps: Tensor
    """(layers, 3 × rows): the rows that each layer's convolution reads."""


class Stack(nn.Module):
    """Residual layers whose three taps lie 1, 2, 4, ... 512 steps apart."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, channels)
        self.dilated = nn.ModuleList(nn.Linear(3 * channels, channels) for _ in range(LAYERS))
        self.mixing = nn.ModuleList(nn.Linear(channels, channels) for _ in range(LAYERS))

    def forward(self, x: Tensor, taps: Tensor) -> Tensor:
        x = self.first(x)
        for dilated, mixing, rows in zip(self.dilated, self.mixing, taps, strict=True):
            around = F.pad(x, (0, 0, 0, 1)).index_select(0, rows).view(len(x), -1)
            x = x + F.dropout(mixing(dilated(around).relu()), DROPOUT, self.training)
        return x


class Refiner(nn.Module):
    """Each stack reads the class probabilities that the one before it gave."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(channels, classes) for _ in range(1 + REFINEMENTS))
        self.stacks = nn.ModuleList(Stack(classes, channels) for _ in range(REFINEMENTS))

    def forward(self, encoded: Encoded) -> list[Tensor]:
        """(rows, classes) log-probabilities after each stack."""
        scores = [precise(self.heads[0](encoded.hidden)).log_softmax(1)]
        for stack, head in zip(self.stacks, self.heads[1:], strict=True):
            scores.append(precise(head(stack(scores[-1].exp(), encoded.taps))).log_softmax(1))
        return scores


class MsTcn(Backbone[Encoded]):
    """A stack has a quarter of `width` as its channels: the paper's 64 at the default width."""

    margin = (1 + REFINEMENTS) * 2**LAYERS

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        channels = max(8, width // 4)
        self.temporal = Stack(inputs, channels)
        self.projection = nn.Linear(channels, width)
        self.classifier = Refiner(channels, classes)
        self.representation_width = width

    def tables(self, packing: Packing) -> Array:
        """The taps. One beyond the ends of its sequence reads a row of zeros after the last."""
        around = (packing.around(2**layer * np.arange(-1, 2)) for layer in range(LAYERS))
        return np.stack([np.where(inside, rows, packing.rows).ravel() for rows, inside in around])

    def encode(self, features: Tensor, taps: Tensor, dropout: float = 0) -> Encoded:
        hidden = self.temporal(features, taps)
        if dropout:
            hidden = hidden * F.dropout(torch.ones_like(hidden[0]), dropout)
        return Encoded(hidden, taps)

    def represent(self, encoded: Encoded, rows: Tensor | None = None) -> Tensor:
        hidden = encoded.hidden if rows is None else encoded.hidden.index_select(0, rows)
        return F.normalize(self.projection(hidden))

    def classify(self, encoded: Encoded) -> Tensor:
        scores: Tensor = self.classifier(encoded)[-1]
        return scores

    def loss(self, encoded: Encoded, labels: Tensor) -> Tensor:
        """Every stack pays its cross-entropy, and for the jumps in its scores between steps."""
        within_a_sequence = encoded.taps[0, 3::3] < len(labels)  # a step has one before it
        terms = []
        for scores in self.classifier(encoded):
            jumps = (scores[1:] - scores[:-1].detach()).square().clamp_max(LARGEST_JUMP**2)
            smoothness = masked_mean(jumps.mean(1), within_a_sequence)
            terms.append(cross_entropy(scores, labels) + SMOOTHING * smoothness)
        return torch.stack(terms).sum()
