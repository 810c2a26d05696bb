"""A forest on window statistics, held as plain arrays so that saving it needs no pickle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from boutline.data.recording import Array

ROWS = 8192
"""Steps sent down the trees at a time."""


def window_statistics(features: Tensor, window: int, spans: Sequence[int]) -> Array:
    """(steps, 2 × spans × dim): each feature's mean and spread over each span around a step."""
    x = features.cpu().numpy()
    starts = np.arange(0, len(x), window)
    sizes = np.diff(starts, append=len(x)).astype(np.float32)[:, None]
    x = x.astype(np.float32)
    moments = [np.add.reduceat(power, starts) / sizes for power in (x, x * x)]
    columns = []
    for span in spans:
        mean, square = (uniform_filter1d(m, span, axis=0, mode="nearest") for m in moments)
        columns += [mean, np.sqrt(np.maximum(square - mean * mean, 0))]
    return np.hstack(columns)


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one table. A leaf's children are itself."""

    arrays: Mapping[str, Array]
    """`spans`; `roots`; and by node `column`, `threshold`, `children` (2) and `votes` (classes)."""

    def state_dict(self) -> dict[str, Tensor]:
        return {key: torch.from_numpy(value) for key, value in self.arrays.items()}

    def probabilities(self, features: Tensor, window: int) -> Tensor:
        """(steps, classes) for one recording's standardised (time, dim) features."""
        x = window_statistics(features, window, self.arrays["spans"].tolist())
        parts = [self._vote(x[start : start + ROWS]) for start in range(0, len(x), ROWS)]
        return torch.from_numpy(np.vstack(parts))

    def _vote(self, x: Array) -> Array:
        column, threshold, children = (self.arrays[k] for k in ("column", "threshold", "children"))
        nodes = np.repeat(self.arrays["roots"], len(x))
        moving = np.arange(len(nodes))
        while len(moving):
            at = nodes[moving]
            right = x[moving % len(x), column[at]] > threshold[at]
            nodes[moving] = below = children[at, right.astype(int)]
            moving = moving[below > at]
        leaves = nodes.reshape(-1, len(x))
        votes: Array = np.sum([self.arrays["votes"][leaf] for leaf in leaves], 0) / len(leaves)
        return votes
