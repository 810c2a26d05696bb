"""What every kind of dataset offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from boutline.core.arguments import check_optional
from boutline.core.errors import InputError, did_you_mean
from boutline.data.labels import Labels, Track, resample_labels
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording

if TYPE_CHECKING:
    from boutline.data.study.journal import Journal

KNOWN_COLUMNS = ("group", "animal", "annotation", "start", "end", "fps", "recording", "subject")
"""The metadata that has a meaning of its own. Groups can be formed by any further column too."""


def view_name(recording: str, subject: str) -> str:
    """A subject's view of a recording counts as a recording of its own, such as `m1@resident`."""
    return f"{recording}@{subject}" if subject else recording


@dataclass(frozen=True)
class Split:
    train: tuple[str, ...]
    test: tuple[str, ...]


@dataclass(kw_only=True, eq=False)
class Dataset(ABC):
    """Named recordings, read one at a time and only when asked for."""

    root: Path
    names: tuple[str, ...]
    annotated: tuple[str, ...]
    """The recordings that have an annotation."""
    tracks: Mapping[str, Track]
    """There is at least one. Wherever no track is named, the first is meant."""
    splits: Mapping[int, Split] = field(default_factory=dict)
    metadata: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By recording: `group`, `animal` and other columns. A view has `recording` and `subject`."""

    @property
    @abstractmethod
    def recipe(self) -> Recipe:
        """The recipe that `read` follows: the one given on opening, or the dataset's own."""

    @abstractmethod
    def _read_features(self, name: str) -> Recording:
        """One recording, checked, without labels."""

    @abstractmethod
    def _read_labels(self, name: str, track: str) -> Labels | None:
        """What `labels` returns, for a track that exists."""

    @abstractmethod
    def files(self) -> list[Path]:
        """Every file that the dataset's content depends on."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.tracks[self.track_named(None)].classes

    @property
    def ignore(self) -> tuple[str, ...]:
        return self.tracks[self.track_named(None)].ignore

    @property
    def has_arena(self) -> bool:
        """Whether it is of pose files, and states objects, zones or a scale."""
        return False

    @property
    def has_groups(self) -> bool:
        """Whether the recordings differ in a column of the metadata that a report can compare."""
        cells = {
            (column, value)
            for row in self.metadata.values()
            for column, value in row.items()
            if column == "group" or column not in KNOWN_COLUMNS
        }
        return len(cells) > len({column for column, _ in cells})

    def track_named(self, track: str | None) -> str:
        """`track` if the dataset has it, or for None the name of the first."""
        if track is not None and track not in self.tracks:
            cause = f"there is no track '{track}'. {did_you_mean(track, self.tracks)}"
            raise InputError(cause, self.root)
        return track or next(iter(self.tracks))

    def only(self, track: str | None) -> Dataset:
        """The dataset with a single one of its tracks."""
        track = self.track_named(track)
        return replace(self, tracks={track: self.tracks[track]}) if len(self.tracks) > 1 else self

    def file(self, name: str) -> Path | None:
        """The file that a recording's features come from, if it has one."""
        return None

    def recording_of(self, name: str) -> str:
        """`name`, unless it is a subject's view of a recording."""
        return self.metadata.get(name, {}).get("recording", name)

    def read(self, name: str, *, labels: bool = True) -> Recording:
        """One recording, checked. With `labels=False`, its annotation is not even opened."""
        self._check_name(name)
        recording, tracks = self._read_features(name), {}
        for track in self.tracks if labels else ():
            if (known := self.labels(name, track)) is not None:
                tracks[track] = resample_labels(known, len(recording))
        return replace(recording, tracks=tracks)

    def labels(self, name: str, track: str | None = None) -> Labels | None:
        """One label per source frame, or None if the recording has no annotation on the track."""
        self._check_name(name)
        return self._read_labels(name, self.track_named(track))

    def _check_name(self, name: str) -> None:
        if not (isinstance(name, str) and name in self._names):
            cause = f"there is no recording '{name}'. {did_you_mean(str(name), self.names)}"
            raise InputError(cause, self.root)

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.names)

    def fps(self, name: str) -> float | None:
        """Source frames per second, where known."""
        return None

    def watched(self, name: str) -> Sequence[tuple[float, float]]:
        """The start and end, in seconds, of each stretch that is listed as annotated."""
        return ()

    @property
    def journal(self) -> Journal | None:
        """What was done in `boutline review`. Only a study with a dataset.yaml has one."""
        return None

    def label_named(self, typed: str, known: Sequence[str]) -> str:
        """What a person means by the label that they `typed`. It is empty for "not annotated"."""
        from boutline.data.study.labelling import spelled_as

        return spelled_as(typed, known)

    def fine_enough_for(self, labels: Collection[Labels]) -> Dataset:
        """The dataset itself, or one with more rows of features if (frames,) `labels` need it."""
        return self

    def split(self, number: int | None) -> Split:
        """A numbered split. With no number, both lists hold every recording."""
        check_optional(int, split=number)
        if number is None:
            return Split(self.names, self.names)
        if number not in self.splits:
            known = ", ".join(map(str, sorted(self.splits))) or "none"
            raise InputError(f"there is no split {number}. Splits found: {known}.", self.root)
        return self.splits[number]
