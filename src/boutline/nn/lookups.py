"""Rows that are weighted sums of other rows: interpolation, and the taps of a convolution."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.core.arrays import Array
from boutline.nn.matmul import dot


class Sums(NamedTuple):
    """A sparse matrix, line by line. It holds arrays on the host, and tensors once uploaded."""

    rows: Any
    starts: Any
    weights: Any

    def of(self, x: Tensor) -> Tensor:
        weights = self.weights.to(x.dtype)
        return F.embedding_bag(self.rows, x, self.starts, per_sample_weights=weights, mode="sum")


class Lookup(NamedTuple):
    """Sums with their transpose, so that the gradient is one look-up too, and needs no sorting."""

    sums: Sums
    transpose: Sums

    @classmethod
    def of(cls, rows: Array, weights: Array, size: int) -> Self:
        """Each line of the (n, k) `rows` of an input that has `size`, under its `weights`."""
        width, rows, weights = rows.shape[1], rows.ravel(), weights.ravel().astype(np.float32)
        order, uses = rows.argsort(kind="stable"), np.bincount(rows, minlength=size)
        transpose = Sums(order // width, uses.cumsum() - uses, weights[order])
        return cls(Sums(rows, np.arange(0, len(rows), width), weights), transpose)

    @classmethod
    def copying(cls, rows: Array, size: int) -> Self:
        """It gives the `rows` as they are."""
        return cls.of(rows.reshape(-1, 1), np.ones(rows.size), size)

    def __call__(self, x: Tensor) -> Tensor:
        result: Tensor = _LookUp.apply(x, self)
        return result


def convolve(x: Tensor, weight: Tensor, taps: Lookup) -> Tensor:
    """A convolution of width 3, whose `weight` is (3 × out, in), tap by tap.

    One matrix product gives every row's three taps, and each row then adds up its own.
    """
    return taps(dot(x, weight).view(3 * len(x), -1))


def maximum(x: Tensor, size: int) -> Tensor:
    """(n, channels): the maximum over each run of `size` rows of the (n × size, channels) `x`."""
    image = x.view(1, -1, size, x.shape[1]).permute(0, 3, 1, 2)
    return F.max_pool2d(image, (1, size)).permute(0, 2, 3, 1).reshape(-1, x.shape[1])


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, lookup: Lookup) -> Tensor:
        ctx.transpose = lookup.transpose
        return lookup.sums.of(x.detach())

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return ctx.transpose.of(grads[0]), None
