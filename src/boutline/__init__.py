"""Cut long recordings into actions with few labels or none."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boutline.boundaries.finding import find_boundaries
    from boutline.data.opening import open_dataset
    from boutline.errors import InputError
    from boutline.inspection import inspect
    from boutline.report.page import make_report
    from boutline.segmentation.model import Model
    from boutline.verbs import predict, score, suggest, train

_HOMES = {
    "InputError": "errors",
    "Model": "segmentation.model",
    "find_boundaries": "boundaries.finding",
    "make_report": "report.page",
    "inspect": "inspection",
    "open_dataset": "data.opening",
    "predict": "verbs",
    "score": "verbs",
    "suggest": "verbs",
    "train": "verbs",
}
__all__ = [
    "InputError",
    "Model",
    "find_boundaries",
    "inspect",
    "make_report",
    "open_dataset",
    "predict",
    "score",
    "suggest",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import on use, so that the command line starts without torch or pandas."""
    if name not in _HOMES:
        raise AttributeError(f"module 'boutline' has no attribute '{name}'")
    return getattr(import_module(f"boutline.{_HOMES[name]}"), name)
