"""`Segmenter`, the one way into training: for arrays, for the commands and for the workflow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from boutline.core.arguments import check_optional, check_whole_number, wrong_type
from boutline.core.arrays import Array
from boutline.core.errors import InputError, did_you_mean
from boutline.core.progress import note
from boutline.data.dataset import Dataset
from boutline.data.labels import MAIN_TRACK, UNANNOTATED, Labels, is_annotated
from boutline.data.reading import read_all, read_sample
from boutline.data.recording import Recording
from boutline.metrics.segments import score
from boutline.nn.devices import describe_device
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.familiarity import Familiar
from boutline.segmentation.fitting import Fitter
from boutline.segmentation.holding_out import estimate_error
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.model import Model
from boutline.segmentation.registry import METHODS
from boutline.segmentation.settings import MethodSettings


@dataclass(eq=False)
class Segmenter:
    """Labels every frame of many recordings, given the labels of a few. It follows scikit-learn.

    `X` is a list with an array or DataFrame of the shape (time, features) for each recording.
    `y` is a list with, for each recording, either a label per frame or None. Labels are text or
    whole numbers, and a frame that was not annotated has None, NaN or −1.

    After `fit`, the trained model is `model_`.
    """

    method: str = "boutline"
    settings: Mapping[str, Any] | None = None
    """Changes to the method's settings, with nested or dotted keys."""
    seed: int = 0
    _: KW_ONLY
    preset: str | None = None
    """A paper's settings for a benchmark, which `settings` then change."""
    fps: float | None = None
    """Frames per second of `X`. With it, no step lasts longer than 0.7 seconds."""
    ignore: Sequence[Any] = ()
    """The classes of `y` that Edit and F1 leave out, such as a background."""
    estimate: bool = False
    """Whether `fit` estimates the error, by holding out the labelled recordings in turn."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the labels in `y`, and from all the recordings in `X`."""
        from boutline.segmentation.arrays import ArrayDataset

        if not isinstance(self.ignore, list | tuple):
            raise wrong_type("ignore", "a list of classes", self.ignore)
        dataset = ArrayDataset.of(X, y, self.fps, self.ignore)
        self.fit_dataset(dataset)
        self._update_card(label_type=type(dataset.values[0]).__name__)
        return self

    def predict(self, X: Any) -> list[Array]:
        """For each recording, a (time,) array of labels."""
        classes = self.classes_
        return [classes[self.model_.predict(recording).labels] for recording in self._read(X)]

    def predict_proba(self, X: Any) -> list[Array]:
        """For each recording, (time, classes) probabilities in the order of `classes_`."""
        return [self.model_.predict(recording).probabilities for recording in self._read(X)]

    def score(self, X: Any, y: Any) -> float:
        """The share of the annotated frames that are predicted correctly, from 0 to 1."""
        return self.evaluate(X, y)["accuracy"] / 100

    def evaluate(self, X: Any, y: Any) -> dict[str, float]:
        """`f1_10`, `f1_25`, `f1_50`, `edit` and `accuracy` in percent, as `boutline score`."""
        from boutline.segmentation.arrays import read_labels

        recordings, card = self._read(X), self.model_.card
        _, truth = read_labels(y, recordings, self.classes_.tolist())
        annotated = [recording for recording in recordings if recording.name in truth]
        pairs = [(truth[r.name], self.model_.predict(r).labels) for r in annotated]
        return score(pairs, [card.classes.index(name) for name in card.ignore])

    def save(self, folder: Path | str) -> None:
        """Write a model folder, which `Segmenter.load` and the commands read."""
        self._fitted().save(folder)

    @classmethod
    def load(cls, folder: Path | str, device: str = "auto") -> Self:
        model = Model.load(folder, device)
        card = model.card
        segmenter = cls(card.method, card.settings, card.seed, fps=card.recipe.fps)
        segmenter.ignore, segmenter.model_ = card.ignore, model
        return segmenter

    @property
    def classes_(self) -> Array:
        card = self._fitted().card
        readers: dict[str, Any] = {"str": str, "int": int, "bool": "True".__eq__}
        return np.array([readers[card.label_type](name) for name in card.classes])

    def fit_dataset(
        self,
        dataset: Dataset,
        split: int | None = None,
        labelled: Sequence[str] | None = None,
        *,
        track: str | None = None,
        checkpoints: Path | None = None,
        before_estimate: Callable[[Model], object] = lambda model: None,
    ) -> Self:
        """Learn one track from a split's training list. Only the `labelled` have their labels read.

        With a folder for `checkpoints`, the same call goes on after an interruption.
        `before_estimate` is handed the model as soon as it is fitted.
        """
        settings, unread = self.resolved_settings()
        if unread:
            note(f"The method '{self.method}' does not read these settings: {', '.join(unread)}.")
        dataset, track = dataset.only(track), dataset.track_named(track)
        names = dataset.split(split).train
        read = read_sample if METHODS.find(self.method).samples else read_all
        recordings = read(dataset, names, labelled)
        labels = _tracked_labels(recordings, dataset)
        finer = dataset.fine_enough_for([y for n in labels if (y := dataset.labels(n)) is not None])
        if finer is not dataset:
            recordings.clear()  # so that both rates are never in memory at once
            dataset, recordings = finer, read(finer, names, labelled)
            labels = _tracked_labels(recordings, dataset)

        corpus = Corpus.of(
            list(recordings.values()), dataset.tracks[track], dataset.recipe, settings
        )
        corpus = replace(corpus, has_groups=dataset.has_groups)
        fitter = Fitter(self.method, corpus, settings, int(self.seed))
        window = fitter.window(labels)
        note(f"{len(labels)} of {len(names)} recordings are labelled; a step pools {window}.")
        precision = getattr(settings, "precision", None)  # Only networks have one.
        note(
            f"Training on {describe_device(corpus.device, precision) if precision else 'the CPU'}."
        )
        familiar = Familiar.of([recordings[name] for name in labels], list(recordings.values()))
        self.model_ = replace(fitter.fit(labels, checkpoints), familiar=familiar)
        self._update_card(track="" if track == MAIN_TRACK else track)
        before_estimate(self.model_)
        if self.estimate:
            estimate, held_out = estimate_error(fitter, dataset, recordings, labels, checkpoints)
            self.model_ = replace(self.model_, held_out=held_out)
            self._update_card(estimate=estimate)
        return self

    def fit_corpus(self, corpus: Corpus, labels: Mapping[str, Labels], context: Context) -> Self:
        """Learn from features that are loaded already, as many runs of the workflow share them.

        The `context` gives the seed, and its observer is handed the model as it stands.
        """
        fitter = Fitter(self.method, corpus, self.resolved_settings()[0], context.seed)
        self.model_ = fitter.fit_in(context, labels)
        return self

    def resolved_settings(self) -> tuple[MethodSettings, list[str]]:
        """The method's settings, and the changed keys that it does not read."""
        if not isinstance(self.method, str):
            raise wrong_type("method", "the name of a method", self.method)
        check_optional(str, preset=self.preset)
        check_optional(Mapping, settings=self.settings)
        check_whole_number("seed", self.seed, 0, 2**32 - 1)
        return resolve_settings(
            METHODS.find(self.method).settings, self.preset, self.settings or {}
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in (known := self.get_params()):
                raise InputError(f"unknown parameter '{name}'. {did_you_mean(name, known)}")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        """For cross-validation. Inheriting these would make every command import scikit-learn."""
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def _update_card(self, **changes: Any) -> None:
        self.model_ = replace(self.model_, card=self.model_.card.model_copy(update=changes))

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise InputError("this Segmenter is not fitted yet. Call `fit` or `Segmenter.load`.")
        return self.model_

    def _read(self, X: Any) -> list[Recording]:
        from boutline.segmentation.arrays import read_recordings

        return read_recordings(X, self._fitted().card.recipe)


def _tracked_labels(recordings: Mapping[str, Recording], dataset: Dataset) -> dict[str, Labels]:
    """The (rows,) labels of a one-track dataset's recordings, where those are tracked."""
    labels = {
        name: np.where(recording.untracked, UNANNOTATED, recording.labels)
        for name, recording in recordings.items()
        if recording.labels is not None
    }
    labels = {name: known for name, known in labels.items() if is_annotated(known)}
    if not labels:
        lost = any(r.labels is not None and r.untracked.any() for r in recordings.values())
        cause = "no training recording has an annotated frame" + " that is tracked" * lost
        raise InputError(cause, dataset.root)
    return labels
