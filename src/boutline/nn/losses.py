"""The parts of losses that several networks share."""

import torch
from torch import Tensor


def precise(x: Tensor) -> Tensor:
    """`x` in at least single precision, for sums over many cells."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of `values` where `mask` holds, and 0 if it holds nowhere."""
    weights = mask.to(values.dtype)
    return (values * weights).sum() / weights.sum().clamp_min(1)


def cross_entropy(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """The mean over (rows, classes) `log_probabilities`. A negative label is left out."""
    picked = log_probabilities.gather(1, labels.clamp_min(0)[:, None]).squeeze(1)
    return -masked_mean(picked, labels >= 0)
