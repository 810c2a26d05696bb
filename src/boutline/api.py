"""The commands as Python functions. A dataset or a model may be given by its path."""

from __future__ import annotations  # Else `inspect.signature` asks for types not yet imported.

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from boutline.core.arguments import as_path, check_optional, check_whole_number, wrong_type
from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import exclusive, real_path
from boutline.core.progress import note
from boutline.core.track_folders import track_folders
from boutline.data.dataset import Dataset
from boutline.data.labels import MAIN_TRACK, Labels
from boutline.data.opening import open_dataset
from boutline.data.reading import read_sample
from boutline.data.recording import Recording
from boutline.data.subsets import choose_labelled, labelled_count
from boutline.predictions.manifest import read_manifest
from boutline.predictions.scoring import Scores, predicted_tracks, score_folder

if TYPE_CHECKING:
    from boutline.boundaries.model import BoundaryModel
    from boutline.segmentation.clips import Clip
    from boutline.segmentation.estimator import Segmenter
    from boutline.segmentation.model import Model, TrackModels
    from boutline.segmentation.predicting import Outcome
    from boutline.segmentation.suggestion import Suggestion

BOUNDARY_METHODS = ("uboco", "sboco")
MOST_CLIPS = 10_000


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
    track: str | None = None,
) -> Model | TrackModels | BoundaryModel:
    """Train a model, and save it in `output` if that is given.

    `labelled` is a share, a count or names; by default, every annotated training recording.
    The error is estimated unless there is a `split`, whose test list measures it. With an
    `output`, a run that was cut short goes on from its last checkpoint. A dataset with several
    tracks gives a model for each, unless `track` names one.
    """
    from boutline.segmentation.estimator import Segmenter
    from boutline.segmentation.model import TrackModels
    from boutline.segmentation.registry import METHODS

    check_optional(str, method=method, preset=preset, track=track)
    check_optional(Mapping, settings=settings)
    check_whole_number("selection", selection, 0)
    check_whole_number("seed", seed, 0, 2**32 - 1)
    if method not in (known := [*METHODS, *BOUNDARY_METHODS]):
        raise InputError(f"unknown method '{method}'. {did_you_mean(str(method), known)}")
    estimate = split is None if estimate is None else estimate
    segmenter = Segmenter(method, settings, seed, preset=preset, estimate=estimate)
    by_activity = method in METHODS and segmenter.resolved_settings()[0].activities
    dataset = _opened(dataset)
    tracks = [dataset.track_named(track)] if track or method not in METHODS else dataset.tracks
    parts = {name: dataset.only(name) for name in tracks}
    names = {
        t: _labelled(part, split, labelled, selection, by_activity) for t, part in parts.items()
    }
    if len(parts) > 1 and (empty := [name for name in parts if not names[name]]):
        raise InputError(
            f"no training recording is annotated on the track '{empty[0]}'", dataset.root
        )
    output = None if output is None else as_path("output", output)
    model: Model | TrackModels | BoundaryModel
    with _checkpoints(output) as folder:
        if method in METHODS:
            model = TrackModels()
            for name, part in parts.items():
                if len(parts) > 1:
                    note(f"Track {name}:")
                model[name] = segmenter.fit_dataset(
                    part, split, names[name], checkpoints=folder
                ).model_
            model = model if len(model) > 1 else segmenter.model_
        else:
            from boutline.boundaries.fitting import train as train_boundaries

            model = train_boundaries(
                dataset.only(track),
                "uboco" if method == "uboco" else "sboco",
                split=split,
                labelled=names[dataset.track_named(track)],
                seed=seed,
                preset=preset,
                changes=settings or {},
                checkpoints=folder,
            )
        if output:
            model.save(output)
    return model


