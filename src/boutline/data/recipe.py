"""How files become features. A model keeps its recipe, so new files are treated alike."""

from typing import Literal

from pydantic import Field

from boutline.core.settings import Section
from boutline.data.video_recipe import VideoRecipe


class PoseRecipe(Section):
    """How tracked points become features. Names left empty are taken from the first file."""

    animals: tuple[str, ...] = ()
    """The individuals or tracks to use."""
    parts: tuple[str, ...] = ()
    """The body parts to use."""
    axis: tuple[str, str] | None = None
    """The front and the rear of the trunk, which give an animal its heading."""
    confidence: float = Field(default=0.2, ge=0, le=1)
    """A point with a lower likelihood counts as missing."""
    fps: float = Field(default=10.0, gt=0, le=1000)
    """Rows of features per second, at most."""
    version: Literal[1] = 1
    """Which set of features is meant."""


class Recipe(Section):
    width: int = Field(gt=0)
    """Features per row."""
    fps: float | None = Field(default=None, gt=0)
    """Rows per second, where known."""
    source_fps: float | None = Field(default=None, gt=0)
    """Frames per second of the files that the recipe was made for."""
    columns: tuple[str, ...] = ()
    """The names of a feature table's columns."""
    pose: PoseRecipe | None = None
    video: VideoRecipe | None = None
