"""Sequences of any lengths, laid end to end in one (rows, channels) matrix.

Pooling, upsampling and the taps of a convolution become look-ups that never cross from one
sequence into the next. Their indices are worked out on the host, so an update never waits for
the device, and no padding reaches batch norm.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from boutline.core.arrays import Array
from boutline.nn.matmul import dot


def bucket(rows: int) -> int:
    """A round size above `rows`. Each new shape of a matrix product costs a compiled kernel."""
    unit = max(16, 1 << max(0, rows.bit_length() - 5))
    return (rows // unit + 1) * unit


class Packing:
    def __init__(self, lengths: Sequence[int] | Array, device: torch.device) -> None:
        self.device = device
        self.lengths = np.asarray(lengths)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.rows = int(self.lengths.sum())
        self.owner = np.repeat(np.arange(len(self.lengths)), self.lengths)
        """(rows,) which sequence each row belongs to."""
        self.time = np.arange(self.rows) - self.starts[self.owner]
        """(rows,) each row's place in its sequence."""

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device, non_blocking=True)

    def find(self, owner: Array, time: Array) -> Array:
        """The rows at (n, k) `time` of the (n,) sequences `owner`, held within each sequence."""
        last = self.lengths[owner, None] - 1
        return self.starts[owner, None] + np.minimum(np.maximum(time, 0), last)

    def pool(self, x: Tensor, size: int) -> tuple[Tensor, "Packing"]:
        """Max-pool each sequence, keeping its last, partial window."""
        coarse = Packing(-(-self.lengths // size), self.device)
        windows = self.find(coarse.owner, coarse.time[:, None] * size + np.arange(size))
        return maximum(x, self.tensor(windows)), coarse

    def between(self, owner: Array, time: Array, factor: int) -> tuple[Array, Array]:
        """(n, 2) rows and weights that interpolate at `time`, on a grid `factor` times finer."""
        place = (time + 0.5) / factor - 0.5
        left = np.floor(place)
        rows = self.find(owner, left.astype(int)[:, None] + np.arange(2))
        return rows, np.stack([1 + left - place, place - left], 1).astype(np.float32)

    def upsample(self, x: Tensor, factor: int, fine: "Packing") -> Tensor:
        """Linear upsampling of each sequence, cut to its length in `fine`."""
        rows, weights = self.between(fine.owner, fine.time, factor)
        return blend(x, self.tensor(rows), self.tensor(weights))

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        """A zero-padded convolution of width 3. `weight` is (3 × out, in), tap by tap."""
        if torch.is_autocast_enabled(device := "cuda" if x.is_cuda else "cpu"):
            x = x.to(torch.get_autocast_dtype(device))
        result: Tensor = _Convolve.apply(x, weight, self)
        return result

    @cached_property
    def taps(self) -> tuple[Tensor, Tensor, Tensor]:
        """Which taps each row sums, which row each tap feeds, and the taps that feed none."""
        first, last = self.starts, self.starts + self.lengths - 1
        sources = 3 * np.arange(self.rows)[:, None] + np.array([-3, 1, 5])
        sources[first, 0] = sources[last, 2] = 3 * self.rows  # a spare row, which is zero
        targets = np.arange(bucket(self.rows))[:, None] + np.array([1, 0, -1])
        unused = np.concatenate([3 * last, 3 * first + 2])
        targets = targets.clip(0, self.rows - 1).ravel()
        return self.tensor(sources), self.tensor(targets), self.tensor(unused)


def maximum(x: Tensor, rows: Tensor) -> Tensor:
    """(n, channels): the maximum over each line of the (n, k) `rows` of `x`."""
    image = x.index_select(0, rows.flatten()).view(1, *rows.shape, -1).permute(0, 3, 1, 2)
    return F.max_pool2d(image, (1, rows.shape[1])).permute(0, 2, 3, 1).reshape(len(rows), -1)


def blend(x: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """(n, channels): the weighted sum over each line of the (n, k) `rows` of `x`."""
    return F.embedding_bag(rows, x, per_sample_weights=weights.to(x.dtype), mode="sum")


class _Convolve(torch.autograd.Function):
    """One matrix product gives every row's three taps, and each row then adds up its own.

    A tap feeds one row at most, so its gradient is a look-up.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, packing: Packing) -> Tensor:
        ctx.rows, ctx.packing = len(x), packing
        spare = bucket(packing.rows) - len(x)
        x, weight = F.pad(x, (0, 0, 0, spare)) if spare else x, weight.to(x.dtype)
        ctx.save_for_backward(x, weight)
        taps = dot(x, weight).view(3 * len(x), -1)
        return F.embedding_bag(packing.taps[0], taps, mode="sum")

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (x, weight), (_, targets, unused) = ctx.saved_tensors, ctx.packing.taps
        taps = grads[0].index_select(0, targets).index_fill_(0, unused, 0).view(len(x), -1)
        for_x = dot(taps, weight.T)[: ctx.rows] if ctx.needs_input_grad[0] else None
        return for_x, dot(taps.T, x.T), None