def predict(
    model: Model | TrackModels | Segmenter | Path | str,
    dataset: Dataset | Path | str,
    output: Path | str,
    *,
    split: int | None = None,
    fps: float | None = None,
    shard: tuple[int, int] = (0, 1),
    shards: Sequence[Path | str] = (),
) -> Outcome:
    """Label every recording, or a split's test list, into the folder `output`.

    To share the work among machines, give each a `shard` (i, n) and a folder of its own. Then call
    this once more with those folders as `shards`, and it copies what they hold.
    """
    from boutline.segmentation.predicting import Scope, predict_folder, predict_tracks

    check_optional(float, fps=fps)
    if not (isinstance(shard, tuple) and len(shard) == 2):
        raise wrong_type("shard", "a pair of whole numbers", shard)
    if not isinstance(shards, list | tuple):
        raise wrong_type("shards", "a list of folders", shards)
    check_whole_number("the number of shards", shard[1], 1)
    check_whole_number("shard", shard[0], 0, shard[1] - 1)
    scope = Scope(
        split, fps and float(fps), shard, [as_path("shards", folder) for folder in shards]
    )
    models, output = _loaded(model), as_path("output", output)
    parts = {track: (one, _opened_for(one, dataset, fps)) for track, one in models.items()}
    if len(parts) > 1:
        return predict_tracks(parts, output, scope)
    return predict_folder(*next(iter(parts.values())), output, scope)


def suggest(
    dataset: Dataset | Path | str,
    model: Model | TrackModels | Segmenter | Path | str | None = None,
    *,
    count: int = 5,
    split: int | None = None,
    minutes: float | None = None,
    moments: int | None = None,
    clip_seconds: float = 2.0,
    seed: int = 0,
    fps: float | None = None,
    track: str | None = None,
) -> list[Suggestion] | list[Clip]:
    """What to annotate next, best first. A model adds what it is unsure of.

    It names `count` whole recordings, or else clips that last `minutes` in all, or else so many
    single `moments`. They are for one `track`, by default the first.
    """
    from boutline.segmentation.suggestion import rank

    check_whole_number("count", count, 1)
    check_whole_number("seed", seed, 0, 2**32 - 1)
    check_optional(float, fps=fps)
    check_optional(str, track=track)
    clips = _clips_asked_for(minutes, moments, clip_seconds)
    guide = None if model is None else _model_of(_loaded(model), track)
    dataset = _opened_for(guide, dataset, fps) if guide else _opened(dataset, fps).only(track)
    recordings = candidates(dataset, split)
    found: list[Any]
    if clips:
        found = clips_of(recordings, dataset, guide, *clips, seed, fps)
    else:
        ranked = rank(recordings, dataset, count, guide)
        found = [replace(one, name=dataset.recording_of(one.name)) for one in ranked]
    if not found:
        raise InputError("every recording is annotated, so there is none to suggest", dataset.root)
    return found


def clips_of(
    recordings: Sequence[Recording],
    dataset: Dataset,
    model: Model | None,
    seconds: float,
    count: int,
    seed: int = 0,
    fps: float | None = None,
) -> list[Clip]:
    """The clips that `suggest` names for a dataset of one track, or none if all is annotated."""
    from boutline.segmentation.clips import choose_clips

    recordings = [replace(r, fps=r.fps or fps) for r in recordings]
    found = choose_clips(recordings, dataset, seconds, count, model, seed)
    return [replace(clip, name=dataset.recording_of(clip.name)) for clip in found]


def candidates(dataset: Dataset, split: int | None = None) -> list[Recording]:
    """The recordings from which `suggest` chooses, with one view of each."""
    views = {dataset.recording_of(name): name for name in reversed(dataset.split(split).train)}
    return list(read_sample(dataset, [*views.values()][::-1]).values())


