"""The backbones that exist. This module imports no torch, as planning a workflow reads it."""

from typing import TYPE_CHECKING

from boutline.core.registry import Registry

if TYPE_CHECKING:
    from boutline.nn.backbones.backbone import Backbone

BACKBONES: Registry[type[Backbone]] = Registry(
    "backbone",
    {
        "c2f-tcn": "boutline.nn.backbones.c2f_tcn:C2fTcn",
        "ms-tcn": "boutline.nn.backbones.ms_tcn:MsTcn",
    },
)

REVISIONS: dict[str, int] = {"c2f-tcn": 2, "ms-tcn": 2}
"""The backbones whose revision is not 1. Raise one when the same seed gives other numbers."""
