"""Kinetics-GEBD, as the user has placed it. Any of its clips may be missing or broken.

k400_{train,val}_raw_annotation.pkl    the annotations; or those that the release's notebook makes
videos/**/<id>.mp4                     or <id>_<start>_<end>.mp4
tsn/**/<id>.npy                        optional (time, dim) features
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from boutline.core.errors import InputError
from boutline.data.benchmarks.kinetics_marks import LEAST_RATERS, Mark, boundaries_of
from boutline.data.formats.npy import check_finite, open_array
from boutline.data.formats.unpickle import loads_plain
from boutline.data.recording import Recording
from boutline.data.truth import Truth
from boutline.data.video import SUFFIXES, read_video, video_timeline
from boutline.data.video_recipe import VideoRecipe

Part = Literal["train", "val"]
Source = Literal["videos", "tsn"]

PARTS: tuple[Part, ...] = ("train", "val")
RAW = "_raw_annotation.pkl"
MEASURED = {"fps", "num_frames", "video_duration", "f1_consis_avg"}
TSN_FPS = 4.0
SLACK = 1.0
"""Seconds by which a clip may differ from its annotated duration."""


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    video_duration: float = Field(gt=0, le=86_400)
    f1_consis_avg: float = Field(allow_inf_nan=True)
    substages_timestamps: list[list[float]]


class _RawRecord(_Record):
    substages_timestamps: list[list[Mark]]  # type: ignore[assignment]


def annotation_file(root: Path, part: Part) -> Path:
    """The file that the release's notebook has prepared if it is there, and else the raw one."""
    prepared = root / f"k400_mr345_{part}_min_change_duration0.3.pkl"
    return prepared if prepared.is_file() else root / f"k400_{part}{RAW}"


def read_annotations(path: Path) -> dict[str, Truth]:
    """What the raters marked, by video id. A video that nobody rated is left out.

    So is, of a raw file, a video that has too few raters or lacks one of the `MEASURED` facts.
    """
    records, is_raw = loads_plain(path.read_bytes(), path), path.name.endswith(RAW)
    if not isinstance(records, dict) or not records:
        raise InputError("expected a dict from video id to annotation", path)
    truths = {}
    for name, values in records.items():
        if is_raw and isinstance(values, dict) and not values.keys() >= MEASURED:
            continue
        try:
            record = (_RawRecord if is_raw else _Record).model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, (name, *fault["loc"])))
            raise InputError(f"{key}: {fault['msg']}", path) from None
        duration, raters = record.video_duration, record.substages_timestamps
        if isinstance(record, _RawRecord):
            raters = [boundaries_of(marks, duration) for marks in record.substages_timestamps]
        if len(raters) >= (LEAST_RATERS if is_raw else 1):
            truths[str(name)] = Truth(duration, raters, record.f1_consis_avg)
    if not truths:
        raise InputError("no video in it has a usable annotation", path)
    return truths


def find_clips(root: Path, source: Source) -> dict[str, Path]:
    """The files of one source, by video id. Of several for one id, the largest."""
    suffixes = SUFFIXES if source == "videos" else {".npy"}
    clips: dict[str, Path] = {}
    for folder, _, names in sorted(os.walk(root / source, followlinks=True)):
        for path in (Path(folder, name) for name in sorted(names)):
            if path.suffix.lower() in suffixes and path.exists():
                name = re.sub(r"_\d{6}_\d{6}$", "", path.stem)
                if name not in clips or path.stat().st_size > clips[name].stat().st_size:
                    clips[name] = path
    return clips


@dataclass
class Losses:
    """The annotated clips that gave no features."""

    missing: list[str] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    """The cause, by video id."""


def read_clips(
    truths: Iterable[tuple[str, Truth]],
    files: Mapping[str, Path],
    recipe: VideoRecipe,
    losses: Losses,
) -> Iterator[Recording]:
    """Each clip that can be read. The others are entered in `losses`."""
    for name, truth in truths:
        if name not in files:
            losses.missing.append(name)
            continue
        path = files[name]
        try:
            if path.suffix.lower() == ".npy":
                recording = _read_tsn(path, truth.duration)
            else:
                recording = _read_clip(path, truth.duration, recipe)
        except InputError as error:
            if not str(error).startswith(f"{path}: "):  # not this clip's fault, but the model's
                raise
            losses.broken[name] = str(error).removeprefix(f"{path}: ")
        else:
            yield replace(recording, name=name)


def _read_clip(path: Path, duration: float, recipe: VideoRecipe) -> Recording:
    """Refuse a partial download, or the whole upload, whose times the annotation does not fit."""
    found = video_timeline(path).duration
    if abs(found - duration) > SLACK:
        raise InputError(f"it lasts {found:.1f} s, and the annotated clip {duration:.1f} s", path)
    return read_video(path, recipe, cache=False)


def _read_tsn(path: Path, duration: float) -> Recording:
    """Rows at `TSN_FPS`, less any padding by the last row; or else rows that span the clip."""
    features = open_array(path)
    check_finite(features, path)
    rows = max(1, round(duration * TSN_FPS))
    if (features[rows:] == features[-1]).all():
        features = features[:rows]
    near = abs(len(features) / TSN_FPS - duration) <= 2 / TSN_FPS
    return Recording(
        path.stem, features.astype("f4"), TSN_FPS if near else len(features) / duration
    )
