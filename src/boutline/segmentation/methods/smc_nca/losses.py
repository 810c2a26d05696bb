"""The two losses of SMC-NCA, each after the network that it needs. Equations are the paper's."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.kmeans import kmeans
from boutline.nn.lookups import Lookup, convolve, maximum
from boutline.nn.losses import masked_mean, precise
from boutline.nn.matmul import dot, gram, uniform
from boutline.nn.packing import Packing
from boutline.segmentation.batches import Draws
from boutline.segmentation.losses import attract, parted, repel, together
from boutline.segmentation.methods.contrast import Sample, Terms, step_draws
from boutline.segmentation.methods.contrast_settings import ContrastStage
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
        taps = 3 if settings.extractor == "conv" else 1
        sizes = list(pairwise([inputs] + [outputs] * settings.layers))
        self.weights = nn.ParameterList(uniform(taps * a, taps * b, a) for a, b in sizes)
        self.biases = nn.ParameterList(uniform(taps * a, b) for a, b in sizes)

    def forward(self, features: Tensor, rows: Tensor, taps: Lookup | None) -> Factored:
        """H at `rows`. Linear layers need no other row, and no `taps`."""
        x = features if taps else features.index_select(0, rows)
        for i, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = x.relu() if i else x
            if taps:
                x = convolve(x, weight, taps) + bias
            elif 2 * weight.shape[1] < len(weight) and len(self.weights) == 1:
                return Factored(F.pad(x, (0, 1), value=1), torch.cat([weight, bias[:, None]], 1))
            else:
                x = dot(x, weight)
                x = x + bias.to(x.dtype)
        return Factored(x[rows] if taps else x)


def smc_draws(stage: ContrastStage, settings: SmcSettings) -> Draws:
    """What `smc_loss` needs with each batch."""
    convolves = settings.smc.extractor == "conv"
    taps: Draws = {"taps": lambda packing, labels, rng: packing.taps() if convolves else None}
    return {**step_draws(stage, settings.sampling), **taps}


def smc_loss(
    sample: Sample, extractor: nn.Module, settings: SmcSettings, clusters: int | None = None
) -> Terms:
    """Eq. 14. Negative pairs come from k-means with this many `clusters`, or else from labels."""
    options, batch = settings.smc, sample.batch
    temporal = sample.temporal()  # X
    semantic = extractor(batch.features, sample.rows, batch.drawn["taps"])  # H
    products = {"ap": semantic.dot(temporal), "aa": semantic.gram(), "pp": gram(temporal)}

    if clusters:
        views = [sample.input_gram(), products["pp"], products["aa"]]
        labels = kmeans(torch.stack(views[: 3 if options.dynamic else 1]), clusters)
    else:
        labels = sample.marks().label[None]
    apart = parted(labels)  # (clusterings, n, n)
    negatives = apart.all(0) if options.negatives == "all" else apart.any(0)  # M of Eq. 7
    if settings.activities and options.across_activities:
        negatives |= parted(sample.marks().activity)

    positives = together(labels[0]) if options.positives == "input" else None
    terms = {"positives": attract(products["ap"], options.scale, positives)}
    if options.terms:
        each = repel([products[term] for term in options.terms], options.scale, negatives)
        terms |= {f"negatives {term}": loss for term, loss in zip(options.terms, each, strict=True)}
    return terms | sample.video_loss() if settings.activities and options.video else terms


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
    packing: Packing, labels: Labels, rng: np.random.Generator, settings: Nca
) -> tuple[Array, Array]:
    """Eq. 15: (anchors, 1 + 2M, W). The anchor's window, M with its label, and M with another.

    The second result is (anchors,): whether each counts. A piece's anchors do not if its whole
    windows are centred on fewer than two labels. They stay, so that the shape is always the same.
    """
    offsets = np.arange(settings.length) - settings.length // 2
    centres = np.zeros((len(packing.lengths), settings.anchors, 1 + 2 * settings.pairs), int)
    counts = np.zeros(centres.shape[:2], int)
    for piece, (start, length) in enumerate(zip(packing.starts, packing.lengths, strict=True)):
        rows = np.arange(start - offsets[0], start + length - offsets[-1])
        rows = rows[labels[rows] != UNANNOTATED]
        if len(rows) and labels[rows].min() != labels[rows].max():
            for number, anchor in enumerate(rng.choice(rows, settings.anchors)):
                same = labels[rows] == labels[anchor]
                alike, unlike = (rng.choice(rows[mask], settings.pairs) for mask in (same, ~same))
                centres[piece, number], counts[piece] = [anchor, *alike, *unlike], 1
    windows = centres.reshape(counts.size, -1, 1) + offsets
    return windows.clip(0, packing.rows - 1), counts.ravel()


def nca_draws(settings: Nca) -> Draws:
    """What `nca_loss` needs with each batch."""
    draw = partial(sample_neighbourhoods, settings=settings)
    return {"neighbourhoods": draw} if settings.weight else {}


def nca_loss(sample: Sample, judge: nn.Module, settings: Nca) -> Terms:
    """Eq. 16 to 18: G should tell the neighbourhoods with an anchor's label from the others."""
    if not settings.weight:
        return {}
    windows, counts = sample.batch.drawn["neighbourhoods"]
    temporal = sample.backbone.represent(sample.encoded, windows.ravel())
    # (anchors, 1 + 2M, dim)
    pooled = maximum(temporal, settings.length).view(*windows.shape[:2], -1)
    alike, unlike = precise(judge(pooled[:, :1], pooled[:, 1:])).chunk(2, 1)
    each_anchor = (F.logsigmoid(alike) + F.logsigmoid(-unlike)).mean(1)
    return {"nca": -settings.weight * masked_mean(each_anchor, counts)}
