"""How files become features. A model keeps its recipe, so new files are treated alike."""

from typing import Literal

from pydantic import Field

from boutline.core.settings import Section, is_unset
from boutline.data.arena import Arena
from boutline.data.video_recipe import VideoRecipe


class PoseRecipe(Arena):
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
    depth: bool = Field(default=False, exclude_if=is_unset)
    """Whether the points are 3-D. The first file decides."""
    subjects: dict[str, str] = Field(default_factory=dict, exclude_if=is_unset)
    """The animal that each subject is. With any, features are from one animal's point of view."""

    __hash__ = Arena.__hash__


class AudioRecipe(Section):
    """How sound becomes a log spectrogram."""

    fps: float = Field(default=250.0, gt=0, le=10_000)
    """Rows of features per second."""
    window: float = Field(default=0.016, ge=0.0005, le=1)
    """The seconds of sound that a row describes."""
    bands: int = Field(default=96, gt=0, le=2048)
    """The number of equally wide frequency bands."""
    lowest: float = Field(default=0.0, ge=0)
    """The lower edge of the first band, in Hz."""
    highest: float | None = Field(default=None, gt=0)
    """The upper edge of the last band. By default, half the first file's sampling rate."""
    floor: tuple[float, ...] | float | None = Field(default=None, exclude_if=is_unset)
    """The background in dB: of each band, or their mean. By default, the first file's."""
    calibrated: bool = Field(default=False, exclude_if=is_unset)
    """Keep each file's level as it is."""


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
    audio: AudioRecipe | None = Field(default=None, exclude_if=is_unset)

    @property
    def kind(self) -> Literal["pose", "video", "audio", "array"]:
        """The files that it is for. Tables count as arrays."""
        return (
            "pose" if self.pose else "video" if self.video else "audio" if self.audio else "array"
        )
