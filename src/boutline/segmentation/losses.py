"""The loss terms, as functions of dot products and masks. Equations are SMC-NCA's."""

import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.data.recording import UNANNOTATED
from boutline.losses import masked_mean


def precise(x: Tensor) -> Tensor:
    """`x` in at least single precision, for sums over many cells."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def attract(products: Tensor, scale: float, positives: Tensor | None = None) -> Tensor:
    """Eq. 4 and 5: the mean of −log σ(product / ξ) over the diagonal, or over `positives`."""
    if positives is None:
        return -F.logsigmoid(precise(products.diagonal()) / scale).mean()
    return -masked_mean(F.logsigmoid(precise(products) / scale), positives)


def repel(products: list[Tensor], scale: float, negatives: Tensor) -> Tensor:
    """Eq. 8 to 13: for each matrix, the mean of −log σ(−product / ξ) over `negatives`, summed."""
    terms = [F.logsigmoid(precise(matrix) * (-1 / scale)) for matrix in products]
    return -masked_mean(sum(terms[1:], terms[0]), negatives)


def parted(labels: Tensor) -> Tensor:
    """(..., n, n): pairs of the (..., n) `labels` that differ, both being known (1 − Eq. 6)."""
    known = torch.where(labels == UNANNOTATED, torch.nan, labels.float())
    return (known[..., :, None] - known[..., None, :]).abs_() > 0


def neighbourhood_consistency(alike: Tensor, unlike: Tensor) -> Tensor:
    """Eq. 18, from G's logits for neighbourhoods with the anchor's label and with another."""
    return -F.logsigmoid(precise(alike)).mean() - F.logsigmoid(-precise(unlike)).mean()


def info_nce(cosines: Tensor, positives: Tensor, negatives: Tensor, temperature: float) -> Tensor:
    """Eq. 1, averaged over the positive pairs."""
    logits = precise(cosines) / temperature
    powers = logits.exp()
    against = (powers * negatives).sum(1, keepdim=True)
    return masked_mean((powers + against).log() - logits, positives)


def cross_entropy(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """The mean over the annotated rows."""
    picked = log_probabilities.gather(1, labels.clamp_min(0)[:, None]).squeeze(1)
    return -masked_mean(picked, labels != UNANNOTATED)
