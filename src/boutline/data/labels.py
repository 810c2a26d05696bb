"""Labels on a track, and the bouts that they form.

Labels are partial by nature. A whole recording, some clips and single moments all take the same
form: a class index for each frame that somebody looked at, and `UNANNOTATED` for the others.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer[Any]]

UNANNOTATED = -1
"""The label of a frame that nobody annotated."""
MAIN_TRACK = "behaviour"
"""The name of the track in a dataset that has only one."""


@dataclass(frozen=True)
class Track:
    """Classes that exclude each other. Behaviours that may overlap lie on different tracks."""

    classes: tuple[str, ...]
    ignore: tuple[str, ...] = ()
    """The classes that are left out of Edit and F1, unless the user says otherwise."""

    @property
    def ignored_indices(self) -> list[int]:
        return [index for index, name in enumerate(self.classes) if name in self.ignore]


class Bouts(NamedTuple):
    """Unbroken stretches of one label. Each array is (bouts,), and a bout covers [start, end)."""

    labels: Labels
    starts: Labels
    ends: Labels
    start_seen: NDArray[np.bool_]
    """Whether the frame before is annotated. If it is not, the bout may have begun earlier."""
    end_seen: NDArray[np.bool_]
    """Whether the frame after is annotated. If it is not, the bout may have gone on."""

    @property
    def lengths(self) -> Labels:
        return self.ends - self.starts


def find_bouts(labels: Labels, ignore: Collection[int] = ()) -> Bouts:
    """The bouts of `labels`. Leaving out an ignored class does not join its neighbours."""
    starts = np.flatnonzero(np.r_[len(labels) > 0, labels[1:] != labels[:-1]])
    ends = np.r_[starts, len(labels)][1:]
    classes = labels[starts]
    annotated = np.zeros(len(classes) + 2, bool)  # with the time before and after the recording
    annotated[1:-1] = classes != UNANNOTATED
    keep = annotated[1:-1] & ~np.isin(classes, list(ignore))
    return Bouts(classes[keep], starts[keep], ends[keep], annotated[:-2][keep], annotated[2:][keep])


def joined_bouts(recordings: Sequence[Bouts]) -> tuple[Labels, Labels]:
    """The labels and the lengths of all bouts of several recordings."""
    labels = np.concatenate([bouts.labels for bouts in recordings])
    return labels, np.concatenate([bouts.lengths for bouts in recordings])


def is_annotated(labels: Labels) -> bool:
    """Whether any frame has a class."""
    return bool((labels != UNANNOTATED).any())


def pool_labels(labels: Labels, window: int) -> Labels:
    """(steps,): the commonest label of each `window` rows."""
    steps, kinds = -(-len(labels) // window), int(labels.max()) + 2
    cells = np.arange(len(labels)) // window * kinds + labels + 1
    return np.bincount(cells, minlength=steps * kinds).reshape(steps, kinds).argmax(1) - 1
