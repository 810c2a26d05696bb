"""The true boundaries of a recording, in seconds."""

from collections.abc import Sequence
from typing import NamedTuple


class Truth(NamedTuple):
    """What the raters of one recording marked."""

    duration: float
    raters: Sequence[Sequence[float]]
    agreement: float = 1.0
    """The raters' mean F1 against each other. Where it is low, nothing is scored."""
    unannotated: Sequence[tuple[float, float]] = ()
    """Stretches that nobody looked at. A detection in one is neither right nor wrong."""
