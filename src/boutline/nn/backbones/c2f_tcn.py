"""C2F-TCN (Singhania, Rahaman and Yao): a 1-D U-Net whose six decoder levels vote."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.nn.backbones.backbone import Backbone
from boutline.nn.devices import without_autocast
from boutline.nn.lookups import Lookup, convolve, maximum
from boutline.nn.matmul import lowered, uniform
from boutline.nn.packing import Packing
from boutline.nn.winograd import Tiles

LEVELS = 6
PYRAMID = (2, 3, 5, 6)

Taps = Lookup | Tiles


class Tables(NamedTuple):
    """Every look-up of one pass. The lists begin at the finest level."""

    taps: list[Taps]
    pairs: list[Lookup]
    """The two rows that each row of the next level pools."""
    upsampling: list[Lookup]
    pyramid_windows: Lookup
    """The windows of all the pyramid's pools. A short one repeats its last row."""
    pyramid_upsampling: Lookup
    sources: Any
    """(6, rows, 2): the rows of each level between which each step lies, with their `weights`."""
    weights: Any


def tables_of(top: Packing, width: int) -> Tables:
    levels = [top, *(top.coarser(2**level) for level in range(1, LEVELS + 1))]
    bottom, longest = levels[-1], np.arange(max(PYRAMID))
    pools = {size: bottom.coarser(size) for size in PYRAMID}
    windows = [
        bottom.windows(pool, longest.clip(0, size - 1), size) for size, pool in pools.items()
    ]
    rows, weights = (x.swapaxes(0, 1).reshape(-1, 2) for x in _interpolation(pools, bottom))
    return Tables(
        [Tiles.of(level) if Tiles.suit(level, width) else level.taps() for level in levels],
        [Lookup.copying(a.windows(b, np.arange(2), 2), a.rows) for a, b in pairwise(levels)],
        [Lookup.of(*b.between(a, 2), b.rows) for a, b in pairwise(levels)],
        Lookup.copying(np.vstack(windows), bottom.rows),
        Lookup.of(rows, weights, sum(map(len, windows))),
        *_interpolation({2**level: levels[level] for level in range(LEVELS)}, top),
    )


def _interpolation(coarse: Mapping[int, Packing], fine: Packing) -> tuple[Any, Any]:
    """(packings, fine.rows, 2) rows and weights, where the `coarse` ones lie end to end."""
    rows, weights = zip(*(each.between(fine, size) for size, each in coarse.items()), strict=True)
    firsts = np.cumsum([0, *(each.rows for each in coarse.values())])[:-1]
    return np.stack(rows) + firsts[:, None, None], np.stack(weights)


class Layer(nn.Module):
    """Convolution of width 3, batch norm, ReLU. The norm makes a bias needless."""

    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = uniform(3 * inputs, 3 * outputs, inputs)
        self.gain = nn.Parameter(torch.ones(outputs))
        self.shift = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("mean", torch.zeros(outputs))
        self.register_buffer("variance", torch.ones(outputs))

    def forward(self, x: Tensor, weight: Tensor, taps: Taps) -> Tensor:
        """`weight` is its own, in the format of the products."""
        x = taps.convolve(x, weight) if isinstance(taps, Tiles) else convolve(x, weight, taps)
        training = self.training and len(x) > 1  # one row has no variance
        return F.batch_norm(x, self.mean, self.variance, self.gain, self.shift, training).relu_()


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = Layer(inputs, outputs), Layer(outputs, outputs)

    def forward(self, x: Tensor, weights: Mapping[Layer, Tensor], taps: Taps) -> Tensor:
        for layer in (self.first, self.second):
            x = layer(x, weights[layer], taps)
        return x


class Levels(NamedTuple):
    """The decoder's six outputs, finest first, one after the other in `hidden`."""

    hidden: Tensor
    sizes: list[int]
    tables: Tables

    def at(self, rows: Tensor | None, values: Tensor) -> Tensor:
        """(6, n, channels): `values`, laid out like `hidden`, upsampled at `rows` (or all)."""
        sources, weights = (
            (table if rows is None else table.index_select(1, rows)).view(-1, 2)
            for table in (self.tables.sources, self.tables.weights)
        )
        weights = weights.to(values.dtype)
        mixed = F.embedding_bag(sources, values, per_sample_weights=weights, mode="sum")
        return mixed.view(LEVELS, -1, values.shape[1])


