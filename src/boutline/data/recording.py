"""A recording: features in time, with labels on any number of tracks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import MAIN_TRACK, UNANNOTATED, Labels, find_bouts

LONG_LOSS = 10.0
"""A loss of this many seconds is untracked. Shorter ones are bridged, as fights cause them."""
STRAY = 0.05
"""The share of a long loss in which the tracker may yet report a stray point."""


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    features: Array
    """(rows, dim), finite. It may be a memory map."""
    fps: float | None = None
    """Rows of `features` per second, where known."""
    source_frames: int | None = None
    """Frames in the source file, if `features` cover its duration at another rate."""
    tracked: Array | None = None
    """(rows,): whether each animal that the features need has a point. Only pose has this."""
    tracks: Mapping[str, Labels] = field(default_factory=dict)
    """(rows,) labels, for each track on which the recording is annotated."""
    never_tracked: tuple[str, ...] = ()
    """The body parts that a pose file has in no frame."""

    def __len__(self) -> int:
        return len(self.features)

    @property
    def labels(self) -> Labels | None:
        """The labels of a recording that has one track, or None if it is not annotated."""
        if len(self.tracks) > 1:
            raise ValueError(f"'{self.name}' has several tracks. Choose one of its `tracks`.")
        return next(iter(self.tracks.values()), None)

    def with_labels(self, labels: Labels | None) -> Recording:
        """A copy that has these labels as its only track, or no labels."""
        return replace(self, tracks={} if labels is None else {MAIN_TRACK: labels})

    @cached_property
    def untracked(self) -> Array:
        """(rows,): whether a row lies in a long loss of an animal, and so shows no behaviour."""
        lost = np.zeros(len(self), bool)
        if self.tracked is None:
            return lost
        span = min(len(self), max(1, round(LONG_LOSS * (self.fps or 1))))
        so_far = np.r_[0, np.cumsum(self.tracked)]
        begins_a_loss = so_far[span:] - so_far[:-span] <= STRAY * span
        stretches = find_bouts(np.where(begins_a_loss, 0, UNANNOTATED))
        for start, end in zip(stretches.starts, stretches.ends + span - 1, strict=True):
            missing = start + np.flatnonzero(~self.tracked[start:end])
            lost[missing[0] : missing[-1] + 1] = True
        return lost

    @property
    def frames(self) -> int:
        """Frames in the source file: the length of its annotations and predictions."""
        return self.source_frames or len(self)

    @property
    def source_fps(self) -> float | None:
        return self.fps and self.fps * self.frames / len(self)
