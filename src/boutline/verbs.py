"""The commands as Python functions. A dataset or a model may be given by its path."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boutline.data.dataset import Dataset
from boutline.data.opening import open_dataset
from boutline.data.subsets import choose_labelled, labelled_count
from boutline.errors import InputError
from boutline.errors import suggest as nearest
from boutline.progress import track
from boutline.scoring import Scores, score_folder

if TYPE_CHECKING:
    from boutline.boundaries.model import BoundaryModel
    from boutline.predicting import Outcome
    from boutline.segmentation.model import Model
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
    from boutline.segmentation import catalogue
    from boutline.segmentation.presets import settings_from

    if method not in (known := [*catalogue.names(), *BOUNDARY_METHODS]):
        raise InputError(f"unknown method '{method}'. {nearest(method, known)}")
    resolved = None if method in BOUNDARY_METHODS else settings_from(preset, settings or {})
    dataset = _opened(dataset)
    names = _labelled(dataset, split, labelled, selection, bool(resolved and resolved.activities))
    model: Model | BoundaryModel
    with _checkpoints(Path(output) if output else None) as folder:
        if resolved:
            from boutline.segmentation.fitting import train as train_segmentation

            model = train_segmentation(
                dataset,
                method,
                resolved,
                split=split,
                labelled=names,
                seed=seed,
                estimate=split is None if estimate is None else estimate,
                checkpoints=folder,
            )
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
                checkpoint=folder and folder / f"{method}.safetensors",
            )
        if output:
            model.save(Path(output))
    return model


def predict(
    model: "Model | Path | str",
    dataset: Dataset | Path | str,
    output: Path | str,
    *,
    split: int | None = None,
    fps: float | None = None,
) -> "Outcome":
    """Label every recording, or a split's test list, into the folder `output`."""
    from boutline.predicting import predict_folder
    from boutline.segmentation.model import Model

    model = model if isinstance(model, Model) else Model.load(model)
    return predict_folder(model, _opened_for(model, dataset, fps), Path(output), split, fps)


def suggest(
    dataset: Dataset | Path | str,
    model: "Model | Path | str | None" = None,
    *,
    count: int = 5,
    split: int | None = None,
) -> "list[Suggestion]":
    """The recordings to annotate next, best first. A model adds what it is unsure of."""
    from boutline.segmentation.model import Model
    from boutline.segmentation.suggestion import rank

    if count < 1:
        raise InputError(f"the count must be 1 or more, not {count}")
    model = Model.load(model) if isinstance(model, Path | str) else model
    dataset = _opened_for(model, dataset) if model else _opened(dataset)
    recordings = [dataset.read(name) for name in track(dataset.split(split).train, "Reading")]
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
    return score_folder(_opened(dataset), Path(predictions), split, ignore)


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
    if isinstance(wanted, str | int):
        labels = {name: own for name in annotated if (own := dataset.labels(name)) is not None}
        count = labelled_count(wanted, len(annotated))
        return choose_labelled(labels, count, selection, by_activity=by_activity)
    for name in wanted:
        if name not in annotated:
            cause = f"'{name}' is not an annotated training recording. {nearest(name, annotated)}"
            raise InputError(cause, dataset.root)
    return list(wanted)


@contextmanager
def _checkpoints(output: Path | None) -> Iterator[Path | None]:
    """A hidden folder beside `output` that one process holds, and that goes on success."""
    if output is None:
        yield None
        return
    from filelock import FileLock, Timeout

    from boutline.store import check_destination

    check_destination(output)
    output = output.resolve()
    folder = output.with_name(f".{output.name}.checkpoints")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError("another process is training this model", output) from None
    finished = False
    try:
        yield folder
        finished = True
    finally:
        lock.release()
        if finished or not any(folder.glob("*.safetensors")):
            shutil.rmtree(folder, ignore_errors=True)
