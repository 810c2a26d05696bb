"""A trained segmentation model: predicting with it, saving it and loading it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from boutline.core.arguments import as_path, wrong_type
from boutline.core.arrays import Array, resample
from boutline.core.errors import InputError
from boutline.core.files import atomic_folder
from boutline.core.model_folder import CARD, WEIGHTS, check_destination, load_model, save_model
from boutline.core.parallel import in_parallel
from boutline.core.progress import with_progress
from boutline.core.track_folders import list_tracks
from boutline.data.labels import Labels
from boutline.data.prediction import Prediction
from boutline.data.recording import Recording
from boutline.nn.devices import choose_device, one_thread
from boutline.segmentation.card import Card
from boutline.segmentation.corpus import Normaliser
from boutline.segmentation.decoding.decoder import BoutDecoder
from boutline.segmentation.familiarity import Familiar
from boutline.segmentation.predictor import Predictor, predictor_class

KIND = "segmentation"


class StepPrediction(NamedTuple):
    """A prediction for each step, which takes far less room than one for each frame."""

    labels: Labels
    probabilities: Array
    frames: Array
    """(steps,): the number of source frames that each step stands for."""
    fps: Array
    """The source's frame rate as its only entry, or nothing if that is unknown."""

    def per_frame(self, name: str, classes: tuple[str, ...]) -> Prediction:
        labels = self.labels.repeat(self.frames)
        probabilities = self.probabilities.repeat(self.frames, axis=0)
        fps = self.fps.item() if self.fps.size else None
        return Prediction(name, classes, labels, probabilities, fps)


