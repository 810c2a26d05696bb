"""A trained segmentation model: predicting with it, saving it and loading it."""

import hashlib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from boutline.data.prediction import Prediction
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording, resample
from boutline.errors import InputError
from boutline.hardware import choose_device
from boutline.metrics.estimate import Estimate
from boutline.segmentation.corpus import Normaliser
from boutline.segmentation.segmenter import Segmenter
from boutline.segmentation.trees import Trees
from boutline.settings import Section
from boutline.store import CARD, WEIGHTS, load_model, save_model

if TYPE_CHECKING:
    from boutline.segmentation.committee import Committee

KIND = "segmentation"


class Card(Section):
    """All that a model folder holds beside its weights."""

    method: str
    predictor: Literal["c2f-tcn", "trees", "committee"]
    classes: tuple[str, ...]
    ignore: tuple[str, ...]
    unseen: tuple[str, ...]
    """Classes that no labelled recording showed. They are never predicted."""
    recipe: Recipe
    window: int = Field(gt=0)
    width: int = Field(gt=0, le=4096)
    settings: dict[str, Any]
    """A record of the training. Predicting does not read it."""
    seed: int
    labelled: tuple[str, ...]
    estimate: Estimate | None = None
    mean: tuple[float, ...]
    scale: tuple[float, ...]


@dataclass(frozen=True)
class Model:
    card: Card
    predictor: "Segmenter | Trees | Committee"

    def predict(self, recording: Recording, standardised: Tensor | None = None) -> Prediction:
        """Labels and probabilities for each source frame. A corpus can supply `standardised`."""
        card = self.card
        if (width := recording.features.shape[1]) != card.recipe.width:
            cause = f"it has {width} features; the model takes {card.recipe.width}"
            raise InputError(cause, recording.name)
        if standardised is None:
            standardised = Normaliser(np.array(card.mean), np.array(card.scale))(recording.features)
        steps = self.predictor.probabilities(standardised, card.window).cpu().numpy()
        steps[:, np.isin(card.classes, card.unseen)] = 0
        steps /= steps.sum(1, keepdims=True)
        step_of = resample(np.arange(len(recording)), recording.frames) // card.window
        decodes = card.predictor == "committee"
        chosen = cast("Committee", self.predictor).decode(steps) if decodes else steps.argmax(1)
        labels = chosen.astype(np.int16)[step_of]
        fps = recording.source_fps
        return Prediction(recording.name, card.classes, labels, steps[step_of], fps)

    @property
    def fingerprint(self) -> str:
        """Changes with the card or any weight."""
        digest = hashlib.sha256(self.card.model_dump_json().encode())
        for _, value in sorted(self.predictor.state_dict().items()):
            digest.update(value.cpu().numpy().tobytes())
        return digest.hexdigest()

    def save(self, folder: Path | str) -> None:
        weights = {key: value.cpu().numpy() for key, value in self.predictor.state_dict().items()}
        save_model(Path(folder), KIND, self.card.model_dump(mode="json"), weights)

    @classmethod
    def load(cls, folder: Path | str, device: str = "auto") -> "Model":
        values, weights = load_model(Path(folder), KIND)
        card = Card.parse(values, Path(folder, CARD))
        if card.predictor == "trees":
            return cls(card, Trees(weights))
        where = choose_device(device)
        try:
            if card.predictor == "committee":
                # By name, so that the workflow retrains no other method when that code changes.
                committee = import_module(f"{__package__}.committee").Committee
                return cls(card, committee.of(weights, where))
            segmenter = Segmenter(card.recipe.width, card.width, len(card.classes))
            segmenter.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()})
        except (KeyError, RuntimeError, TypeError) as error:
            raise InputError(f"these weights do not fit {CARD}", Path(folder, WEIGHTS)) from error
        return cls(card, segmenter.to(where))
