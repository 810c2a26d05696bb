"""The two networks that only training needs: the semantic extractor S and NCA's judge G."""

from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.data.recording import Array
from boutline.products import dot, gram
from boutline.segmentation.network import uniform
from boutline.segmentation.packing import Packing
from boutline.segmentation.settings import Smc


class Factored(NamedTuple):
    """H = coordinates @ basis.T, or just `coordinates` without a basis.

    A linear map of narrow features has low rank, and its dot products are cheaper this way.
    """

    coordinates: Tensor
    basis: Tensor | None = None

    def dot(self, x: Tensor) -> Tensor:
        """H Xᵀ."""
        return dot(self.coordinates, x if self.basis is None else dot(x, self.basis.T))

    def gram(self) -> Tensor:
        """H Hᵀ."""
        if self.basis is None:
            return gram(self.coordinates)
        return self.coordinates @ gram(self.basis.T) @ self.coordinates.T


class Semantic(nn.Module):
    """S (Eq. 3): linear layers or convolutions, with ReLU between them."""

    def __init__(self, inputs: int, outputs: int, settings: Smc) -> None:
        super().__init__()
        self.taps = 3 if settings.extractor == "conv" else 1
        sizes = list(pairwise([inputs] + [outputs] * settings.layers))
        self.weights = nn.ParameterList(uniform(self.taps * a, self.taps * b, a) for a, b in sizes)
        self.biases = nn.ParameterList(uniform(self.taps * a, b) for a, b in sizes)

    def forward(self, features: Tensor, packing: Packing, rows: Array) -> Factored:
        """H at `rows`. Linear layers need no other row."""
        index = packing.tensor(rows)
        x = features if self.taps > 1 else features.index_select(0, index)
        for i, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = x.relu() if i else x
            if self.taps > 1:
                x = packing.convolve(x, weight) + bias
            elif 2 * weight.shape[1] < len(weight) and len(self.weights) == 1:
                return Factored(F.pad(x, (0, 1), value=1), torch.cat([weight, bias[:, None]], 1))
            else:
                x = dot(x, weight)
                x = x + bias.to(x.dtype)
        return Factored(x[index] if self.taps > 1 else x)


class Judge(nn.Module):
    """G (Eq. 17): the logit that two max-pooled neighbourhoods are alike."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(2 * inputs, hidden), nn.Linear(hidden, 1)
        nn.init.xavier_uniform_(self.first.weight)
        nn.init.xavier_uniform_(self.last.weight)

    def forward(self, anchors: Tensor, others: Tensor) -> Tensor:
        """(n, k) logits of (n, 1, dim) `anchors` with (n, k, dim) `others`."""
        pairs = torch.cat([anchors.expand_as(others), others], 2)
        logits: Tensor = self.last(F.dropout(self.first(pairs).relu(), 0.5, self.training))
        return logits.squeeze(2)
