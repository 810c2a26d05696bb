"""The network as a model uses it: one recording in, a result per step out."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from boutline.segmentation.corpus import max_pool
from boutline.segmentation.network import Classifier, Levels, Temporal
from boutline.segmentation.packing import Packing

MARGIN = 64 * 30
"""Steps of context around a stretch: a whole number of each of the deepest pools."""
STRETCH = 8 * MARGIN
"""Steps computed at a time, so that memory does not grow with a recording."""


class Segmenter(nn.Module):
    """T and C together."""

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.temporal = Temporal(inputs, width)
        self.classifier = Classifier(width, classes)

    def forward(self, features: Tensor, packing: Packing, dropout: float = 0) -> Tensor:
        """(rows, classes) log-probabilities of a packed batch."""
        scores: Tensor = self.classifier(self.temporal(features, packing, dropout))
        return scores

    def probabilities(self, features: Tensor, window: int) -> Tensor:
        """(steps, classes) for one recording's standardised (time, dim) features."""
        return self._sweep(features, window, self.classifier).exp()

    def representation(self, features: Tensor, window: int) -> Tensor:
        """(steps, 6 × width): X for one recording."""
        return self._sweep(features, window, self.temporal.represent)

    @torch.no_grad()
    def _sweep(self, features: Tensor, window: int, head: Callable[[Levels], Tensor]) -> Tensor:
        self.eval()
        steps, weight, parts = max_pool(features, window), self.temporal.projection, []
        for start in range(0, len(steps), STRETCH):
            before = min(start, MARGIN)
            x = steps[start - before : start + STRETCH + MARGIN].to(weight)
            levels = self.temporal(x, Packing([len(x)], weight.device))
            parts.append(head(levels)[before : before + STRETCH])
        return torch.cat(parts)
