"""Settings of UBoCo and SBoCo. The defaults suit a CPU; the `paper` preset has the full sizes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from boutline.core.errors import InputError, did_you_mean
from boutline.core.settings import Section, TrainingSettings

REVISIONS = {"uboco": 2, "sboco": 2, "no-model": 1, "nine-guesses": 1, "mean-spacing": 1}
"""Raise one when the same seed gives other numbers, or when a default changes."""

BoundaryMethod = Literal["uboco", "sboco"]
Parser = Literal["rtp", "rtp-unpadded", "threshold", "maxima", "decoder"]
Width = Annotated[int, Field(gt=0, le=8192)]


class EncoderSettings(Section):
    width: Width = 64
    """The number of channels in each of the four branches."""
    groups: Width = 4
    """The similarity matrices of each branch. Each comes from an equal share of its channels."""
    mixers: int = Field(default=1, ge=0, le=64)
    """The number of Mixer blocks in the long-range branch."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.width % self.groups or self.width < 2 * self.groups:
            raise ValueError("width must be a multiple of groups, and at least twice it")
        return self


class DecoderSettings(Section):
    enabled: bool = True
    """Whether SBoCo has a decoder. Without one it learns by BoCo alone and parses by RTP."""
    widths: tuple[Width, ...] = Field(default=(16,), min_length=1, max_length=16)
    """The number of channels in each residual stage over the matrices."""
    blocks: int = Field(default=1, gt=0, le=64)
    """The number of residual blocks in each of those stages."""
    layers: int = Field(default=1, ge=0, le=64)
    """The number of transformer layers over the diagonal."""
    heads: Width = 2
    """The number of attention heads in each of those layers."""
    boco: float = Field(default=0.5, ge=0)
    """The weight of the BoCo loss beside the cross-entropy."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.widths[-1] % self.heads:
            raise ValueError("the last of widths must be a multiple of heads")
        return self


class ParsingSettings(Section):
    reach: int = Field(default=4, gt=0, le=256)
    """The contrastive kernel sees this many steps on each side of its centre."""
    shortest: int = Field(default=5, gt=0, le=10**9)
    """RTP does not cut a part of fewer steps (T1)."""
    contrast: float = Field(default=1.0, gt=0)
    """RTP does not cut a part whose best score is less than this above its mean (T2)."""
    top: float = Field(default=0.2, gt=0, le=1)
    """In training, the share of a part's best steps among which RTP samples."""


class BoundarySettings(TrainingSettings):
    step: float | None = Field(default=None, gt=0, le=10**6)
    """The seconds that a step lasts, in whole rows. If unset, an event lasts about eight steps."""
    window: int = Field(default=40, gt=0, le=1024)
    """The number of steps that the network sees at once."""
    standardise: bool = True
    """Scale each feature by its mean and deviation in the training recordings."""
    gap: int = Field(default=8, gt=0, le=1024)
    """BoCo compares steps at most this far apart."""
    epochs: int = Field(default=20, ge=0, le=100_000)
    """The number of passes over the training recordings."""
    batch: int = Field(default=32, gt=0, le=4096)
    """The number of windows in a batch."""
    rate: float = Field(default=1e-3, gt=0)
    """The learning rate of AdamW."""
    weight_decay: float = Field(default=0.01, ge=0)
    """The weight decay of AdamW."""
    clip: float = Field(default=2.0, gt=0)
    """The largest norm that the gradient may have."""
    held_out: float = Field(default=0.2, ge=0, lt=1)
    """The share of the annotated recordings that chooses the decoder's epoch and threshold."""
    encoder: EncoderSettings = EncoderSettings()
    decoder: DecoderSettings = DecoderSettings()
    parsing: ParsingSettings = ParsingSettings()

    @model_validator(mode="after")
    def _kernel_fits(self) -> Self:
        if self.window < 4 * self.parsing.reach:
            raise ValueError("window must be at least four times parsing.reach")
        return self

    @classmethod
    def of(cls, preset: str | None, *changes: Mapping[str, Any]) -> Self:
        """The defaults under a preset, then under `changes`."""
        if preset and preset not in PRESETS:
            raise InputError(f"there is no preset '{preset}'. {did_you_mean(preset, PRESETS)}")
        return cls.parse({}).changed(PRESETS[preset or "small"], *changes)


PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "paper": {
        "step": 0.25,
        "standardise": False,
        "epochs": 100,
        "encoder": {"width": 768, "groups": 16, "mixers": 4},
        "decoder": {"widths": (64, 128, 256, 512), "blocks": 2, "layers": 2, "heads": 8},
    },
}
