"""The two losses of SMC-NCA, each after the network that it needs. Equations are the paper's."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.kmeans import kmeans
from boutline.nn.losses import precise
from boutline.nn.matmul import dot, gram, uniform
from boutline.nn.packing import Packing, maximum
from boutline.segmentation.losses import attract, parted, repel, together
from boutline.segmentation.methods.contrast import Sample
from boutline.segmentation.methods.smc_nca import Nca, Smc, SmcSettings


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


def smc_loss(
    sample: Sample, extractor: nn.Module, settings: SmcSettings, clusters: int | None = None
) -> Tensor:
    """Eq. 14. Negative pairs come from k-means with this many `clusters`, or else from labels."""
    options, batch = settings.smc, sample.batch
    temporal = sample.temporal()  # X
    semantic = extractor(batch.features, batch.packing, sample.rows)  # H
    products = {"ap": semantic.dot(temporal), "aa": semantic.gram(), "pp": gram(temporal)}

    if clusters:
        views = [sample.input_gram(), products["pp"], products["aa"]]
        labels = kmeans(torch.stack(views[: 3 if options.dynamic else 1]), clusters)
    else:
        labels = sample.labels()[None]
    apart = parted(labels)  # (clusterings, n, n)
    negatives = apart.all(0) if options.negatives == "all" else apart.any(0)  # M of Eq. 7
    if settings.activities and options.across_activities:
        negatives |= parted(sample.activities())

    positives = together(labels[0]) if options.positives == "input" else None
    loss = attract(products["ap"], options.scale, positives)
    if options.terms:
        loss = loss + repel([products[term] for term in options.terms], options.scale, negatives)
    return loss + sample.video_loss() if settings.activities else loss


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


def sample_neighbourhoods(
    packing: Packing, labels: Labels, settings: Nca, rng: np.random.Generator
) -> Array:
    """Eq. 15: (anchors, 1 + 2M, W). The anchor's window, M with its label, and M with another.

    A piece gives none if its whole windows are centred on fewer than two labels.
    """
    offsets = np.arange(settings.length) - settings.length // 2
    centres = []
    for start, length in zip(packing.starts, packing.lengths, strict=True):
        rows = np.arange(start - offsets[0], start + length - offsets[-1])
        rows = rows[labels[rows] != UNANNOTATED]
        if len(rows) and labels[rows].min() != labels[rows].max():
            for anchor in rng.choice(rows, settings.anchors):
                same = labels[rows] == labels[anchor]
                alike, unlike = (rng.choice(rows[mask], settings.pairs) for mask in (same, ~same))
                centres.append([anchor, *alike, *unlike])
    return np.array(centres, dtype=int).reshape(-1, 1 + 2 * settings.pairs, 1) + offsets


def nca_loss(
    sample: Sample, judge: nn.Module, settings: Nca, rng: np.random.Generator
) -> Tensor | float:
    """Eq. 16 to 18: G should tell the neighbourhoods with an anchor's label from the others."""
    windows = sample_neighbourhoods(sample.batch.packing, sample.batch.labels, settings, rng)
    if not (settings.weight and len(windows)):
        return 0.0
    temporal = sample.backbone.represent(sample.encoded, windows.ravel())
    members = torch.arange(windows.size, device=temporal.device).view(-1, settings.length)
    pooled = maximum(temporal, members).view(*windows.shape[:2], -1)  # (anchors, 1 + 2M, dim)
    alike, unlike = judge(pooled[:, :1], pooled[:, 1:]).chunk(2, 1)
    loss = -F.logsigmoid(precise(alike)).mean() - F.logsigmoid(-precise(unlike)).mean()
    return settings.weight * loss
