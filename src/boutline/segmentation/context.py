"""What a fit is given besides its data and its settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from boutline.core.settings import TrainingSettings
from boutline.nn.devices import choose_dtype
from boutline.nn.trainer import Trainer
from boutline.segmentation.predictor import Predictor

Observer = Callable[[Any, str, int, int], Mapping[str, float] | None]
"""A trainer's observer, which is first handed what is being trained, as it stands."""


@dataclass
class Context:
    seed: int = 0
    checkpoint: Path | None = None
    """The file from which an interrupted fit goes on."""
    pretrained: Mapping[str, Tensor] | None = None
    """The weights that the method's pre-training gave."""
    observer: Observer | None = None
    trainers: list[Trainer] = field(default_factory=list, init=False)

    def trainer(
        self,
        network: nn.Module,
        settings: TrainingSettings,
        name: str = "",
        predictor: Predictor | None = None,
    ) -> Trainer:
        """A training loop for `network`, which seeds, checkpoints and resumes.

        A method with several networks gives each a `name`. The observer sees only a network that
        comes with its `predictor`.
        """
        file = self.checkpoint
        if file and name:
            file = file.with_stem(f"{file.stem} {name}")
        observer = partial(self.observer, predictor) if self.observer and predictor else None
        dtype = choose_dtype(settings.precision, next(network.parameters()).device)
        self.trainers.append(Trainer(network, self.seed, dtype, file, observer))
        return self.trainers[-1]

    @property
    def history(self) -> list[dict[str, Any]]:
        """A row for each epoch of each network."""
        return [row for trainer in self.trainers for row in trainer.history]
