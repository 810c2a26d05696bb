"""`model.json` of a segmentation model."""

from typing import Any, Literal

from pydantic import Field

from boutline.core.settings import Section, is_unset
from boutline.data.recipe import Recipe
from boutline.metrics.estimate import Estimate

LabelType = Literal["str", "int", "bool"]


class Card(Section):
    """All that a model folder holds beside its weights."""

    method: str
    predictor: str
    classes: tuple[str, ...]
    ignore: tuple[str, ...]
    unseen: tuple[str, ...]
    """The classes that no labelled recording showed. They are never predicted."""
    recipe: Recipe
    window: int = Field(gt=0)
    width: int | None = Field(gt=0, le=4096)
    """The size of the backbone, if there is one."""
    settings: dict[str, Any]
    """A record of the training. Predicting does not read it."""
    seed: int
    labelled: tuple[str, ...]
    estimate: Estimate | None = None
    mean: tuple[float, ...]
    scale: tuple[float, ...]
    label_type: LabelType = "str"
    """The type of the labels that `Segmenter.fit` was given, and that `Segmenter.predict` gives."""
    track: str = Field(default="", exclude_if=is_unset)
    """The track that it labels, if its dataset named one."""
