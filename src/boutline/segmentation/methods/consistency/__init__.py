"""FixMatch (Sohn et al.) and UniMatch (Yang et al.), in which views of a batch must agree."""

from typing import ClassVar

from pydantic import Field

from boutline.core.registry import on_use
from boutline.segmentation.method import Method
from boutline.segmentation.settings import NetworkSettings, Presets, Share, StageSettings

FIXMATCH_REVISION = 2
UNIMATCH_REVISION = 2


class Consistency(StageSettings):
    threshold: Share = 0.95
    """The weak view's prediction becomes a target where its probability reaches this."""
    weak_noise: float = Field(default=0.1, ge=0)
    """The noise of the weak view, in standard deviations of each feature."""
    strong_noise: float = Field(default=0.5, ge=0)
    """The noise of a strong view, in standard deviations of each feature."""
    masking: Share = 0.2
    """The share of the features, and of the steps, that a strong view hides."""


class ConsistencyWithDropout(Consistency):
    dropout: Share = 0.5
    """The share of the backbone's hidden channels that UniMatch's third view hides."""


class FixMatchSettings(NetworkSettings):
    consistency: Consistency = Consistency(effort=200)

    PRESETS: ClassVar[Presets] = {"consistency.batch": (5, 4, 16)}


class UniMatchSettings(FixMatchSettings):
    consistency: ConsistencyWithDropout = ConsistencyWithDropout(effort=200)


FIXMATCH: Method = Method(
    FixMatchSettings, on_use(f"{__name__}.algorithm:fit_fixmatch"), FIXMATCH_REVISION
)
UNIMATCH: Method = Method(
    UniMatchSettings, on_use(f"{__name__}.algorithm:fit_unimatch"), UNIMATCH_REVISION
)