def score(
    dataset: Dataset | Path | str,
    predictions: Path | str,
    *,
    split: int | None = None,
    ignore: Sequence[str] | None = None,
    track: str | None = None,
) -> Scores:
    """Score a folder of predictions on one `track`, by default the first that it has.

    `ignore` defaults to the dataset's background classes.
    """
    check_optional(str, track=track)
    if ignore is not None and not _is_names(ignore):
        raise wrong_type("ignore", "a list of class names", ignore)
    dataset, folder = _opened(dataset), as_path("predictions", predictions)
    folders = predicted_tracks(dataset, folder)
    track = dataset.track_named(track or next(iter(folders)))
    if track not in folders and (len(folders) > 1 or read_manifest(folder)):
        raise InputError(f"it has no track '{track}', only {', '.join(folders)}", folder)
    return score_folder(dataset.only(track), folders.get(track, folder), split, ignore)


def _clips_asked_for(
    minutes: float | None, moments: int | None, clip_seconds: float
) -> tuple[float, int] | None:
    """The seconds of each clip, and their number."""
    check_optional(float, minutes=minutes, clip_seconds=clip_seconds)
    if moments is not None:
        if minutes is not None:
            raise InputError("ask for minutes of clips or for single moments, not for both")
        check_whole_number("moments", moments, 1, MOST_CLIPS)
        return 0, moments
    if minutes is None:
        return None
    if not (minutes > 0 and clip_seconds > 0 and 60 * minutes <= MOST_CLIPS * clip_seconds):
        raise InputError(
            f"minutes and seconds must be above 0, and give at most {MOST_CLIPS} clips"
        )
    seconds = min(clip_seconds, 60 * minutes)
    return seconds, int(60 * minutes / seconds + 1e-6)


def _is_names(value: object) -> bool:
    listed = isinstance(value, Collection) and not isinstance(value, str)
    return listed and all(isinstance(name, str) for name in cast(Collection, value))


def _loaded(model: Model | TrackModels | Segmenter | Path | str) -> Mapping[str, Model]:
    """By track."""
    from boutline.segmentation.model import Model, TrackModels

    model = getattr(model, "model_", model)
    if isinstance(model, TrackModels):
        return model
    if isinstance(model, Model):
        return {model.card.track: model}
    folder = as_path("model", model, "a model or the path of its folder")
    return {
        track: Model.load(part) for track, part in (track_folders(folder) or {"": folder}).items()
    }


def _model_of(models: Mapping[str, Model], track: str | None) -> Model:
    """The model of this `track`, or for None the first."""
    named = {model.card.track or MAIN_TRACK: model for model in models.values()}
    if track is not None and track not in named:
        raise InputError(f"the model has no track '{track}'. {did_you_mean(track, named)}")
    return named[track or next(iter(named))]


def _opened(dataset: Dataset | Path | str, fps: float | None = None) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else open_dataset(dataset, fps=fps)


def _opened_for(model: Model, dataset: Dataset | Path | str, fps: float | None = None) -> Dataset:
    """With the features that `model` was trained on."""
    track = model.card.track or None
    if isinstance(dataset, Dataset):
        part = dataset.only(track if track in dataset.tracks else None)
        if part.recipe == model.card.recipe:
            return part
    source = dataset.root if isinstance(dataset, Dataset) else dataset
    return open_dataset(source, model.card.recipe, fps=fps, track=track).only(None)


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
        views: dict[str, list[Labels]] = {}
        for name in annotated:
            if (known := dataset.labels(name)) is not None:
                views.setdefault(dataset.recording_of(name), []).append(known)
        labels = {name: np.concatenate(found) for name, found in views.items()}
        count = labelled_count(wanted, len({*map(dataset.recording_of, annotated)}))
        wanted = choose_labelled(labels, count, selection, by_activity=by_activity)
    if not _is_names(wanted):
        raise wrong_type("labelled", "a share, a count or a list of names", wanted)
    chosen = []
    for name in wanted:
        if not (
            found := [view for view in annotated if name in (view, dataset.recording_of(view))]
        ):
            cause = (
                f"'{name}' is not an annotated training recording. {did_you_mean(name, annotated)}"
            )
            raise InputError(cause, dataset.root)
        chosen += found
    return chosen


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
