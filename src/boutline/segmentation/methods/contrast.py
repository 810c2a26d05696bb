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
from boutline.segmentation.batches import Batch, Draws, Marks
from boutline.segmentation.losses import info_nce, parted, together
from boutline.segmentation.methods.contrast_settings import ContrastStage, Sampling

Terms = dict[str, Tensor]
"""The terms of a loss, by name."""

VIDEO_TEMPERATURE = 0.1
BAG_MAXIMUM = 2


def sample_steps(packing: Packing, grid: int, partner: float, rng: np.random.Generator) -> Array:
    """Packed rows: a step in each of `grid` − 1 equal parts of a piece, and one shortly before."""
    lengths = packing.lengths[:, None]
    places = (np.arange(grid - 1) + rng.random((len(lengths), grid - 1))) / (grid - 1)
    steps = (places * lengths).astype(int)
    back = rng.integers(1, np.ceil(partner * lengths).clip(1) + 1, steps.shape)
    return packing.find(np.arange(len(lengths)), np.hstack([steps, steps - back])).ravel()


def step_draws(stage: ContrastStage, sampling: Sampling) -> Draws:
    return {
        "steps": lambda packing, _, rng: sample_steps(packing, stage.grid, sampling.partner, rng)
    }


class Sample(NamedTuple):
    """A batch that T has encoded, with the n steps that the losses compare."""

    backbone: Backbone[Any]
    batch: Batch
    encoded: Any
    rows: Tensor
    """(n,) the sampled steps."""

    @classmethod
    def of(cls, backbone: Backbone[Any], batch: Batch) -> Sample:
        """The batch must come with the `step_draws`."""
        encoded = backbone.encode(batch.features, batch.packing)
        return cls(backbone, batch, encoded, batch.drawn["steps"])

    def temporal(self) -> Tensor:
        """(n, representation_width): X at the sampled steps."""
        return self.backbone.represent(self.encoded, self.rows)

    def marks(self) -> Marks:
        """The batch's marks at the sampled steps."""
        return Marks(*self.batch.marks.index_select(1, self.rows))

    def input_gram(self) -> Tensor:
        """(n, n): V Vᵀ for k-means. V is centred on one step, so that distances survive bf16."""
        inputs = self.batch.features.index_select(0, self.rows)
        return gram(inputs - inputs[len(inputs) // 2])

    def video_loss(self) -> Terms:
        """InfoNCE between the max-pooled pieces, where those of one activity are positives."""
        steps, activities = self.backbone.represent(self.encoded), self.batch.activities
        every = torch.arange(len(steps), device=steps.device)
        # Of the four results of a bag's maximum, the last says which row gave it.
        best = torch.embedding_bag(steps.detach(), every, self.batch.starts, mode=BAG_MAXIMUM)[3]
        videos = F.normalize(steps.gather(0, best[:-1]))  # the last bag has the spare rows
        positives = together(activities).fill_diagonal_(False)
        return {"video": info_nce(gram(videos), positives, parted(activities), VIDEO_TEMPERATURE)}
