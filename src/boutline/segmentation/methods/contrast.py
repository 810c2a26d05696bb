"""What the contrastive methods share: a batch's sampled steps, and the loss on whole videos."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.core.arrays import Array
from boutline.nn.backbones.backbone import Backbone
from boutline.nn.matmul import gram
from boutline.nn.packing import Packing
from boutline.segmentation.batches import Batch
from boutline.segmentation.losses import info_nce, parted, together

VIDEO_TEMPERATURE = 0.1


def sample_steps(packing: Packing, grid: int, partner: float, rng: np.random.Generator) -> Array:
    """Packed rows: a step in each of `grid` − 1 equal parts of a piece, and one shortly before."""
    lengths = packing.lengths[:, None]
    places = (np.arange(grid - 1) + rng.random((len(lengths), grid - 1))) / (grid - 1)
    steps = (places * lengths).astype(int)
    back = rng.integers(1, np.ceil(partner * lengths).clip(1) + 1, steps.shape)
    return packing.find(np.arange(len(lengths)), np.hstack([steps, steps - back])).ravel()


class Sample(NamedTuple):
    """A batch that T has encoded, with the n steps that the losses compare."""

    backbone: Backbone[Any]
    batch: Batch
    encoded: Any
    rows: Array

    @classmethod
    def draw(
        cls,
        backbone: Backbone[Any],
        batch: Batch,
        grid: int,
        partner: float,
        rng: np.random.Generator,
    ) -> "Sample":
        encoded = backbone.encode(batch.features, batch.packing)
        return cls(backbone, batch, encoded, sample_steps(batch.packing, grid, partner, rng))

    def temporal(self) -> Tensor:
        """(n, representation_width): X at the sampled steps."""
        return self.backbone.represent(self.encoded, self.rows)

    def labels(self) -> Tensor:
        return self.batch.packing.tensor(self.batch.labels[self.rows])

    def activities(self) -> Tensor:
        packing = self.batch.packing
        return packing.tensor(self.batch.activities[packing.owner[self.rows]])

    def input_gram(self) -> Tensor:
        """(n, n): V Vᵀ for k-means. V is centred on one step, so that distances survive bf16."""
        inputs = self.batch.features.index_select(0, self.batch.packing.tensor(self.rows))
        return gram(inputs - inputs[len(inputs) // 2])

    def video_loss(self) -> Tensor:
        """InfoNCE between the max-pooled pieces, where those of one activity are positives."""
        packing = self.batch.packing
        pieces = self.backbone.represent(self.encoded).split(packing.lengths.tolist())
        videos = F.normalize(torch.stack([piece.max(0).values for piece in pieces]))
        activities = packing.tensor(self.batch.activities)
        positives = together(activities).fill_diagonal_(False)
        return info_nce(gram(videos), positives, parted(activities), VIDEO_TEMPERATURE)
