"""The papers' settings for the three benchmarks, as changes to the defaults."""

from collections.abc import Mapping
from typing import Any

from boutline.errors import InputError, suggest
from boutline.segmentation.settings import Settings

BENCHMARKS = ("50salads", "gtea", "breakfast")

_TABLE: dict[str, tuple[Any, Any, Any]] = {
    "window": (20, 4, 10),
    "piece": (960, 600, 600),
    "standardise": (False, False, False),
    "weight_decay": (1e-3, 3e-4, 3e-3),
    "activities": (False, False, True),
    "sampling.clusters": (40, 30, 100),
    "sampling.partner": (0.05, 0.02, 0.03),
    "smc.scale": (1, 1, 0.1),
    "pretrain.epochs": (100, 100, 100),
    "pretrain.batch": (5, 4, 50),
    "pretrain.grid": (80, 40, 20),
    "classify.epochs": (400, 400, 200),
    "classify.batch": (5, 4, 50),
    "classify.grid": (80, 40, 30),
    "classify.milestones": ((50 / 400, 100 / 400), (50 / 400, 100 / 400), (50 / 200,)),
    "classify.head_milestones": ((50 / 400, 100 / 400), (50 / 400, 100 / 400), (50 / 200,)),
    "classify.factor": (5, 5, 2),
    "classify.head_factor": (0.1, 0.5, 0.1),
    "refine.epochs": (30, 30, 20),
    "refine.rate": (3e-4, 1e-4, 5e-5),
    "refine.batch": (5, 4, 50),
    "refine.grid": (80, 40, 30),
    "supervised.batch": (5, 4, 16),
    "consistency.batch": (5, 4, 16),
    "icc.reach": (0.5, 0.02, 0.03),
    "icc.pretrain.epochs": (100, 100, 100),
    "icc.pretrain.batch": (5, 4, 50),
    "icc.pretrain.grid": (80, 20, 20),
    "icc_stages.classify.iterations": (5, 3, 4),
    "icc_stages.classify.epochs": (1800, 2000, 600),
    "icc_stages.classify.batch": (50, 25, 100),
    "icc_stages.classify.grid": (70, 20, 20),
    "icc_stages.classify.milestones": ((600 / 1800, 1200 / 1800), (800 / 2000, 1500 / 2000), ()),
    "icc_stages.classify.head_milestones": ((600 / 1800,), (800 / 2000, 1500 / 2000), ()),
    "icc_stages.classify.factor": (5, 5, 2),
    "icc_stages.classify.head_factor": (0.1, 0.5, 0.1),
    "icc_stages.refine.epochs": (100, 100, 100),
    "icc_stages.refine.rate": (3e-4, 5e-4, 1e-4),
    "icc_stages.refine.batch": (50, 25, 100),
    "icc_stages.refine.grid": (70, 20, 20),
}

PRESETS = {name: {key: row[i] for key, row in _TABLE.items()} for i, name in enumerate(BENCHMARKS)}


def settings_from(preset: str | None = None, *changes: Mapping[str, Any]) -> Settings:
    """The defaults, under a preset, under `changes`."""
    if preset and preset.lower() not in PRESETS:
        raise InputError(f"unknown preset '{preset}'. {suggest(preset, PRESETS)}")
    return Settings().changed(PRESETS[preset.lower()] if preset else {}, *changes)
