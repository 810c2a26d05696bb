"""The boundary contrastive loss (section 3.2.2), and the decoder's cross-entropy."""

import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.nn.losses import masked_mean


def boco_pairs(cuts: Tensor, known: Tensor, gap: int) -> tuple[Tensor, Tensor]:
    """The positive and negative cells of Figure 5, each (batch, time, time).

    `cuts` and `known` are (batch, time). A boundary's row and column are neutral but for the
    diagonal. So is any pair that touches or spans padding or an unannotated stretch.
    """

    def alike(values: Tensor) -> Tensor:
        return values[:, :, None] == values[:, None]

    def both(values: Tensor) -> Tensor:
        return values[:, :, None] & values[:, None]

    steps = torch.arange(cuts.shape[1], device=cuts.device)
    distance = (steps[:, None] - steps).abs()
    counted = (distance <= gap) & both(known) & alike((~known).cumsum(1))
    counted &= both(~cuts) | (distance == 0)
    together = alike(cuts.cumsum(1))
    return counted & together, counted & ~together


def boco_loss(matrices: Tensor, cuts: Tensor, known: Tensor, gap: int) -> Tensor:
    """The mean of the negative cells, less the mean of the positive ones."""
    positive, negative = boco_pairs(cuts, known, gap)
    return masked_mean(matrices, negative) - masked_mean(matrices, positive)


def decoder_loss(logits: Tensor, cuts: Tensor, known: Tensor) -> Tensor:
    errors = F.binary_cross_entropy_with_logits(logits, cuts.float(), reduction="none")
    return masked_mean(errors, known)
