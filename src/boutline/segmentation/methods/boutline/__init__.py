"""Our own method: a committee labels the rest of a study bout by bout, and learns from that."""

from typing import Annotated

from pydantic import Field

from boutline.core.registry import on_use
from boutline.core.settings import Section, TrainingSettings
from boutline.segmentation.method import Method
from boutline.segmentation.methods.forest import ForestSettings
from boutline.segmentation.settings import Count, Rate, Share

REVISION = 3


class Boutline(Section):
    rounds: int = Field(default=1, ge=0, le=100)
    """How often new networks learn from the committee's labels for what is not annotated."""
    layers: tuple[Annotated[int, Field(ge=1, le=9)], ...] = Field(default=(4, 8), min_length=1)
    """The layers of each network. A network of n layers sees 2ⁿ − 1 steps to either side."""
    channels: int = Field(default=64, ge=1, le=4096)
    """The number of channels in each layer of the networks."""
    updates: Count = 150
    """The updates of each network. Beyond 1,500 labelled steps, they grow as steps to the ⅔."""
    rate: Rate = 3e-3
    """The highest learning rate of the networks."""
    noise: float = Field(default=0.3, ge=0)
    """The random offset that training adds to each crop, in standard deviations."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    """The share of the inputs, and of each layer's channels, that is hidden from a crop."""
    warp: Share = 0.3
    """A crop is played faster or slower, by a factor of up to e to this power."""
    trees: bool = True
    """Let trees, as they are set under `forest`, vote beside the networks."""
    close_up: bool = True
    """Let a network that sees single rows vote too, as far as it proves reliable."""
    decode: bool = True
    """Decode the labels that the committee guesses in training. It is also `decode`'s default."""
    script: bool = True
    """With no groups, lean doubtful steps towards the shares of a script that labels follow."""


class BoutlineSettings(ForestSettings, TrainingSettings):
    decode: bool | None = None
    """Choose whole bouts, rather than each step's best class. If unset, it is `boutline.decode`."""
    weight_decay: float = Field(default=3e-4, ge=0)
    """Adam's L2 penalty on the weights."""
    boutline: Boutline = Boutline()

    @property
    def decodes(self) -> bool:
        return self.boutline.decode if self.decode is None else self.decode


METHOD: Method = Method(
    BoutlineSettings, on_use(f"{__name__}.algorithm:fit"), REVISION, samples=True
)
