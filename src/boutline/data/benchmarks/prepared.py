"""Any dataset, read once and stored as plain arrays. The workflow trains on these.

prepared.json          tracks with their classes, splits, metadata, recipe, and the rates
features/<name>.npy    (time, dim)
tracked/<name>.npy     (time,), for recordings of pose
labels/<name>.npy      (source frames,) class indices on the first track, where it is annotated
labels<n>/<name>.npy   the same for the further tracks, from n = 2 on
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import atomic_folder, move, read_json, write_json
from boutline.core.progress import with_progress
from boutline.data.dataset import Dataset, Split
from boutline.data.formats.npy import open_array
from boutline.data.labels import MAIN_TRACK, Labels, Track
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording

FORMAT = 2
INDEX = "prepared.json"


def write_prepared(
    folder: Path,
    recordings: Iterable[Recording],
    tracks: Mapping[str, Track] | Track,
    *,
    splits: Mapping[int, Split] | None = None,
    metadata: Mapping[str, Mapping[str, str]] | None = None,
) -> None:
    """Store `recordings`, whose features are at their source's rate."""
    entries, tracks = {}, {MAIN_TRACK: tracks} if isinstance(tracks, Track) else tracks
    with atomic_folder(folder) as draft:
        for recording in recordings:
            labels = [recording.tracks.get(track) for track in tracks]
            entries[recording.name] = _store(draft, recording, labels)
        recipe = Recipe(width=recording.features.shape[1], fps=recording.fps)
        _write_index(draft, entries, recipe, tracks, splits or {}, metadata or {})


def prepare(dataset: Dataset, folder: Path) -> None:
    """Store `dataset` in a new folder, going on from what a killed call left.

    So the folder's name must change with the dataset's content, as the workflow's names do.
    """
    splits = {number: dataset.split(number) for number in dataset.splits}
    draft, entries = folder.with_name(f".{folder.name}.partial"), {}
    for name in with_progress(dataset.names, "Preparing"):
        done = draft / "done" / f"{name}.json"
        if not done.exists():
            recording = dataset.read(name, labels=False)
            labels = [dataset.labels(name, track) for track in dataset.tracks]
            write_json(done, _store(draft, recording, labels))
        entries[name] = read_json(done)
    _write_index(draft, entries, dataset.recipe, dataset.tracks, splits, dataset.metadata)
    shutil.rmtree(draft / "done")
    move(draft, folder)


def _label_folder(place: int) -> str:
    """By a track's place among the tracks, counted from 0, so that no path holds a user's text."""
    return f"labels{place + 1}" if place else "labels"


def _store(folder: Path, recording: Recording, labels: Sequence[Labels | None]) -> dict[str, Any]:
    """Write a recording's arrays, with the `labels` of each track, and give its entry."""
    features = recording.features
    dtype = np.float16 if features.dtype == np.float16 else np.float32
    arrays = {"features": np.ascontiguousarray(features, dtype)}
    if recording.tracked is not None:
        arrays["tracked"] = recording.tracked
    for place, known in enumerate(labels):
        if known is not None:
            arrays[_label_folder(place)] = known.astype(np.int16)
    for part, array in arrays.items():
        (folder / part).mkdir(parents=True, exist_ok=True)
        np.save(folder / part / f"{recording.name}.npy", array)
    return {
        "fps": recording.fps,
        "source_fps": recording.source_fps,
        "frames": recording.frames,
        "annotated": any(known is not None for known in labels),
        "arrays": list(arrays),
    }


def _write_index(
    folder: Path,
    entries: Mapping[str, Any],
    recipe: Recipe,
    tracks: Mapping[str, Track],
    splits: Mapping[int, Split],
    metadata: Mapping[str, Mapping[str, str]],
) -> None:
    index = {
        "format": FORMAT,
        "tracks": {name: asdict(track) for name, track in tracks.items()},
        "recipe": recipe.model_dump(mode="json"),
        "splits": {n: asdict(split) for n, split in splits.items()},
        "metadata": {name: dict(row) for name, row in metadata.items()},
        "recordings": entries,
    }
    write_json(folder / INDEX, index)


def _read_index(root: Path) -> dict[str, Any]:
    """The index in today's format. Format 1 had a single track, and did not list its arrays."""
    index: dict[str, Any] = read_json(root / INDEX)
    if index["format"] > FORMAT:
        raise InputError(f"format {index['format']} needs a newer Boutline", root / INDEX)
    index.setdefault("tracks", {MAIN_TRACK: {key: index.get(key) for key in ("classes", "ignore")}})
    for entry in index["recordings"].values():
        entry.setdefault("arrays", ["features", "labels"] if entry["annotated"] else ["features"])
    return index


@dataclass(kw_only=True, eq=False)
class PreparedFolder(Dataset):
    entries: dict[str, dict[str, Any]]
    stored: Recipe
    stored_tracks: tuple[str, ...]

    @classmethod
    def open(cls, root: Path, recipe: Recipe | None = None) -> PreparedFolder:
        index = _read_index(root)
        stored, entries = Recipe.parse(index["recipe"], root / INDEX), index["recordings"]
        if recipe and recipe.width != stored.width:
            raise InputError(
                f"it has {stored.width} features; the model takes {recipe.width}", root
            )
        return cls(
            root=root,
            names=tuple(entries),
            annotated=tuple(name for name in entries if entries[name]["annotated"]),
            tracks={
                name: Track(tuple(track["classes"]), tuple(track["ignore"]))
                for name, track in index["tracks"].items()
            },
            splits={
                int(n): Split(tuple(lists["train"]), tuple(lists["test"]))
                for n, lists in index["splits"].items()
            },
            metadata=index["metadata"],
            entries=entries,
            stored=stored,
            stored_tracks=tuple(index["tracks"]),
        )

    @property
    def recipe(self) -> Recipe:
        return self.stored

    def _read_features(self, name: str) -> Recording:
        features, entry = open_array(self.root / "features" / f"{name}.npy"), self.entries[name]
        tracked = self._read_series(name, "tracked")
        return Recording(name, features, entry["fps"], entry["frames"], tracked)

    def _read_labels(self, name: str, track: str) -> Labels | None:
        return self._read_series(name, _label_folder(self.stored_tracks.index(track)))

    def _read_series(self, name: str, part: str) -> Array | None:
        if part not in self.entries[name]["arrays"]:
            return None
        return np.array(open_array(self.root / part / f"{name}.npy", ndim=1))

    def file(self, name: str) -> Path:
        return self.root / "features" / f"{name}.npy"

    def files(self) -> list[Path]:
        return [self.root / INDEX, *sorted(self.root.glob("*/*.npy"))]

    def fps(self, name: str) -> float | None:
        fps: float | None = self.entries[name]["source_fps"]
        return fps
