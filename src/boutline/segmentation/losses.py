"""The loss terms of the contrastive methods, on dot products and masks. Equations are SMC-NCA's."""

import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.data.labels import UNANNOTATED
from boutline.nn.losses import cross_entropy, masked_mean, precise

__all__ = ["attract", "cross_entropy", "info_nce", "parted", "repel", "together"]


def together(labels: Tensor) -> Tensor:
    """(n, n): the pairs of the (n,) `labels` that are the same, and known (Eq. 6)."""
    return (labels[:, None] == labels) & (labels != UNANNOTATED)


def parted(labels: Tensor) -> Tensor:
    """(..., n, n): the pairs of the (..., n) `labels` that differ, both being known."""
    known = torch.where(labels == UNANNOTATED, torch.nan, labels.float())
    return (known[..., :, None] - known[..., None, :]).abs_() > 0


def attract(products: Tensor, scale: float, positives: Tensor | None = None) -> Tensor:
    """Eq. 4 and 5: the mean of −log σ(product / ξ) over the diagonal, or over `positives`."""
    if positives is None:
        return -F.logsigmoid(precise(products.diagonal()) / scale).mean()
    return -masked_mean(F.logsigmoid(precise(products) / scale), positives)


def repel(products: list[Tensor], scale: float, negatives: Tensor) -> list[Tensor]:
    """Eq. 8 to 13: for each matrix, the mean of −log σ(−product / ξ) over `negatives`."""
    weights = negatives.ravel().to(torch.promote_types(products[0].dtype, torch.float32))
    weights /= -weights.sum().clamp_min(1)
    logs = (F.logsigmoid(precise(matrix) * (-1 / scale)) for matrix in products)
    return [(each.ravel() * weights).sum() for each in logs]


def info_nce(cosines: Tensor, positives: Tensor, negatives: Tensor, temperature: float) -> Tensor:
    """Eq. 1, averaged over the positive pairs."""
    logits = precise(cosines) / temperature
    powers = logits.exp()
    against = (powers * negatives).sum(1, keepdim=True)
    return masked_mean((powers + against).log() - logits, positives)
