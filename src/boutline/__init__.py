"""Cut long recordings into actions with few labels or none."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boutline.api import predict, score, suggest, train
    from boutline.boundaries.finding import find_boundaries
    from boutline.core.errors import InputError
    from boutline.data.opening import open_dataset
    from boutline.data.study.inspection import inspect
    from boutline.report.drawing import check
    from boutline.report.page import make_report
    from boutline.segmentation.estimator import Segmenter
    from boutline.segmentation.model import Model

_HOMES = {
    "InputError": "core.errors",
    "Model": "segmentation.model",
    "Segmenter": "segmentation.estimator",
    "check": "report.drawing",
    "find_boundaries": "boundaries.finding",
    "make_report": "report.page",
    "inspect": "data.study.inspection",
    "open_dataset": "data.opening",
    "predict": "api",
    "score": "api",
    "suggest": "api",
    "train": "api",
}
__all__ = [
    "InputError",
    "Model",
    "Segmenter",
    "check",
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
