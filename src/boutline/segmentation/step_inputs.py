"""Describing each step by the mean of its rows, and by the log of their mean change."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from boutline.core.parallel import in_parallel

WIDEST, COMPONENTS = 512, 256
"""Features wider than the first number are reduced to the second by PCA."""
SAMPLE = 8192
"""The PCA and the scales are taken from about this many rows, or steps."""
BLOCK = 1 << 12
"""Rows held in single precision at a time."""


@dataclass(frozen=True, eq=False)
class StepInputs:
    basis: Tensor
    """(dim, components), or empty where the features are kept as they are."""
    centre: Tensor
    scale: Tensor

    @classmethod
    def fit(
        cls, features: Mapping[str, Tensor], window: int, seed: int
    ) -> tuple[StepInputs, dict[str, Tensor]]:
        """The inputs that suit these recordings, and each recording's steps under them."""
        basis, sizes = torch.empty(0), torch.ones(1)
        if next(iter(features.values())).shape[1] > WIDEST:
            rows = _sample(features.values()).float()
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(seed)
                _, sizes, basis = torch.pca_lowrank(rows, min(COMPONENTS, len(rows)), niter=3)
            sizes = (sizes / sizes.square().mean().sqrt().clamp_min(1e-6)).repeat(2)
        basis = basis.contiguous()
        each = in_parallel(lambda x: _steps(x, basis, window), features.values())
        steps = dict(zip(features, each, strict=True))
        sample = _halved(_sample(steps.values())).float()
        inputs = cls(basis, sample.mean(0), sizes / sample.std(0, correction=0).clamp_min(0.05))
        for name in steps:  # in place, so that both forms of all recordings are never held at once
            steps[name] = inputs._scaled(steps[name])
        return inputs, steps

    def __call__(self, features: Tensor, window: int) -> Tensor:
        """(steps, 2 × dim) in half precision, on the host, from (rows, dim) `features`."""
        return _steps(features, self.basis, window, self._scaled)

    def rows(self, features: Tensor) -> Tensor:
        """(rows, dim) in half precision: each row as it is, or its principal components."""
        if not len(self.basis):
            return features
        basis = self.basis * (self.basis.shape[1] / len(self.basis)) ** 0.5
        return torch.cat([_halved(x.cpu().float() @ basis) for x in features.split(BLOCK)])

    def _scaled(self, steps: Tensor) -> Tensor:
        return _halved((steps - self.centre) * self.scale)


def _steps(
    features: Tensor, basis: Tensor, window: int, finish: Callable[[Tensor], Tensor] = lambda x: x
) -> Tensor:
    """The unscaled steps of one recording, made and `finish`ed some hundreds at a time."""
    size = window * max(1, BLOCK // window)

    def block(start: int) -> Tensor:
        x = features[max(start - 1, 0) : start + size].cpu().float()
        x = x @ basis if len(basis) else x
        x = x if start else torch.cat([x[:1], x])
        mean, change = (mean_pool(each, window) for each in (x[1:], x.diff(dim=0).abs_()))
        return finish(torch.cat([mean, (change + 0.05).log()], 1))

    return torch.cat(list(in_parallel(block, range(0, len(features), size))))


def mean_pool(x: Tensor, window: int) -> Tensor:
    """(steps, dim): the mean of each `window` rows, and of those left at the end."""
    image = x[None, None].permute(0, 3, 1, 2)  # Channels that come last are pooled far faster.
    return torch.nn.functional.avg_pool2d(image, (1, window), ceil_mode=True)[0, :, 0].T


def _halved(values: Tensor) -> Tensor:
    return values.clamp(-1e4, 1e4).half()


def _sample(recordings: Iterable[Tensor]) -> Tensor:
    parts = list(recordings)
    stride = -(-sum(map(len, parts)) // SAMPLE)
    return torch.cat([part[::stride].cpu() for part in parts])
