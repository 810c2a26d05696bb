"""A small network of dilated convolutions, and the steps that it reads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from boutline.segmentation.packing import Packing

WIDEST, COMPONENTS = 512, 256
"""Features wider than the first number are reduced to the second by PCA."""
SAMPLE = 8192
"""Rows, or steps, from which the PCA and the scales are taken."""
BLOCK = 1 << 14
"""Rows held in single precision at a time."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """Describes each step by the mean of its rows, and by the log of their mean change."""

    basis: Tensor
    """(dim, components), or empty where the features are kept as they are."""
    centre: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, features: Iterable[Tensor], window: int) -> "Inputs":
        recordings, basis, sizes = list(features), torch.empty(0), torch.ones(1)
        if recordings[0].shape[1] > WIDEST:
            rows = _sample(recordings).float()
            _, sizes, basis = torch.pca_lowrank(rows, min(COMPONENTS, len(rows)), niter=3)
            sizes = (sizes / sizes.square().mean().sqrt().clamp_min(1e-6)).repeat(2)
        raw = cls(basis.contiguous(), torch.zeros(1), torch.ones(1))
        steps = _sample([raw(own, window) for own in recordings]).float()
        spread = steps.std(0, correction=0).clamp_min(0.05)
        return cls(raw.basis, steps.mean(0), sizes / spread)

    def __call__(self, features: Tensor, window: int) -> Tensor:
        """(steps, 2 × dim) in half precision, on the host, from (time, dim) `features`."""
        parts = [(steps - self.centre) * self.scale for steps in self._blocks(features, window)]
        return torch.cat([part.clamp(-1e4, 1e4).half() for part in parts])

    def _blocks(self, features: Tensor, window: int) -> Iterator[Tensor]:
        size = window * max(1, BLOCK // window)
        for start in range(0, len(features), size):
            x = features[max(start - 1, 0) : start + size].cpu().float()
            x = x @ self.basis if len(self.basis) else x
            x = x if start else torch.cat([x[:1], x])
            both = torch.cat([x[1:], x.diff(dim=0).abs()], 1).T[None]
            mean, change = torch.avg_pool1d(both, window, ceil_mode=True)[0].T.chunk(2, 1)
            yield torch.cat([mean, (change + 0.05).log()], 1)


def _sample(recordings: list[Tensor]) -> Tensor:
    stride = -(-sum(map(len, recordings)) // SAMPLE)
    return torch.cat([own[::stride].cpu() for own in recordings])


class Dilated(nn.Module):
    """Residual layers of three taps, 1, 2, 4, ... steps apart."""

    def __init__(self, inputs: int, channels: int, layers: int, classes: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, channels), nn.Linear(channels, classes)
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(layers))
        self.layers = nn.ModuleList(nn.Linear(3 * channels, channels) for _ in range(layers))

    def forward(self, x: Tensor, packing: Packing, dropout: float = 0) -> Tensor:
        """(rows, classes) log-probabilities. `dropout` hides channels for a whole sequence."""
        x = self.first(x).relu()
        for i, (norm, layer) in enumerate(zip(self.norms, self.layers, strict=True)):
            taps = packing.find(packing.owner, packing.time[:, None] + 2**i * np.arange(-1, 2))
            around = norm(x).to(x.dtype).index_select(0, packing.tensor(taps.ravel()))
            x = x + drop_channels(layer(around.view(len(x), -1)).relu(), packing, dropout)
        scores: Tensor = self.last(x).float().log_softmax(1)
        return scores

    @torch.no_grad()
    def scores(self, steps: Tensor) -> Tensor:
        """(steps, classes) log-probabilities of one recording, on the host."""
        weight = self.first.weight
        return self.forward(steps.to(weight), Packing([len(steps)], weight.device)).cpu()


def drop_channels(x: Tensor, packing: Packing, share: float) -> Tensor:
    if not share:
        return x
    kept = nn.functional.dropout(x.new_ones(len(packing.lengths), x.shape[1]), share)
    return x * kept.index_select(0, packing.tensor(packing.owner))
