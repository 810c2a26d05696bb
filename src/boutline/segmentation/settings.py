"""The settings that several methods share. Each method adds its own, in its own module."""

import math
from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from boutline.core.errors import InputError, did_you_mean
from boutline.core.settings import DeviceSettings, Section, TrainingSettings
from boutline.nn.backbones import BACKBONES

Count = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]

BENCHMARKS = ("50salads", "gtea", "breakfast")
PRESET_NAMES = (*BENCHMARKS, *(f"{name}-release" for name in BENCHMARKS))
"""A preset follows the paper, or else its authors' code where that differs."""
Presets = dict[str, tuple[Any, Any, Any]]
"""A setting's values under each of the `BENCHMARKS`, by its dotted key."""


class MethodSettings(DeviceSettings):
    """What every method has."""

    window: Count | None = None
    """The number of feature rows that are pooled into one step. If unset, the data decide."""
    standardise: bool = True
    """Give each feature a mean of 0 and a variance of 1 over the training recordings."""
    activities: bool = False
    """Take the last word of each name as a label of the whole recording, as on Breakfast."""
    decode: bool | None = False
    """Choose whole bouts by their usual lengths and order, rather than each step's best class."""

    PRESETS: ClassVar[Presets] = {
        "window": (20, 4, 10),
        "standardise": (False, False, False),
        "activities": (False, False, True),
    }

    @property
    def decodes(self) -> bool:
        return bool(self.decode)

    @classmethod
    def preset(cls, name: str | None) -> dict[str, Any]:
        """The changes that a preset makes, from the `PRESETS` of this class and of its bases.

        Under a name that ends in `-release`, their `RELEASE` tables then change those.
        """
        if not name:
            return {}
        if name.lower() not in PRESET_NAMES:
            raise InputError(f"unknown preset '{name}'. {did_you_mean(name, PRESET_NAMES)}")
        benchmark, release, _ = name.lower().partition("-release")
        column, kinds = BENCHMARKS.index(benchmark), ["PRESETS", "RELEASE"][: 1 + bool(release)]
        tables = [vars(base).get(kind, {}) for kind in kinds for base in reversed(cls.__mro__)]
        return {key: row[column] for table in tables for key, row in table.items()}


class NetworkSettings(MethodSettings, TrainingSettings):
    """What every method that trains a backbone has."""

    backbone: str = "c2f-tcn"
    """The temporal network: `c2f-tcn` or `ms-tcn`."""
    width: int = Field(default=256, ge=4, le=4096, multiple_of=2)
    """The backbone's size. C2F-TCN has this many channels at its top, and MS-TCN a quarter."""
    piece: Count = 600
    """The most steps in a piece. Longer recordings are cut into pieces for training."""
    augment: bool = True
    """Pool half of the pieces with another window, from half to twice the usual one."""
    weight_decay: float = Field(default=3e-4, ge=0)
    """Adam's L2 penalty on the weights."""

    PRESETS: ClassVar[Presets] = {"piece": (960, 600, 600), "weight_decay": (1e-3, 3e-4, 3e-3)}

    @field_validator("backbone")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        if name not in BACKBONES:
            raise ValueError(f"unknown backbone '{name}'. {did_you_mean(name, BACKBONES)}")
        return name


class StageSettings(Section):
    """How long and how fast one stage of training runs."""

    epochs: Count | None = None
    """The number of passes over the data. If unset, it follows from `effort`."""
    effort: Count = 125
    """Unless `epochs` is set, it is this number divided by the root of the batches in an epoch."""
    rate: Rate = 1e-3
    """The learning rate."""
    batch: Count = 4
    """The number of pieces in a batch."""

    def epochs_for(self, batches: int) -> int:
        return self.epochs or math.ceil(self.effort / batches**0.5)
