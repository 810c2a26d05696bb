"""What the methods ask of a temporal network."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor, nn

from boutline.nn.losses import cross_entropy
from boutline.nn.packing import Packing


class Backbone[Encoded](nn.Module, ABC):
    """A temporal model T with its classifier C, built as `Backbone(inputs, width, classes)`.

    Tensors are packed: the steps of several sequences lie end to end, as (rows, channels).
    """

    classifier: nn.Module
    """C. It is left out of pre-trained weights, and has a learning rate of its own in SMC-NCA."""
    representation_width: int
    """The number of columns that `represent` gives."""
    margin = 2048
    """A long recording is predicted in stretches, each with this many steps on either side."""

    @abstractmethod
    def tables(self, packing: Packing) -> Any:
        """What a pass needs to know of where the sequences lie: arrays, in any lists or tuples.

        They are worked out on the host, and reach `encode` as tensors.
        """

    @abstractmethod
    def encode(self, features: Tensor, tables: Any, dropout: float = 0) -> Encoded:
        """Run T on (rows, inputs) `features`. Spare rows are treated like any others.

        The result can be anything that `represent` and `classify` understand. `dropout` is the
        share of hidden channels to hide, which only UniMatch asks for.
        """

    @abstractmethod
    def represent(self, encoded: Encoded, rows: Tensor | None = None) -> Tensor:
        """(n, representation_width): X at `rows`, or at all rows. Each row has length 1."""

    @abstractmethod
    def classify(self, encoded: Encoded) -> Tensor:
        """(rows, classes) log-probabilities."""

    def loss(self, encoded: Encoded, labels: Tensor) -> Tensor:
        """The supervised loss for (rows,) `labels`, in which −1 means not annotated."""
        return cross_entropy(self.classify(encoded), labels)

    def forward(self, features: Tensor, tables: Any, dropout: float = 0) -> Tensor:
        """(rows, classes) log-probabilities, straight from the features."""
        return self.classify(self.encode(features, tables, dropout))
