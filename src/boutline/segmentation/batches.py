"""Cutting recordings into pieces, and pooling and packing those into batches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels, is_annotated, pool_labels
from boutline.data.subsets import activity_of
from boutline.nn.packing import Packing
from boutline.segmentation.corpus import Corpus, window_maxima


class Piece(NamedTuple):
    name: str
    start: int
    end: int


class Marks(NamedTuple):
    """What the losses know of each row. All are (rows,), on the device."""

    label: Tensor
    piece: Tensor
    activity: Tensor
    time: Tensor
    """Its place in its piece."""
    length: Tensor
    """The length of its piece."""


@dataclass(frozen=True)
class Batch:
    features: Tensor
    """(rows, dim) pooled steps. The spare rows repeat the first ones."""
    packing: Packing
    labels: Labels
    """(rows,) on the host. A spare row is not annotated."""
    activities: Array
    """(pieces,) equal numbers for pieces of one activity."""

    def __post_init__(self) -> None:
        packing, owner = self.packing, self.packing.owner
        rows = self.labels, owner, self.activities[owner], packing.time, packing.lengths[owner]
        packing.enclose("marks", np.stack(rows))
        packing.enclose("pieces", [np.append(packing.starts, packing.steps), self.activities])

    @property
    def marks(self) -> Tensor:
        """(5, rows): the `Marks`."""
        marks: Tensor = self.packing.tables("marks")
        return marks

    @property
    def pieces(self) -> list[Tensor]:
        """On the device: the row where each piece starts and the spare rows do, and activities."""
        return list(self.packing.tables("pieces"))

    @property
    def targets(self) -> Tensor:
        """(rows,) the labels, on the device."""
        return Marks(*self.marks).label


@dataclass
class Loader:
    """Batches of the whole corpus without labels, or else of what `labels` covers."""

    corpus: Corpus
    labels: Mapping[str, Labels] | None
    longest: int
    """The most steps in a piece."""
    size: int
    """The pieces in a batch."""
    dtype: torch.dtype
    augment: bool = True
    """Whether the window is drawn anew for half of the pieces."""

    def __post_init__(self) -> None:
        self.pieces = []
        for name in sorted(self.corpus.features if self.labels is None else self.labels):
            frames = len(self.corpus.features[name])
            count = math.ceil(frames / (self.longest * self.corpus.window))
            for i in range(count):
                start, end = frames * i // count, frames * (i + 1) // count
                if self.labels is None or is_annotated(self.labels[name][start:end]):
                    self.pieces.append(Piece(name, start, end))

    def __len__(self) -> int:
        return math.ceil(len(self.pieces) / self.size)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        order = rng.permutation(len(self.pieces))
        for first in range(0, len(order), self.size):
            pieces = [self.pieces[i] for i in order[first : first + self.size]]
            yield self.pack(pieces, [self._draw_window(piece, rng) for piece in pieces])

    def pack(self, pieces: Sequence[Piece], windows: Sequence[int]) -> Batch:
        steps = [-(-(p.end - p.start) // w) for p, w in zip(pieces, windows, strict=True)]
        packing = Packing.rounded(steps, self.corpus.device)
        pooled, labels = list[Tensor](), np.full(packing.rows, UNANNOTATED)
        for (name, start, end), window, at in zip(pieces, windows, packing.starts, strict=True):
            pooled += window_maxima(self.corpus.features[name][start:end], window)
            if self.labels is not None:
                known = pool_labels(self.labels[name][start:end], window)
                labels[at : at + len(known)] = known
        features = packing.filled(pooled).to(self.corpus.device, self.dtype, non_blocking=True)
        activities = np.unique([activity_of(p.name) for p in pieces], return_inverse=True)[1]
        return Batch(features, packing, labels, activities)

    def _draw_window(self, piece: Piece, rng: np.random.Generator) -> int:
        """Half the time, log-uniform from half to twice the window, as far as the piece allows."""
        if rng.random() < 0.5 or not self.augment:
            return self.corpus.window
        least = max(self.corpus.window / 2, math.ceil((piece.end - piece.start) / self.longest))
        return round(math.exp(rng.uniform(math.log(least), math.log(2 * self.corpus.window))))
