"""Settings of UBoCo and SBoCo. The defaults suit a CPU; the `paper` preset has the full sizes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from boutline.errors import InputError, suggest
from boutline.settings import Section, TrainingSettings

Method = Literal["uboco", "sboco"]
Parser = Literal["rtp", "rtp-unpadded", "threshold", "maxima", "decoder"]
Width = Annotated[int, Field(gt=0, le=8192)]


class EncoderSettings(Section):
    width: Width = 64
    """Channels of each of the four branches."""
    groups: Width = 4
    """Similarity matrices per branch, each from an equal share of its channels."""
    mixers: int = Field(default=1, ge=0, le=64)
    """Mixer blocks in the long-range branch."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.width % self.groups or self.width < 2 * self.groups:
            raise ValueError("width must be a multiple of groups, and at least twice it")
        return self


class DecoderSettings(Section):
    enabled: bool = True
    """Whether SBoCo has a decoder. Without one it learns by BoCo alone and parses by RTP."""
    widths: tuple[Width, ...] = Field(default=(16,), min_length=1, max_length=16)
    """Channels of each residual stage over the matrices."""
    blocks: int = Field(default=1, gt=0, le=64)
    """Residual blocks per stage."""
    layers: int = Field(default=1, ge=0, le=64)
    """Transformer layers over the diagonal."""
    heads: Width = 2
    """Attention heads."""
    boco: float = Field(default=0.5, ge=0)
    """Weight of the BoCo loss beside the cross-entropy."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.widths[-1] % self.heads:
            raise ValueError("the last of widths must be a multiple of heads")
        return self


class ParsingSettings(Section):
    reach: int = Field(default=4, gt=0, le=256)
    """Steps that the contrastive kernel sees on each side of its centre."""
    shortest: int = Field(default=5, gt=0, le=10**9)
    """RTP does not cut a part of fewer steps (T1)."""
    contrast: float = Field(default=1.0, gt=0)
    """RTP does not cut a part whose best score is less than this above its mean (T2)."""
    top: float = Field(default=0.2, gt=0, le=1)
    """In training, the share of a part's best steps among which RTP samples."""


class BoundarySettings(TrainingSettings):
    step: float = Field(default=0.25, gt=0, le=10**6)
    """Seconds per step. Rows are averaged in whole numbers to come nearest to it."""
    window: int = Field(default=40, gt=0, le=1024)
    """Steps that the network sees at once."""
    standardise: bool = True
    """Scale each feature by its mean and deviation in the training recordings."""
    gap: int = Field(default=8, gt=0, le=1024)
    """BoCo compares steps at most this far apart."""
    epochs: int = Field(default=20, ge=0, le=100_000)
    """Passes over the training recordings."""
    batch: int = Field(default=32, gt=0, le=4096)
    """Windows per update."""
    rate: float = Field(default=1e-3, gt=0)
    """Learning rate of AdamW."""
    weight_decay: float = Field(default=0.01, ge=0)
    """Weight decay of AdamW."""
    clip: float = Field(default=2.0, gt=0)
    """Largest norm of the gradient."""
    held_out: float = Field(default=0.2, ge=0, lt=1)
    """Share of the annotated recordings on which the decoder's epoch and threshold are chosen."""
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
            raise InputError(f"there is no preset '{preset}'. {suggest(preset, PRESETS)}")
        return cls.parse({}).changed(PRESETS[preset or "small"], *changes)


PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "paper": {
        "standardise": False,
        "epochs": 100,
        "encoder": {"width": 768, "groups": 16, "mixers": 4},
        "decoder": {"widths": (64, 128, 256, 512), "blocks": 2, "layers": 2, "heads": 8},
    },
}
