"""Sequences of any lengths, laid end to end in one (rows, channels) matrix.

Pooling, upsampling and the taps of a convolution become look-ups that never cross from one
sequence into the next. Their tables are worked out on the host and sent together, so an update
never waits for the device.

The rows can be filled up to a round number, so that updates have only a few shapes. The spare rows
repeat the first ones as a sequence of their own, so no padding reaches batch norm.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import Array
from boutline.nn.devices import without_autocast
from boutline.nn.lookups import Lookup


def round_size(rows: int) -> int:
    """At least `rows`, and at most an eighth more. There are eight such sizes to a doubling."""
    unit = max(16, 1 << max(0, rows.bit_length() - 4))
    return -(-rows // unit) * unit


class Packing:
    def __init__(
        self, lengths: Sequence[int] | Array, rows: int | None = None, slow: bool = False
    ) -> None:
        self.slow = slow
        """Whether matrix products are slow, so that tables which save some of them pay."""
        self.lengths = np.asarray(lengths)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.steps = int(self.lengths.sum())
        self.rows = rows or self.steps
        """The sequences' steps, and any spare rows after them."""
        self.original = np.arange(self.rows) % self.steps
        """(rows,) each row itself, or for a spare row the one that it repeats."""
        self.owner = np.repeat(np.arange(len(self.lengths)), self.lengths)[self.original]
        """(rows,) which sequence each row belongs to."""
        self.time = self.original - self.starts[self.owner]
        """(rows,) each row's place in its sequence."""
        self._is_fixed = bool(rows)

    @classmethod
    def rounded(cls, lengths: Sequence[int] | Array, slow: bool = False) -> Packing:
        return cls(lengths, round_size(int(np.sum(lengths))), slow)

    def filled(self, sequences: Sequence[Tensor]) -> Tensor:
        """(rows, channels): the `sequences` end to end, and again until the rows are full."""
        parts, left = [], self.rows
        for sequence in cycle(sequences):
            parts.append(sequence[:left])
            if (left := left - len(sequence)) <= 0:
                break
        with without_autocast(parts[0].device):  # which refuses half precision
            return torch.cat(parts)

    def coarser(self, size: int) -> Packing:
        """With a row for each `size` steps, and for those left at the end of each sequence."""
        rows = self.rows // size + len(self.lengths) if self._is_fixed else None
        return Packing(-(-self.lengths // size), rows, self.slow)

    def find(self, owner: Array, time: Array) -> Array:
        """The rows at (n, k) `time` of the (n,) sequences `owner`, held within each sequence."""
        last = self.lengths[owner, None] - 1
        return self.starts[owner, None] + np.minimum(np.maximum(time, 0), last)

    def around(self, offsets: Array) -> tuple[Array, Array]:
        """(rows, k): the rows at (k,) `offsets` from each, and whether they lie in its sequence."""
        time, rows = self.time[:, None] + offsets, np.arange(self.rows)[:, None] + offsets
        inside = (time >= 0) & (time < self.lengths[self.owner, None]) & (rows < self.rows)
        return rows.clip(0, self.rows - 1), inside

    def taps(self) -> Lookup:
        """What `lookups.convolve` needs for a zero-padded convolution of width 3."""
        rows, inside = self.around(np.arange(-1, 2))
        return Lookup.of(3 * rows + np.arange(3), inside, 3 * self.rows)

    def windows(self, coarse: Packing, offsets: Array, size: int) -> Array:
        """(coarse.rows, k): the rows at `offsets` within each window of `size` steps."""
        return self.find(coarse.owner, coarse.time[:, None] * size + offsets)

    def between(self, fine: Packing, factor: int) -> tuple[Array, Array]:
        """(fine.rows, 2) rows and weights that interpolate on a grid `factor` times finer."""
        place = (fine.time + 0.5) / factor - 0.5
        left = np.floor(place)
        rows = self.find(fine.owner, left.astype(int)[:, None] + np.arange(2))
        return rows, np.stack([1 + left - place, place - left], 1).astype(np.float32)
