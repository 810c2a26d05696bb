"""A video as a recording. Its features are computed once, and kept in the user's cache."""

from __future__ import annotations  # Else `inspect.signature` asks for types not yet imported.

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import atomic_file
from boutline.core.progress import note, with_progress
from boutline.data.recording import Recording
from boutline.data.video_recipe import VideoRecipe

if TYPE_CHECKING:
    from boutline.data.video.frames import Timeline
    from boutline.data.video.network import ImageNetwork

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "3gp avi flv h264 m2ts m4v mkv mov mp4 mpeg mpg mts ogv ts webm wmv".split()  # noqa: SIM905
)
REVISION = 1
"""Raise it when the same video and recipe give other features. The cache's keys hold it too."""
MAX_ROWS = 2_000_000
"""Nearly six days at four rows a second, and 16 GB of ResNet-50 features."""
LONG = 400
"""From this many pictures on, a video gets a progress bar."""
PART = 1024
"""An unfinished video's features are saved after this many pictures, which are whole batches."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def video_timeline(path: Path) -> Timeline:
    """A video's `frames`, `fps` and `duration`, from its timestamps alone. Nothing is decoded."""
    _require("av")
    from boutline.data.video.frames import read_timeline

    return read_timeline(path)


def read_video(path: Path, recipe: VideoRecipe | None = None, *, cache: bool = True) -> Recording:
    """The features of a video, about `recipe.fps` rows a second.

    The duration is cut into equal steps, and each row describes the picture on screen in the
    middle of its step: 0.125 + 0.25 j for ten seconds. `frames` are as many as the file has, and
    are spread evenly, so frame i means the time i / `source_fps` even at a variable rate.
    """
    recipe = (recipe or VideoRecipe()).located(Path())
    stored = _through_cache(path, recipe) if cache else _compute(path, recipe)
    features, frames, fps = stored["features"], int(stored["frames"]), float(stored["fps"])
    return Recording(path.stem, features, fps * len(features) / frames, source_frames=frames)


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("BOUTLINE_CACHE") or Path(home, "boutline")).expanduser()


def model_identity(recipe: VideoRecipe) -> str:
    """A hub model's name, or the hashes of a local one's settings and weights."""
    folder = Path(recipe.model)
    files = sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")])
    return " ".join(_hash_of_version(file, _version(file)) for file in files) or recipe.model


def _require(package: str) -> None:
    if not find_spec(package):
        raise InputError(
            "video needs more packages. In Boutline's checkout: pip install '.[video]'"
        )


def _version(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


@lru_cache(64)
def _hash_of_version(path: Path, version: tuple[int, ...]) -> str:
    return _hash(path)


def _through_cache(path: Path, recipe: VideoRecipe) -> dict[str, Array]:
    version = _version(path)
    key = [REVISION, _hash(path), recipe.model_dump() | {"model": model_identity(recipe)}]
    name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    entry = cache_folder() / "video" / f"{name}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(entry)
    stored = _compute(path, recipe, parts := entry.with_suffix(".parts"))
    if _version(path) != version:
        shutil.rmtree(parts, ignore_errors=True)
        raise InputError("the file changed while it was read. Try again once it is whole.", path)
    try:
        with atomic_file(entry) as draft:
            save_file(stored, draft)
        shutil.rmtree(parts, ignore_errors=True)
    except (OSError, SafetensorError) as error:
        note(f"The features were not cached ({error}). BOUTLINE_CACHE can name another folder.")
    return stored


@lru_cache(1)
def _network(recipe: VideoRecipe, identity: str) -> ImageNetwork:
    from boutline.data.video.network import ImageNetwork

    return ImageNetwork(recipe)


def _compute(path: Path, recipe: VideoRecipe, parts: Path | None = None) -> dict[str, Array]:
    """With a folder for its `parts`, a run that was cut short goes on after the last whole one."""
    timeline = video_timeline(path)
    from boutline.data.video.frames import pictures

    rows = max(1, round(timeline.duration * recipe.fps))
    if rows > MAX_ROWS:
        raise InputError(f"{rows:,} rows of features is past the limit of {MAX_ROWS:,}", path)
    if timeline.claimed > timeline.frames + 1:
        note(f"{path}: read {timeline.frames} frames, where the header lists {timeline.claimed}")
    shown = timeline.shown_at((np.arange(rows) + 0.5) * timeline.duration / rows)
    wanted, starts = np.unique(shown, return_index=True)

    _require("transformers")
    network = _network(recipe, model_identity(recipe))

    def describe(first: int) -> Iterator[Array]:
        if first < len(wanted):
            yield from network.describe(pictures(path, timeline, wanted[first:], recipe.size))

    described = _resumed(describe, parts) if parts else describe(0)
    if len(wanted) >= LONG:
        described = with_progress(described, path.name, len(wanted))
    features = np.empty((rows, network.width), np.float32)
    for row, start, end in zip(described, starts, [*starts[1:], rows], strict=True):
        features[start:end] = row
    return {
        "features": features,
        "frames": np.array(timeline.frames),
        "fps": np.array(timeline.fps),
    }


def _resumed(describe: Callable[[int], Iterator[Array]], folder: Path) -> Iterator[Array]:
    """The rows that `folder` has, and then those that `describe` gives from there on."""
    done = 0
    with suppress(OSError, SafetensorError):
        while True:
            yield from load_file(folder / f"{done}.safetensors")["rows"]
            done += PART
    part = []
    for row in describe(done):
        part.append(row)
        if len(part) == PART:
            file = folder / f"{done}.safetensors"
            with suppress(OSError, SafetensorError), atomic_file(file) as draft:
                save_file({"rows": np.stack(part)}, draft)
            done, part = done + PART, []
        yield row
