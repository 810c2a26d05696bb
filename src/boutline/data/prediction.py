"""A model's answer for one recording."""

from dataclasses import dataclass

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNTRACKED, Labels


@dataclass(frozen=True, eq=False)
class Prediction:
    name: str
    classes: tuple[str, ...]
    """The model's classes, and after them `untracked` if any frame is."""
    labels: Labels
    """(frames,) indices into `classes`, one per frame of the source file."""
    probabilities: Array
    """(frames, classes)."""
    fps: float | None
    """Source frames per second, where known."""

    def with_untracked(self, lost: Array) -> Prediction:
        """A copy in which the (frames,) `lost` frames have no behaviour."""
        if not lost.any():
            return self
        classes = tuple(dict.fromkeys([*self.classes, UNTRACKED]))
        label, added = classes.index(UNTRACKED), len(classes) - len(self.classes)
        probabilities = np.pad(self.probabilities, ((0, 0), (0, added)))
        probabilities[lost] = np.arange(len(classes)) == label
        labels = np.where(lost, label, self.labels)
        return Prediction(self.name, classes, labels, probabilities, self.fps)
