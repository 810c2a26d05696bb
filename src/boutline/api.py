"""The commands as Python functions. A dataset or a model may be given by its path."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from boutline.core.arguments import as_path, check_optional, check_whole_number, wrong_type
from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import exclusive, real_path
from boutline.core.progress import with_progress
from boutline.data.dataset import Dataset
from boutline.data.opening import open_dataset
from boutline.data.subsets import choose_labelled, labelled_count
from boutline.predictions.scoring import Scores, score_folder

if TYPE_CHECKING:
    from boutline.boundaries.model import BoundaryModel
    from boutline.segmentation.estimator import Segmenter
    from boutline.segmentation.model import Model
    from boutline.segmentation.predicting import Outcome
    from boutline.segmentation.suggestion import Suggestion

BOUNDARY_METHODS = ("uboco", "sboco")


def train(
    dataset: Dataset | Path | str,
    output: Path | str | None = None,
    *,
    method: str = "boutline",
    split: int | None = None,
    labelled: str | int | Sequence[str] | None = None,
    selection: int = 1,
    seed: int = 0,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    estimate: bool | None = None,
) -> "Model | BoundaryModel":
    """Train a model, and save it in `output` if that is given.

    `labelled` is a share, a count or names; by default, every annotated training recording.
    The error is estimated unless there is a `split`, whose test list measures it. With an
    `output`, a run that was cut short goes on from its last checkpoint.
    """
    from boutline.segmentation.estimator import Segmenter
    from boutline.segmentation.registry import METHODS

    check_optional(str, method=method, preset=preset)
    check_optional(Mapping, settings=settings)
    check_whole_number("selection", selection, 0)
    check_whole_number("seed", seed, 0, 2**32 - 1)
    if method not in (known := [*METHODS, *BOUNDARY_METHODS]):
        raise InputError(f"unknown method '{method}'. {did_you_mean(str(method), known)}")
    estimate = split is None if estimate is None else estimate
    segmenter = Segmenter(method, settings, seed, preset=preset, estimate=estimate)
    by_activity = method in METHODS and segmenter.resolved_settings()[0].activities
    dataset = _opened(dataset)
    names = _labelled(dataset, split, labelled, selection, by_activity)
    output = None if output is None else as_path("output", output)
    model: Model | BoundaryModel
    with _checkpoints(output) as folder:
        if method in METHODS:
            model = segmenter.fit_dataset(dataset, split, names, checkpoints=folder).model_
        else:
            from boutline.boundaries.fitting import train as train_boundaries

            model = train_boundaries(
                dataset,
                "uboco" if method == "uboco" else "sboco",
                split=split,
                labelled=names,
                seed=seed,
                preset=preset,
                changes=settings or {},
                checkpoints=folder,
            )
        if output:
            model.save(output)
    return model


def predict(
    model: "Model | Segmenter | Path | str",
    dataset: Dataset | Path | str,
    output: Path | str,
    *,
    split: int | None = None,
    fps: float | None = None,
) -> "Outcome":
    """Label every recording, or a split's test list, into the folder `output`."""
    from boutline.segmentation.predicting import predict_folder

    check_optional(float, fps=fps)
    model, output = _loaded(model), as_path("output", output)
    return predict_folder(model, _opened_for(model, dataset, fps), output, split, fps)


def suggest(
    dataset: Dataset | Path | str,
    model: "Model | Segmenter | Path | str | None" = None,
    *,
    count: int = 5,
    split: int | None = None,
) -> "list[Suggestion]":
    """The recordings to annotate next, best first. A model adds what it is unsure of."""
    from boutline.segmentation.suggestion import rank

    check_whole_number("count", count, 1)
    model = None if model is None else _loaded(model)
    dataset = _opened_for(model, dataset) if model else _opened(dataset)
    recordings = [
        dataset.read(name) for name in with_progress(dataset.split(split).train, "Reading")
    ]
    if found := rank(recordings, dataset, count, model):
        return found
    raise InputError("every recording is annotated, so there is none to suggest", dataset.root)


def score(
    dataset: Dataset | Path | str,
    predictions: Path | str,
    *,
    split: int | None = None,
    ignore: Sequence[str] | None = None,
) -> Scores:
    """Score a folder of predictions. `ignore` defaults to the dataset's background classes."""
    if ignore is not None and not _is_names(ignore):
        raise wrong_type("ignore", "a list of class names", ignore)
    return score_folder(_opened(dataset), as_path("predictions", predictions), split, ignore)


def _is_names(value: object) -> bool:
    listed = isinstance(value, Collection) and not isinstance(value, str)
    return listed and all(isinstance(name, str) for name in cast(Collection, value))


def _loaded(model: "Model | Segmenter | Path | str") -> "Model":
    from boutline.segmentation.model import Model

    model = getattr(model, "model_", model)
    return model if isinstance(model, Model) else Model.load(cast(Path, model))


def _opened(dataset: Dataset | Path | str) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else open_dataset(dataset)


def _opened_for(model: "Model", dataset: Dataset | Path | str, fps: float | None = None) -> Dataset:
    """With the features that `model` was trained on."""
    if isinstance(dataset, Dataset) and dataset.recipe == model.card.recipe:
        return dataset
    source = dataset.root if isinstance(dataset, Dataset) else dataset
    return open_dataset(source, model.card.recipe, fps=fps)


def _labelled(
    dataset: Dataset,
    split: int | None,
    wanted: str | int | Sequence[str] | None,
    selection: int,
    by_activity: bool,
) -> list[str]:
    annotated = [name for name in dataset.split(split).train if name in dataset.annotated]
    if wanted is None or not annotated:
        return annotated
    if isinstance(wanted, str | int | np.integer):
        labels = {name: y for name in annotated if (y := dataset.labels(name)) is not None}
        count = labelled_count(wanted, len(annotated))
        return choose_labelled(labels, count, selection, by_activity=by_activity)
    if not _is_names(wanted):
        raise wrong_type("labelled", "a share, a count or a list of names", wanted)
    for name in wanted:
        if name not in annotated:
            cause = (
                f"'{name}' is not an annotated training recording. {did_you_mean(name, annotated)}"
            )
            raise InputError(cause, dataset.root)
    return list(wanted)


@contextmanager
def _checkpoints(output: Path | None) -> Iterator[Path | None]:
    """A hidden folder beside `output` that one process holds, and that goes on success."""
    if output is None:
        yield None
        return
    from boutline.core.model_folder import check_destination

    check_destination(output)
    output = real_path(output)
    folder, finished = output.with_name(f".{output.name}.checkpoints"), False
    with (
        ExitStack() as clean_up,
        exclusive(folder / "lock", InputError("another process is training this model", output)),
    ):

        @clean_up.callback  # which runs once the lock is released
        def remove_unless_needed() -> None:
            if finished or not any(folder.glob("*.safetensors")):
                shutil.rmtree(folder, ignore_errors=True)

        yield folder
        finished = True
