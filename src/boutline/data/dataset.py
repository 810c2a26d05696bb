"""What every kind of dataset offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from boutline.data.recipe import Recipe
from boutline.data.recording import Labels, Recording
from boutline.errors import InputError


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
    classes: tuple[str, ...]
    ignore: tuple[str, ...] = ()
    """Classes left out of Edit and F1 unless the user says otherwise."""
    splits: Mapping[int, Split] = field(default_factory=dict)
    metadata: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By recording: `group` and `animal`, where known."""

    @property
    @abstractmethod
    def recipe(self) -> Recipe:
        """The recipe that `read` follows: the one given on opening, or the dataset's own."""

    @abstractmethod
    def read(self, name: str, *, labels: bool = True) -> Recording:
        """One recording, checked. With `labels=False`, its annotation is not even opened."""

    @abstractmethod
    def labels(self, name: str) -> Labels | None:
        """One label per source frame, or None if the recording has no annotation."""

    @abstractmethod
    def files(self) -> list[Path]:
        """Every file that the dataset's content depends on."""

    def fps(self, name: str) -> float | None:
        """Source frames per second, where known."""
        return None

    def split(self, number: int | None) -> Split:
        """A numbered split. With no number, both lists hold every recording."""
        if number is None:
            return Split(self.names, self.names)
        if number not in self.splits:
            known = ", ".join(map(str, sorted(self.splits))) or "none"
            raise InputError(f"there is no split {number}. Splits found: {known}.", self.root)
        return self.splits[number]
