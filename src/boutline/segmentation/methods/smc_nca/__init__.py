"""SMC-NCA (Zhou et al.). `algorithm.py` follows its Algorithm 1, and `losses.py` its equations."""

from typing import ClassVar, Literal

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
from boutline.segmentation.settings import Count, Presets, Rate

REVISION = 2
SMC_REVISION = 2
SCVRL_REVISION = 2


class Smc(Section):
    scale: Rate = 1.0
    """ξ, by which every dot product is divided."""
    positives: Literal["identity", "input"] = "identity"
    """A positive pair is a step with itself (I), or any two steps of one input cluster (M_in)."""
    terms: tuple[Literal["ap", "aa", "pp"], ...] = ("ap", "aa", "pp")
    """The negative terms: semantic with temporal (ap), semantic (aa) and temporal (pp)."""
    dynamic: bool = True
    """Cluster the temporal and the semantic features as well as the input."""
    negatives: Literal["all", "any"] = "all"
    """A pair is negative if all clusterings part it (Eq. 7), or if any does (the release)."""
    across_activities: bool = False
    """With `activities`, make all pairs from different activities negative, as the release does."""
    video: bool = True
    """With `activities`, add ICC's loss on whole videos. The release never calls it."""
    extractor: Literal["mlp", "conv"] = "mlp"
    """The semantic extractor S has linear layers, or convolutions of width 3."""
    layers: int = Field(default=1, ge=1, le=16)
    """The number of layers in S."""


class Nca(Section):
    weight: float = Field(default=1.0, ge=0)
    """The weight of the NCA loss. 0 turns it off."""
    length: Count = 8
    """W: the number of steps in a neighbourhood."""
    anchors: Count = 1
    """K: the number of anchors in each piece."""
    pairs: Count = 10
    """M: each anchor meets this many neighbourhoods with its label, and as many with another."""


class SmcSettings(ContrastSettings):
    """Those of pre-training."""

    smc: Smc = Smc()
    pretrain: ContrastStage = ContrastStage()

    PRESETS: ClassVar[Presets] = {
        "smc.scale": (1, 1, 0.1),
        "pretrain.epochs": (100, 100, 100),
        "pretrain.batch": (5, 4, 50),
        "pretrain.grid": (80, 40, 20),
    }
    RELEASE: ClassVar[Presets] = {
        "smc.scale": (1, 1, 1),
        "smc.negatives": ("any", "any", "any"),
        "smc.across_activities": (False, False, True),
        "smc.video": (True, True, False),
        "pretrain.rate": (1e-3, 1e-3, 1e-4),
    }


class SmcNcaSettings(SmcSettings):
    nca: Nca = Nca()
    classify: ClassifyStage = CLASSIFY
    refine: ContrastStage = REFINE

    PRESETS: ClassVar[Presets] = {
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
    }


METHOD: Method = Method(SmcNcaSettings, on_use(f"{__name__}.algorithm:fit"), REVISION, "smc")
SMC: Method = Method(SmcSettings, on_use(f"{__name__}.algorithm:pretrain"), SMC_REVISION)
SCVRL: Method = Method(SmcSettings, on_use(f"{__name__}.scvrl:pretrain"), SCVRL_REVISION)
