"""A convolution of width 3 with half the multiplications: Winograd's F(4, 3).

Each tile of four rows takes six products where it would take twelve. That repays the extra
look-ups only where products are slow, and only fp32 has the digits for it.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from boutline.nn.lookups import Lookup
from boutline.nn.packing import Packing, round_size

LEAST_ROWS, LEAST_CHANNELS = 512, 192
TILE = 4

POINTS = np.array([0, 1, -1, 2, -2.0])
"""Rows and taps are multiplied as polynomials, by their values at these points and at infinity."""


def _values(terms: int) -> np.ndarray:
    """(6, terms): from a polynomial's coefficients to its values."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


OF_ROWS, OF_TAPS, OF_PRODUCTS = np.linalg.inv(_values(6)).T, _values(3), _values(TILE).T


class Tiles(NamedTuple):
    before: Lookup
    """Gives (6 × tiles, in), from each tile's rows and the one to either side."""
    after: Lookup
    """Gives each row, from its tile's six products."""

    @staticmethod
    def suit(packing: Packing, channels: int) -> bool:
        return packing.slow and packing.rows >= LEAST_ROWS and channels >= LEAST_CHANNELS

    @classmethod
    def of(cls, packing: Packing) -> Self:
        """No tile crosses from one sequence into the next. Spare tiles make their number round."""
        begins = packing.time % TILE == 0
        firsts = np.resize(np.flatnonzero(begins), round_size(int(begins.sum())))
        rows, inside = (each[firsts] for each in packing.around(np.arange(-1, TILE + 1)))
        weights = (OF_ROWS[:, None] * inside).reshape(-1, 6)
        products = (begins.cumsum() - 1)[:, None] + len(firsts) * np.arange(6)
        return cls(
            Lookup.of(np.tile(rows, (6, 1)), weights, packing.rows),
            Lookup.of(products, OF_PRODUCTS[packing.time % TILE], 6 * len(firsts)),
        )

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        """As `lookups.convolve`."""
        taps = (weight.new_tensor(OF_TAPS) @ weight.view(3, -1)).view(6, -1, x.shape[1])
        tiles = self.before(x).view(6, -1, x.shape[1])
        return self.after(torch.bmm(taps, tiles.mT).mT.flatten(0, 1))
