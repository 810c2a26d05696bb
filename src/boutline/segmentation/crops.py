"""Training a dilated network on disturbed stretches of the recordings."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from boutline.data.recording import UNANNOTATED, Labels
from boutline.segmentation.dilated import Dilated, drop_channels
from boutline.segmentation.losses import cross_entropy
from boutline.segmentation.packing import Packing
from boutline.segmentation.run import cycle
from boutline.segmentation.settings import Boutline
from boutline.training import Group, Stage

ROWS = 1024
"""Steps in a batch."""
EPOCH = 10
"""Batches in an epoch."""
TRUE_SHARE = 0.15
"""At least this share of the crops lies around a true label, however many are guessed."""


class Crops(NamedTuple):
    steps: Tensor
    """(rows, dim)."""
    packing: Packing
    labels: Tensor


def crop_stage(
    name: str,
    network: Dilated,
    steps: Mapping[str, Tensor],
    known: Mapping[str, Labels],
    guessed: Mapping[str, Labels],
    settings: Boutline,
    epochs: int,
) -> Stage[Crops]:
    """Cross-entropy with the `known` labels of the `steps`, and elsewhere with the `guessed`."""
    device, names = network.first.weight.device, sorted({*known, *guessed})
    table = torch.cat([steps[name] for name in names]).to(device)
    lengths = np.array([len(steps[name]) for name in names])
    ends = np.cumsum(lengths)
    truth, guesses = (
        np.concatenate([own.get(name, np.full(len(steps[name]), UNANNOTATED)) for name in names])
        for own in (known, guessed)
    )
    labels = np.where(truth == UNANNOTATED, guesses, truth)
    true, usable = (np.flatnonzero(own != UNANNOTATED) for own in (truth, labels))
    longest = max(128, 3 * 2 ** len(network.layers) // 2)

    def crop(rng: np.random.Generator) -> Labels:
        """Rows of `table` around a label, played a little faster or slower."""
        centres = true if rng.random() < TRUE_SHARE else usable
        centre = centres[rng.integers(len(centres))]
        owner = np.searchsorted(ends, centre, "right")
        speed = np.exp(rng.uniform(-settings.warp, settings.warp))
        span = min(longest * speed, lengths[owner])
        start = np.clip(
            centre - rng.random() * span, ends[owner] - lengths[owner], ends[owner] - span
        )
        return (start + speed * np.arange(max(1, int(span / speed)))).astype(int)

    def batches(rng: np.random.Generator) -> Iterator[Crops]:
        for _ in range(EPOCH):
            crops: list[Labels] = []
            while room := ROWS - sum(map(len, crops)):
                crops.append(crop(rng)[:room])
            packing, rows = Packing([len(own) for own in crops], device), np.concatenate(crops)
            yield Crops(table[packing.tensor(rows)], packing, packing.tensor(labels[rows]))

    def loss(batch: Crops, _: np.random.Generator) -> Tensor:
        x, packing = (
            drop_channels(batch.steps.float(), batch.packing, settings.dropout),
            batch.packing,
        )
        offsets = torch.randn_like(x[: len(packing.lengths)])[packing.tensor(packing.owner)]
        x = x + settings.noise * (offsets + torch.randn_like(x))
        return cross_entropy(network(x, packing, settings.dropout), batch.labels)

    return Stage(
        name, epochs, batches, loss, [Group(list(network.parameters()), settings.rate, cycle)], 3e-4
    )
