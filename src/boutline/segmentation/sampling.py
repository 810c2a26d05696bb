"""Drawing the steps that the contrastive losses compare. All results are packed rows."""

import numpy as np

from boutline.data.recording import UNANNOTATED, Array, Labels
from boutline.segmentation.packing import Packing
from boutline.segmentation.settings import Nca


def sample_steps(packing: Packing, grid: int, partner: float, rng: np.random.Generator) -> Array:
    """From each piece, a step in each of `grid` − 1 equal bins, and one shortly before each."""
    lengths = packing.lengths[:, None]
    places = (np.arange(grid - 1) + rng.random((len(lengths), grid - 1))) / (grid - 1)
    steps = (places * lengths).astype(int)
    back = rng.integers(1, np.ceil(partner * lengths).clip(1) + 1, steps.shape)
    return packing.find(np.arange(len(lengths)), np.hstack([steps, steps - back])).ravel()


def sample_neighbourhoods(
    packing: Packing, labels: Labels, settings: Nca, rng: np.random.Generator
) -> Array:
    """Eq. 15: (anchors, 1 + 2M, W). The anchor's window, M with its label, and M with another.

    A piece gives none if its whole windows are centred on fewer than two labels.
    """
    offsets = np.arange(settings.length) - settings.length // 2
    centres = []
    for start, length in zip(packing.starts, packing.lengths, strict=True):
        rows = np.arange(start - offsets[0], start + length - offsets[-1])
        rows = rows[labels[rows] != UNANNOTATED]
        if len(rows) and labels[rows].min() != labels[rows].max():
            for anchor in rng.choice(rows, settings.anchors):
                same = labels[rows] == labels[anchor]
                alike, unlike = (rng.choice(rows[mask], settings.pairs) for mask in (same, ~same))
                centres.append([anchor, *alike, *unlike])
    return np.array(centres, dtype=int).reshape(-1, 1 + 2 * settings.pairs, 1) + offsets