@dataclass(frozen=True)
class Model:
    card: Card
    predictor: Predictor
    decoder: BoutDecoder | None = None
    held_out: Mapping[str, StepPrediction] = field(default_factory=dict)
    """What the error estimate predicted for each labelled recording, without its labels."""
    familiar: Familiar | None = None

    def doubt(self, recording: Recording) -> str:
        """Why the model's labels for this recording are not to be trusted, or nothing."""
        card = self.card
        of_all = Familiar(np.array(card.mean), np.array(card.scale))
        known = self.familiar or (of_all if card.settings.get("standardise") else None)
        return known.doubt(recording) if known else ""

    def standardised(self, recording: Recording) -> Tensor:
        """The features as the predictor takes them."""
        card = self.card
        if (width := recording.features.shape[1]) != card.recipe.width:
            cause = f"it has {width} features; the model takes {card.recipe.width}"
            raise InputError(cause, recording.name)
        return Normaliser(np.array(card.mean), np.array(card.scale))(recording.features)

    def predict(self, recording: Recording, standardised: Tensor | None = None) -> Prediction:
        """Labels and probabilities for each source frame. A corpus can supply `standardised`."""
        steps = self.predict_steps(recording, standardised)
        lost = resample(recording.untracked, recording.frames)
        return steps.per_frame(recording.name, self.card.classes).with_untracked(lost)

    def predict_steps(
        self, recording: Recording, standardised: Tensor | None = None
    ) -> StepPrediction:
        card = self.card
        if not isinstance(recording, Recording):
            wanted = "a recording that a dataset has read (arrays go to `Segmenter.predict`)"
            raise wrong_type("recording", wanted, recording)
        if standardised is None:
            standardised = self.standardised(recording)

        votes = self.predictor.probabilities(standardised, card.window).cpu().numpy()
        # A predictor votes on each row or on each step, and the decoder counts in steps.
        rows_per_vote = 1 if len(votes) == len(recording) else card.window
        votes_per_step = card.window // rows_per_vote
        votes = np.where(np.isin(card.classes, card.unseen), 0, votes)
        votes /= votes.sum(1, keepdims=True)
        labels = votes.argmax(1)
        if self.decoder:
            labels = self.decoder.decode([votes], votes_per_step)[0]
            votes = self.decoder.adjusted(votes, votes_per_step)

        step_of_frame = resample(np.arange(len(recording)), recording.frames) // rows_per_vote
        frames = np.bincount(step_of_frame, minlength=len(votes))
        fps = np.array([recording.source_fps] if recording.fps else [], float)
        return StepPrediction(labels.astype(np.int16), votes, frames, fps)

    @one_thread()
    def predict_each(
        self, recordings: Sequence[Recording], standardised: Mapping[str, Tensor] | None = None
    ) -> list[StepPrediction]:
        """`predict_steps` for many recordings, side by side."""
        ready = standardised or {}
        found = in_parallel(lambda r: self.predict_steps(r, ready.get(r.name)), recordings)
        return list(with_progress(found, "Predicting", len(recordings)))

    def predict_held_out(self, name: str) -> Prediction:
        """The prediction for a labelled recording by a model that never saw its labels."""
        if name not in self.held_out:
            raise InputError(f"this model keeps no held-out prediction for '{name}'")
        return self.held_out[name].per_frame(name, self.card.classes)

    @property
    def fingerprint(self) -> str:
        """Changes with the card or any weight. A folder of predictions knows its model by it."""
        digest = hashlib.sha256(self.card.model_dump_json(exclude={"label_type"}).encode())
        weights = {key.removeprefix("predictor/"): array for key, array in self._weights().items()}
        for key in sorted(weights):
            digest.update(weights[key].tobytes())
        return digest.hexdigest()

    def save(self, folder: Path | str) -> None:
        weights = self._weights()
        for name, steps in self.held_out.items():
            weights |= {f"held out/{name}/{key}": array for key, array in steps._asdict().items()}
        if self.familiar:
            weights |= {f"familiar/{key}": array for key, array in self.familiar._asdict().items()}
        save_model(folder, KIND, self.card.model_dump(mode="json"), weights)

    @classmethod
    def load(cls, folder: Path | str, device: str = "auto") -> Model:
        folder = as_path("model", folder, "a model or the path of its folder")
        values, weights, version = load_model(folder, KIND)
        card = Card.parse(values, folder / CARD)
        if version == 1:
            weights = {_key_since_format_2(key): array for key, array in weights.items()}

        def part(prefix: str) -> dict[str, Array]:
            return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}

        kind, where = predictor_class(card.predictor), choose_device(device)
        try:
            tensors = {key: torch.from_numpy(array) for key, array in part("predictor/").items()}
            decoder = BoutDecoder.of(arrays) if (arrays := part("decoder/")) else None
            familiar = Familiar(**arrays) if (arrays := part("familiar/")) else None
            predictor = kind.load(tensors, card, where)
        except (KeyError, RuntimeError, TypeError) as error:
            raise InputError(f"these weights do not fit {CARD}", folder / WEIGHTS) from error
        names = sorted({key.rpartition("/")[0] for key in part("held out/")})
        held_out = {
            name: StepPrediction(*(weights[f"held out/{name}/{f}"] for f in StepPrediction._fields))
            for name in names
        }
        return cls(card, predictor, decoder, held_out, familiar)

    def _weights(self) -> dict[str, Array]:
        learnt = self.predictor.state_dict()
        weights = {
            f"predictor/{key}": value.detach().cpu().numpy() for key, value in learnt.items()
        }
        if self.decoder:
            weights |= {f"decoder/{key}": array for key, array in self.decoder.arrays().items()}
        return weights


class TrackModels(dict[str, Model]):
    """A model for each track of a dataset, by the track's name."""

    def save(self, folder: Path | str) -> None:
        check_destination(folder := as_path("folder", folder))
        with atomic_folder(folder) as draft:
            for track, model in self.items():
                model.save(draft / track)
            list_tracks(draft, self)


def _key_since_format_2(key: str) -> str:
    """In format 1, a decoder's weights lay among those of the predictor."""
    return key.replace(".", "/", 1) if key.startswith("decoder.") else f"predictor/{key}"
