"""The boundaries of one recording or file, with a model or without. Only a model needs torch."""

from __future__ import annotations  # Else `inspect.signature` asks for types not yet imported.

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import maximum_filter1d

from boutline.boundaries.contrast import REACH, THRESHOLD, WIDTH, Contrast, parse_contrasts
from boutline.boundaries.events import Boundaries
from boutline.boundaries.recursion import whole_scores
from boutline.boundaries.similarity import similarity_band, varying_share
from boutline.boundaries.steps import Steps
from boutline.core.arguments import check_optional
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.progress import note
from boutline.data.arrays import stored_array
from boutline.data.formats.npy import check_finite
from boutline.data.opening import read_features
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.sources import kind_of

if TYPE_CHECKING:
    from boutline.boundaries.model import BoundaryModel

STEP = 1 / 25
"""With no model, faster recordings are averaged to steps of about this many seconds."""
FLICKER = 0.02
"""The least change in a video's features, as a share of their mean square.

Compression alone moves those of a still picture by about half as much.
"""
MAX_DETAIL = 10


@dataclass(frozen=True, eq=False)
class Finding:
    """A recording's boundaries, with what is needed to plot them or write them out."""

    boundaries: Boundaries
    band: Array
    """(steps, width): the similarity of steps t and t + d."""
    step: float
    duration: float
    source_fps: float


def find_boundaries(
    source: Path | str | Array | Recording,
    model: BoundaryModel | Path | str | None = None,
    *,
    fps: float | None = None,
    detail: float = 0.0,
) -> Boundaries:
    """The event boundaries of a video, pose or feature file, or of a (time, dim) array.

    Times are in seconds; an array given without `fps` is timed in rows. A `detail` above 0 asks
    for finer events, and one below 0 for coarser.
    """
    check_request(fps, detail)
    if model is not None:
        from boutline.boundaries.model import BoundaryModel

        model = model if isinstance(model, BoundaryModel) else BoundaryModel.load(model)
    if isinstance(source, Path | str):
        return examine_file(Path(source), model, fps, detail).boundaries
    recording = source if isinstance(source, Recording) else _recording_of(source, fps)
    return examine(recording, model, detail).boundaries


def check_request(fps: float | None, detail: float) -> None:
    check_optional(float, fps=fps, detail=detail)
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f"the frame rate must be a number above 0, not {fps}")
    if not abs(detail) <= MAX_DETAIL:
        raise InputError(f"detail must lie between -{MAX_DETAIL} and {MAX_DETAIL}, not {detail}")


def examine_file(
    path: Path, model: BoundaryModel | None, fps: float | None, detail: float
) -> Finding:
    if not path.is_file():
        cause = "this is a folder. Name the files in it." if path.is_dir() else "no such file"
        raise InputError(cause, path)
    recording, recipe = read_features(path, model.card.recipe if model else _turned(path), fps)
    if not recording.fps:
        raise InputError("this file states no frame rate. Give one with --fps.", path)
    return examine(recording, model, detail, video=recipe.video is not None)


def examine(
    recording: Recording, model: BoundaryModel | None, detail: float, *, video: bool = False
) -> Finding:
    scan = next(model.scan([recording])) if model else None
    steps = scan.steps if scan else Steps.of(recording, STEP)
    band = similarity_band(steps.features, WIDTH)
    faintest = FLICKER / max(varying_share(steps.features), 1e-12) / 2**detail if video else 0
    if model and scan:
        # A model's matrices are standardised, so it sees events even where nothing happens.
        contrasts = whole_scores(Contrast(band).scores, len(band))
        eventful = maximum_filter1d(contrasts, 2 * REACH + 1) > faintest
        found, band = model.parse(scan, detail=detail), scan.band
        found = found[eventful[(found.times / steps.seconds).astype(int)]]
    else:
        found = parse_contrasts(band, max(THRESHOLD / 2**detail, faintest))
        found = found.timed(found.times * steps.seconds)
    return Finding(found, band, steps.seconds, steps.duration, recording.source_fps or 1.0)


def _turned(path: Path) -> Recipe | None:
    """The recipe for an array stored (dim, time), as MS-TCN's are.

    Outside such a dataset, it shows in values that resemble the next column's far more than the
    next row's.
    """
    if kind_of(path) != "array":
        return None
    values = stored_array(path)
    folder = path.absolute().parent
    if not (folder.name == "features" and (folder.parent / "groundTruth").is_dir()):
        corner = np.nan_to_num(values[:512, :512].astype(float), posinf=0, neginf=0)
        corner -= corner.mean(0)
        corner -= corner.mean(1, keepdims=True)
        down, across = (corner[1:] * corner[:-1]).sum(), (corner[:, 1:] * corner[:, :-1]).sum()
        if corner.shape[1] < 64 or across <= max(3 * down, 0.2 * (corner**2).sum()):
            return None
        note(f"{path}: reading this as {len(values)} features by {values.shape[1]} frames")
    return Recipe(width=len(values))


def _recording_of(values: Array, fps: float | None) -> Recording:
    try:
        features = np.asarray(values)
    except ValueError:
        raise InputError("features must be one array of shape (time, dim)") from None
    if features.ndim not in (1, 2) or not features.size or features.dtype.kind not in "biuf":
        shown = f"{features.dtype} of shape {features.shape}"
        raise InputError(f"features must be numbers of shape (time, dim), not {shown}")
    features = features.reshape(len(features), -1)
    check_finite(features, Path("the array"))
    return Recording("the array", features, fps)
