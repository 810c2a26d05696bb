"""The settings that SMC-NCA and ICC share."""

from typing import ClassVar

from pydantic import Field

from boutline.core.settings import Section
from boutline.segmentation.settings import (
    Count,
    NetworkSettings,
    Presets,
    Rate,
    Share,
    StageSettings,
)


class ContrastStage(StageSettings):
    grid: int = Field(default=40, ge=2, le=10_000)
    """A piece is cut into `grid` − 1 equal parts. Each gives a sampled step and its partner."""


class ClassifyStage(ContrastStage):
    iterations: Count = 4
    """How often stage 1 runs. Stage 2 runs between each two of them."""
    head_rate: Rate = 1e-2
    """The learning rate of the classifier C. The other networks learn at `rate`."""
    milestones: tuple[Share, ...] = (0.125, 0.25)
    """The shares of the stage after which `rate` is multiplied by `factor`."""
    factor: Rate = 5
    """What `rate` is multiplied by at each of the `milestones`."""
    head_milestones: tuple[Share, ...] = (0.125, 0.25)
    """The shares of the stage after which `head_rate` is multiplied by `head_factor`."""
    head_factor: Rate = 0.5
    """What `head_rate` is multiplied by at each of the `head_milestones`."""


CLASSIFY = ClassifyStage(effort=150, rate=1e-5)
REFINE = ContrastStage(effort=25, rate=3e-4)


class Sampling(Section):
    clusters: int | None = Field(default=None, ge=2, le=2000)
    """The number of k-means clusters. If unset, it is twice the classes, plus four."""
    partner: Share = 0.03
    """ε: how far before a sampled step its partner may lie, as a share of the piece."""

    def clusters_for(self, classes: int) -> int:
        return self.clusters or 2 * classes + 4


class ContrastSettings(NetworkSettings):
    sampling: Sampling = Sampling()
    earlier_epochs: tuple[Share, ...] = (0.1, 0.2, 0.5)
    """The shares of pre-training whose weights the labels may prefer to the last. `[]` has none."""

    PRESETS: ClassVar[Presets] = {
        "sampling.clusters": (40, 30, 100),
        "sampling.partner": (0.05, 0.02, 0.03),
    }
