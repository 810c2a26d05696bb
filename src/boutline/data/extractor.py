"""What turns one kind of file into features."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.progress import note
from boutline.data.arena import Arena
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.study.description import Description


@dataclass(frozen=True)
class Source:
    """A recording's file, with the rate of its frames where the user has stated it."""

    path: Path
    fps: float | None = None
    arena: Arena = field(default_factory=Arena)
    """What dataset.yaml says of this recording's arena."""
    subject: str = ""
    """Whose point of view to take, among the recipe's `subjects`."""
    holds_labels: bool = False
    """Whether the file is an annotation too."""
    tell: Callable[[str], None] = note
    """Takes what the user should know of how the file was read."""

    def rows(self, frames: int, recipe: Recipe) -> int:
        """How many rows of features the file's `frames` become at the recipe's rate."""
        rows = max(1, round(frames * recipe.fps / self.fps)) if recipe.fps and self.fps else frames
        if rows > 100 * frames:
            cause = f"at {self.fps:g} fps it is too slow for features at {recipe.fps:g} a second"
            raise InputError(cause, self.path)
        return rows

    def check_rate(self, stated: float | None, how: str) -> None:
        """Refuse a file whose own clock contradicts `fps`."""
        if stated and self.fps and abs(stated / self.fps - 1) > 0.05:
            cause = f"{how} {stated:.4g} frames a second, where `fps` is {self.fps:g}. "
            raise InputError(cause + "Correct `fps`, or give --fps.", self.path)

    def check_width(self, values: Array, recipe: Recipe) -> None:
        if values.shape[1] != recipe.width:
            cause = f"its shape is {values.shape}, but {recipe.width} features are expected"
            raise InputError(cause, self.path)


class Extractor(Protocol):
    """`boutline.data.sources` lists the extractors, and chooses one by a file's content."""

    @property
    def description(self) -> str:
        """The files that it reads, as an error message names them."""

    def recipe(self, source: Source, about: Description, behaviours: Collection[str]) -> Recipe:
        """The recipe for files like this one. Columns named after `behaviours` are no features."""

    def read(self, source: Source, name: str, recipe: Recipe) -> Recording:
        """The file's features, without labels."""

    def frames(self, source: Source, recipe: Recipe | None) -> int:
        """The file's length, without making features. Pose and video need no `recipe`."""
