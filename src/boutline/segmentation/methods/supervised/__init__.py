"""The baseline: a backbone that learns from the labelled recordings alone."""

from typing import ClassVar

from boutline.core.registry import on_use
from boutline.segmentation.method import Method
from boutline.segmentation.settings import NetworkSettings, Presets, StageSettings

REVISION = 2


class SupervisedSettings(NetworkSettings):
    supervised: StageSettings = StageSettings(effort=300)

    PRESETS: ClassVar[Presets] = {"supervised.batch": (5, 4, 16)}


METHOD: Method = Method(SupervisedSettings, on_use(f"{__name__}.algorithm:fit"), REVISION)
