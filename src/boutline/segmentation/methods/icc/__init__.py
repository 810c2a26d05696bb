"""Iterative contrast and classify (Singhania, Rahaman and Yao), with InfoNCE in every stage."""

from typing import ClassVar

from pydantic import Field

from boutline.core.registry import on_use
from boutline.core.settings import Section
from boutline.segmentation.method import Method
from boutline.segmentation.methods.contrast_settings import (
    CLASSIFY,
    REFINE,
    ClassifyStage,
    ContrastSettings,
    ContrastStage,
)
from boutline.segmentation.settings import Presets, Share

REVISION = 2
PRETRAINING_REVISION = 2


class Icc(Section):
    temperature: float = Field(default=0.1, ge=0.02)
    """τ, the temperature of InfoNCE."""
    reach: Share = 0.5
    """δ: how far apart a positive pair of one piece may lie, as a share of the piece."""
    pretrain: ContrastStage = ContrastStage()


class IccStages(Section):
    classify: ClassifyStage = CLASSIFY
    refine: ContrastStage = REFINE


class IccPretrainingSettings(ContrastSettings):
    icc: Icc = Icc()

    PRESETS: ClassVar[Presets] = {
        "icc.reach": (0.5, 0.02, 0.03),
        "icc.pretrain.epochs": (100, 100, 100),
        "icc.pretrain.batch": (5, 4, 50),
        "icc.pretrain.grid": (80, 20, 20),
    }


class IccSettings(IccPretrainingSettings):
    icc_stages: IccStages = IccStages()

    PRESETS: ClassVar[Presets] = {
        "icc_stages.classify.iterations": (5, 3, 4),
        "icc_stages.classify.epochs": (1800, 2000, 600),
        "icc_stages.classify.batch": (50, 25, 100),
        "icc_stages.classify.grid": (70, 20, 20),
        "icc_stages.classify.milestones": ((600 / 1800, 1200 / 1800), (0.4, 0.75), ()),
        "icc_stages.classify.head_milestones": ((600 / 1800,), (0.4, 0.75), ()),
        "icc_stages.classify.factor": (5, 5, 2),
        "icc_stages.classify.head_factor": (0.1, 0.5, 0.1),
        "icc_stages.refine.epochs": (100, 100, 100),
        "icc_stages.refine.rate": (3e-4, 5e-4, 1e-4),
        "icc_stages.refine.batch": (50, 25, 100),
        "icc_stages.refine.grid": (70, 20, 20),
    }


METHOD: Method = Method(IccSettings, on_use(f"{__name__}.algorithm:fit"), REVISION, "icc")
PRETRAINING: Method = Method(
    IccPretrainingSettings, on_use(f"{__name__}.algorithm:pretrain"), PRETRAINING_REVISION
)
