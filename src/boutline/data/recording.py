"""A recording: features in time, with labels on any number of tracks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from boutline.core.arrays import Array
from boutline.data.labels import MAIN_TRACK, Labels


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
    """(rows,): whether every animal has a tracked point. It is None for all but pose files."""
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

    def with_labels(self, labels: Labels | None) -> "Recording":
        """A copy that has these labels as its only track, or no labels."""
        return replace(self, tracks={} if labels is None else {MAIN_TRACK: labels})

    @property
    def frames(self) -> int:
        """Frames in the source file: the length of its annotations and predictions."""
        return self.source_frames or len(self)

    @property
    def source_fps(self) -> float | None:
        return self.fps and self.fps * self.frames / len(self)
