"""How a video becomes features."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from boutline.core.settings import Section


class VideoRecipe(Section):
    model: str = Field(default="microsoft/resnet-50", min_length=1)
    """An image model with safetensors weights: a name on the Hugging Face hub, or a folder."""
    fps: float = Field(default=4.0, gt=0, le=1000)
    """The number of feature rows per second."""
    size: int = Field(default=224, ge=16, le=2048)
    """The side of the square that each whole picture is scaled to, in pixels."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """The number format of the network. `auto` takes bf16 where the hardware has it."""

    def located(self, folder: Path) -> Self:
        """A copy whose model is an absolute path, if it names a folder as seen from `folder`."""
        local = folder / Path(self.model).expanduser()
        return self.changed({"model": str(local.resolve())}) if local.is_dir() else self
