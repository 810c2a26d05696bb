"""Cutting recordings into pieces, and pooling and packing those into batches."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from boutline.data.labels import UNANNOTATED, Labels, is_annotated, pool_labels
from boutline.data.subsets import activity_of
from boutline.nn.matmul import products_are_slow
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


class Batch(NamedTuple):
    """All that an update reads. It is made with arrays, which reach the loss as tensors."""

    features: Tensor
    """(rows, dim) pooled steps. The spare rows repeat the first ones."""
    packing: Any
    """Where the pieces lie, in the backbone's `tables`."""
    marks: Any
    """(5, rows): the `Marks`."""
    starts: Any
    """(pieces + 1,) the row where each piece starts, and where the spare rows do."""
    activities: Any
    """(pieces,) equal numbers for pieces of one activity."""
    drawn: dict[str, Any]
    """What each of the stage's `Draws` gave."""

    @property
    def targets(self) -> Tensor:
        """(rows,) the labels. A spare row is not annotated."""
        return Marks(*self.marks).label


Draws = Mapping[str, Callable[[Packing, Labels, np.random.Generator], Any]]
"""By name, functions that make further arrays for a loss from a batch's packing and labels."""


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
    tables: Callable[[Packing], Any]
    """The backbone's."""
    augment: bool = True
    """Whether the window is drawn anew for half of the pieces."""
    draws: Draws = field(default_factory=dict)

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
            yield self.pack(pieces, [self._draw_window(piece, rng) for piece in pieces], rng)

    def pack(
        self, pieces: Sequence[Piece], windows: Sequence[int], rng: np.random.Generator
    ) -> Batch:
        steps = [-(-(p.end - p.start) // w) for p, w in zip(pieces, windows, strict=True)]
        packing = Packing.rounded(steps, products_are_slow(self.corpus.device, self.dtype))
        pooled, labels = list[Tensor](), np.full(packing.rows, UNANNOTATED)
        for (name, start, end), window, at in zip(pieces, windows, packing.starts, strict=True):
            pooled += window_maxima(self.corpus.features[name][start:end], window)
            if self.labels is not None:
                known = pool_labels(self.labels[name][start:end], window)
                labels[at : at + len(known)] = known
        features = packing.filled(pooled).to(self.corpus.device, self.dtype, non_blocking=True)
        activities = np.unique([activity_of(p.name) for p in pieces], return_inverse=True)[1]
        owner, starts = packing.owner, np.append(packing.starts, packing.steps)
        marks = np.stack([labels, owner, activities[owner], packing.time, packing.lengths[owner]])
        drawn = {name: draw(packing, labels, rng) for name, draw in self.draws.items()}
        return Batch(features, self.tables(packing), marks, starts, activities, drawn)

    def _draw_window(self, piece: Piece, rng: np.random.Generator) -> int:
        """Half the time, log-uniform from half to twice the window, as far as the piece allows."""
        if rng.random() < 0.5 or not self.augment:
            return self.corpus.window
        least = max(self.corpus.window / 2, math.ceil((piece.end - piece.start) / self.longest))
        return round(math.exp(rng.uniform(math.log(least), math.log(2 * self.corpus.window))))
