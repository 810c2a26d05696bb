"""C2F-TCN (Singhania, Rahaman and Yao): a 1-D U-Net whose six decoder levels vote."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.core.arrays import Array
from boutline.nn.backbones.backbone import Backbone
from boutline.nn.matmul import uniform
from boutline.nn.packing import Packing, blend

LEVELS = 6
PYRAMID = (2, 3, 5, 6)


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

    def forward(self, x: Tensor, packing: Packing) -> Tensor:
        x = packing.convolve(x, self.weight)
        training = self.training and packing.rows > 1  # one row has no variance
        return F.batch_norm(x, self.mean, self.variance, self.gain, self.shift, training).relu_()


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = Layer(inputs, outputs), Layer(outputs, outputs)

    def forward(self, x: Tensor, packing: Packing) -> Tensor:
        out: Tensor = self.second(self.first(x, packing), packing)
        return out


@dataclass(frozen=True)
class Levels:
    """The decoder's six outputs, finest first, one after the other in `hidden`."""

    hidden: Tensor
    packings: list[Packing]

    def at(self, rows: Array | None, values: Tensor) -> Tensor:
        """(6, n, channels): `values`, laid out like `hidden`, upsampled at `rows` (or all)."""
        top = self.packings[0]
        owner, time = (top.owner, top.time) if rows is None else (top.owner[rows], top.time[rows])
        sources, weights, offset = [], [], 0
        for level, packing in enumerate(self.packings):
            source, weight = packing.between(owner, time, 2**level)
            sources.append(source + offset)
            weights.append(weight)
            offset += packing.rows
        mixed = blend(values, top.tensor(np.vstack(sources)), top.tensor(np.vstack(weights)))
        return mixed.view(LEVELS, len(owner), -1)


class Temporal(nn.Module):
    """A 1-D U-Net with a pooling pyramid at the bottom and a projection at each level."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        half = width // 2
        down = [width] * 3 + [half] * 4
        self.encoder = nn.ModuleList(Block(a, b) for a, b in pairwise([inputs, *down]))
        self.pyramid = nn.Linear(half, 1)
        below = [half] * (LEVELS - 1) + [half + len(PYRAMID)]
        self.decoder = nn.ModuleList(Block(down[i] + below[i], half) for i in range(LEVELS))
        self.projection = uniform(half, LEVELS, half, width)
        self.projection_bias = uniform(half, LEVELS, 1, width)

    def forward(self, x: Tensor, packing: Packing, dropout: float = 0) -> Levels:
        """`dropout` hides whole channels of what the encoder hands to the decoder."""
        skips, packings = [], []
        for level, block in enumerate(self.encoder):
            if level:
                x, packing = packing.pool(x, 2)
            x = block(x, packing)
            skips.append(x * F.dropout(torch.ones_like(x[0]), dropout) if dropout else x)
            packings.append(packing)

        x = skips[-1]
        context = []
        for size in PYRAMID:
            pooled, coarse = packing.pool(x, size)
            context.append(coarse.upsample(self.pyramid(pooled), size, packing))
        x = torch.cat([*context, x], 1)

        outputs = []
        for level in reversed(range(LEVELS)):
            x = packings[level + 1].upsample(x, 2, packings[level])
            x = self.decoder[level](torch.cat([skips[level], x], 1), packings[level])
            outputs.append(x)
        return Levels(torch.cat(outputs[::-1]), packings[:LEVELS])

    def represent(self, levels: Levels, rows: Array | None = None) -> Tensor:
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
        with torch.autocast("cuda" if levels.hidden.is_cuda else "cpu", enabled=False):
            hidden = levels.hidden.to(next(self.parameters()).dtype)
            parts = hidden.split([packing.rows for packing in levels.packings])
            logits = torch.cat([head(x) for head, x in zip(self.heads, parts, strict=True)])
            return (levels.at(None, logits).softmax(2).mean(0) + 1e-8).log()


class C2fTcn(Backbone[Levels]):
    margin = 64 * 30  # a whole number of each of the deepest pools

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.temporal = Temporal(inputs, width)
        self.classifier = Classifier(width, classes)
        self.representation_width = LEVELS * width

    def encode(self, features: Tensor, packing: Packing, dropout: float = 0) -> Levels:
        levels: Levels = self.temporal(features, packing, dropout)
        return levels

    def represent(self, encoded: Levels, rows: Array | None = None) -> Tensor:
        return self.temporal.represent(encoded, rows)

    def classify(self, encoded: Levels) -> Tensor:
        scores: Tensor = self.classifier(encoded)
        return scores
