"""Arrays and DataFrames in memory, checked and offered as a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from boutline.core.arguments import wrong_type
from boutline.core.arrays import Array
from boutline.core.errors import InputError, did_you_mean
from boutline.core.limits import check_limit
from boutline.data.dataset import Dataset
from boutline.data.formats.npy import check_finite
from boutline.data.labels import MAIN_TRACK, UNANNOTATED, Labels, Track
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording

NO_LABEL = ("", -1)
"""Besides None and NaN, these mark a frame that is not annotated. −1 is scikit-learn's mark."""


@dataclass(kw_only=True, eq=False)
class ArrayDataset(Dataset):
    recordings: dict[str, Recording]
    stated: Recipe
    values: list[Any]
    """Each class as `y` has it."""

    @classmethod
    def of(cls, X: Any, y: Any, fps: float | None, ignore: Sequence[Any]) -> ArrayDataset:
        first = _listed("X", X)[0]
        width = _features("X[0]", first, ()).shape[1]
        recipe = Recipe.parse({"width": width, "fps": fps, "source_fps": fps})
        recipe = recipe.changed({"columns": _column_names(first)})
        recordings = read_recordings(X, recipe)
        values, labels = read_labels(y, recordings)
        classes, ignored = tuple(map(str, values)), tuple(map(str, ignore))
        for name in ignored:
            if name not in classes:
                cause = f"cannot ignore unknown class '{name}'. {did_you_mean(name, classes)}"
                raise InputError(cause)
        return cls(
            root=Path("y"),
            names=tuple(recording.name for recording in recordings),
            annotated=tuple(labels),
            tracks={MAIN_TRACK: Track(classes, ignored)},
            recordings={r.name: r.with_labels(labels.get(r.name)) for r in recordings},
            stated=recipe,
            values=values,
        )

    @property
    def recipe(self) -> Recipe:
        return self.stated

    def files(self) -> list[Path]:
        return []

    def _read_features(self, name: str) -> Recording:
        return self.recordings[name].with_labels(None)

    def _read_labels(self, name: str, track: str) -> Labels | None:
        return self.recordings[name].labels


def read_recordings(X: Any, recipe: Recipe) -> list[Recording]:
    """`X` as recordings. Each is named by its place, with zeros in front to keep them in order."""
    entries, recordings = _listed("X", X), []
    for place, entry in enumerate(entries):
        features = _features(f"X[{place}]", entry, recipe.columns)
        if (width := features.shape[1]) != recipe.width:
            cause = f"it has {width} features, where {recipe.width} are expected"
            raise InputError(f"{cause}. Time is the first axis.", f"X[{place}]")
        check_finite(features, f"X[{place}]")
        recordings.append(Recording(f"{place:0{len(str(len(entries) - 1))}}", features, recipe.fps))
    return recordings


def read_labels(
    y: Any, recordings: Sequence[Recording], known: Sequence[Any] = ()
) -> tuple[list[Any], dict[str, Labels]]:
    """The classes, and the labels as indices into them. The `known` classes come first."""
    entries, coded = _listed("y", y), {}
    if len(entries) != len(recordings):
        cause = f"`X` has {len(recordings)} recordings, and `y` has {len(entries)} entries"
        raise InputError(f"{cause}. Give None for each recording that has no labels.")
    for place, (entry, recording) in enumerate(zip(entries, recordings, strict=True)):
        if entry is not None:
            coded[recording.name] = _coded(f"y[{place}]", entry, len(recording))

    found = {value for _, values in coded.values() for value in values if value not in NO_LABEL}
    if not found:
        raise InputError("`y` has no label for any frame")
    if len(types := sorted({type(value).__name__ for value in (*found, *known)})) > 1:
        raise InputError(f"the labels must be of one type, and here are {' and '.join(types)}")
    classes = [*known, *sorted(found - set(known))]
    check_limit("classes", len(classes), "y")
    index = {value: place for place, value in enumerate(classes)}
    labels: dict[str, Labels] = {}
    for name, (codes, values) in coded.items():
        indices = [index.get(value, UNANNOTATED) for value in values]
        labels[name] = np.array([*indices, UNANNOTATED], np.int16)[codes]  # a missing label is −1
    return classes, labels


def _listed(name: str, value: Any) -> Sequence[Any]:
    """A 2-D array is refused as `X`, where its rows would be taken for recordings."""
    stacked = isinstance(value, np.ndarray) and value.ndim == {"X": 3, "y": 2}[name]
    if not (isinstance(value, list | tuple) or stacked):
        wanted = f"a list with an entry for each recording (for a single one, write [{name}])"
        raise wrong_type(name, wanted, value)
    if not len(value):
        raise InputError(f"`{name}` holds no recording")
    return list(value)


def _column_names(entry: Any) -> tuple[str, ...]:
    named = isinstance(entry, pd.DataFrame) and all(isinstance(c, str) for c in entry.columns)
    return tuple(entry.columns) if named else ()


def _features(name: str, entry: Any, columns: Sequence[str]) -> Array:
    """(time, dim) numbers. Named columns are put in the order of `columns`, if there are any."""
    if isinstance(entry, pd.DataFrame):
        if (repeated := entry.columns[entry.columns.duplicated()]).size:
            raise InputError(f"it has two columns '{repeated[0]}'", name)
        if columns and (present := _column_names(entry)):
            if lacking := [column for column in columns if column not in present]:
                raise InputError(f"it lacks the column '{lacking[0]}'", name)
            entry = entry[list(columns)]
        for column, dtype in entry.dtypes.items():
            if dtype.kind not in "fiub":
                raise InputError(f"its column '{column}' holds {dtype}, and not numbers", name)
        plain = entry.to_numpy()
        entry = entry.to_numpy(float, na_value=np.nan) if plain.dtype == object else plain
    try:
        features = np.asarray(entry)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"it is not an array of numbers ({error})", name) from None
    if features.dtype.kind not in "fiub" or features.ndim != 2 or not features.size:
        found = f"{type(entry).__name__} of {features.dtype} with the shape {features.shape}"
        raise InputError(f"expected numbers of the shape (time, features), found {found}", name)
    check_limit("frames", len(features), name)
    check_limit("features", features.shape[1], name)
    return features


def _coded(name: str, entry: Any, frames: int) -> tuple[Array, list[Any]]:
    """For each frame, the place of its label among the distinct values, and those values."""
    if isinstance(entry, str | bytes | dict | set) or not hasattr(entry, "__len__"):
        raise wrong_type(name, "a label for each frame, or None", entry)
    try:
        array = np.array(entry, object) if isinstance(entry, list | tuple) else np.asarray(entry)
        if array.shape != (frames,):
            cause = f"its shape is {array.shape}, but the recording has {frames} frames"
            raise InputError(f"{cause}. Give one label for each, with None where unknown.", name)
        codes, values = pd.factorize(array)
    except TypeError:
        raise InputError("a label must be text or a whole number", name) from None
    return codes, [_plain_label(name, value) for value in values.tolist()]


def _plain_label(name: str, value: Any) -> str | int:
    """Whole numbers that a NaN among them has turned into floats are whole numbers again."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int):
        return value
    if isinstance(value, Real) and float(value).is_integer():
        return int(float(value))
    raise InputError(f"a label must be text or a whole number, not {value!r}", name)
