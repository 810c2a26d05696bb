"""How files become features. A model keeps its recipe, so new files are treated alike."""

from pydantic import Field

from boutline.settings import Section


class Recipe(Section):
    width: int = Field(gt=0)
    """Features per row."""
    fps: float | None = Field(None, gt=0)
    """Rows per second, where known."""
