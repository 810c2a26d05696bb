"""The schema of the `boundaries` key in config.yaml."""

from pathlib import Path
from typing import Any

from pydantic import Field

from boutline.data.video_recipe import VideoRecipe
from boutline.settings import Section


class KineticsConfig(Section):
    path: Path = Path("data/kinetics-gebd")
    """Holds the two annotation pickles, and `videos/` or `tsn/` or both."""
    video: VideoRecipe = VideoRecipe()
    """How the videos become features."""
    shards: int = Field(default=32, ge=1, le=500)
    """Jobs that the videos are shared among."""


class BoundariesConfig(Section):
    datasets: tuple[str, ...] = ("kinetics-res50", "kinetics-tsn")
    """The tables' columns: these two, or any with frame labels under the top-level `datasets`."""
    preset: str = "paper"
    """The size of the networks: `paper` or `small`."""
    settings: dict[str, Any] = {}
    """Changes to the boundary settings, for every run."""
    seeds: int = Field(default=1, ge=1)
    """Trainings per split."""
    frames: int = Field(default=5, ge=0)
    """The tolerance on datasets with frame labels."""
    kinetics: KineticsConfig = KineticsConfig()
