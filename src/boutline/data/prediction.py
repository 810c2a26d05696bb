"""A model's answer for one recording."""

from dataclasses import dataclass

from boutline.core.arrays import Array
from boutline.data.labels import Labels


@dataclass(frozen=True, eq=False)
class Prediction:
    name: str
    classes: tuple[str, ...]
    labels: Labels
    """(frames,) indices into `classes`, one per frame of the source file."""
    probabilities: Array
    """(frames, classes)."""
    fps: float | None
    """Source frames per second, where known."""