class Temporal(nn.Module):
    """A 1-D U-Net with a pooling pyramid at the bottom and a projection at each level."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width, half = width, width // 2
        down = [width] * 3 + [half] * 4
        self.encoder = nn.ModuleList(Block(a, b) for a, b in pairwise([inputs, *down]))
        self.pyramid = nn.Linear(half, 1)
        below = [half] * (LEVELS - 1) + [half + len(PYRAMID)]
        self.decoder = nn.ModuleList(Block(down[i] + below[i], half) for i in range(LEVELS))
        self.projection = uniform(half, LEVELS, half, width)
        self.projection_bias = uniform(half, LEVELS, 1, width)

    def forward(self, x: Tensor, tables: Tables, dropout: float = 0) -> Levels:
        """`dropout` hides whole channels of what the encoder hands to the decoder."""
        layers = [layer for b in (*self.encoder, *self.decoder) for layer in b.children()]
        weights = dict(
            zip(layers, lowered([layer.get_parameter("weight") for layer in layers]), strict=True)
        )

        skips = []
        for level, block in enumerate(self.encoder):
            if level:
                x = maximum(tables.pairs[level - 1](x), 2)
            x = block(x, weights, tables.taps[level])
            skips.append(x * F.dropout(torch.ones_like(x[0]), dropout) if dropout else x)

        x = skips[-1]
        pooled = maximum(tables.pyramid_windows(x), max(PYRAMID))
        x = torch.cat([tables.pyramid_upsampling(self.pyramid(pooled)).view(len(x), -1), x], 1)

        outputs: list[Tensor] = []
        for level in reversed(range(LEVELS)):
            x = torch.cat([skips[level], tables.upsampling[level](x)], 1)
            x = self.decoder[level](x, weights, tables.taps[level])
            outputs.insert(0, x)
        return Levels(torch.cat(outputs), [len(x) for x in outputs], tables)

    def represent(self, levels: Levels, rows: Tensor | None = None) -> Tensor:
        """X at `rows`: (n, 6 × width), of unit length.

        Projecting commutes with upsampling, so only the rows asked for are projected.
        """
        x = torch.baddbmm(self.projection_bias, levels.at(rows, levels.hidden), self.projection)
        norm = torch.linalg.vector_norm(x, dim=2, keepdim=True).clamp_min(1e-12)
        return (x * (LEVELS**-0.5 / norm)).transpose(0, 1).flatten(1)


class Classifier(nn.Module):
    """A linear head on each level. The prediction is the mean of their softmaxes."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(width // 2, classes) for _ in range(LEVELS))

    def forward(self, levels: Levels) -> Tensor:
        """(rows, classes) log-probabilities, at the weights' own precision."""
        with without_autocast(levels.hidden.device):
            hidden = levels.hidden.to(next(self.parameters()).dtype)
            parts = hidden.split(levels.sizes)
            logits = torch.cat([head(x) for head, x in zip(self.heads, parts, strict=True)])
            return (levels.at(None, logits).softmax(2).mean(0) + 1e-8).log()


class C2fTcn(Backbone[Levels]):
    margin = 64 * 30  # a whole number of each of the deepest pools

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.temporal = Temporal(inputs, width)
        self.classifier = Classifier(width, classes)
        self.representation_width = LEVELS * width

    def tables(self, packing: Packing) -> Tables:
        return tables_of(packing, self.temporal.width)

    def encode(self, features: Tensor, tables: Tables, dropout: float = 0) -> Levels:
        levels: Levels = self.temporal(features, tables, dropout)
        return levels

    def represent(self, encoded: Levels, rows: Tensor | None = None) -> Tensor:
        return self.temporal.represent(encoded, rows)

    def classify(self, encoded: Levels) -> Tensor:
        scores: Tensor = self.classifier(encoded)
        return scores
