"""Any dataset, read once and stored as plain arrays. The workflow trains on these.

prepared.json          classes, splits, metadata, recipe, and each recording's rate
features/<name>.npy    (time, dim)
labels/<name>.npy      (source frames,) class indices, for annotated recordings
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from boutline.data.arrays import open_array
from boutline.data.dataset import Dataset, Split
from boutline.data.recipe import Recipe
from boutline.data.recording import Labels, Recording, resample
from boutline.errors import InputError
from boutline.files import atomic_folder, read_json, write_json
from boutline.progress import track

FORMAT = 1
INDEX = "prepared.json"


def write_prepared(
    folder: Path,
    recordings: Iterable[Recording],
    classes: Sequence[str],
    *,
    ignore: Sequence[str] = (),
    splits: Mapping[int, Split] | None = None,
    metadata: Mapping[str, Mapping[str, str]] | None = None,
) -> None:
    """Store `recordings`, whose features are at their source's rate."""
    entries = {}
    with atomic_folder(folder) as draft:
        for recording in recordings:
            entries[recording.name] = _store(draft, recording, recording.labels)
        recipe = Recipe(width=recording.features.shape[1], fps=recording.fps)
        _write_index(draft, entries, recipe, classes, ignore, splits or {}, metadata or {})


def prepare(dataset: Dataset, folder: Path) -> None:
    """Store `dataset` in a new folder, going on from what a killed call left.

    So the folder's name must change with the dataset's content, as the workflow's names do.
    """
    splits = {number: dataset.split(number) for number in dataset.splits}
    draft, entries = folder.with_name(f".{folder.name}.partial"), {}
    for name in track(dataset.names, "Preparing"):
        done = draft / "done" / f"{name}.json"
        if not done.exists():
            write_json(done, _store(draft, dataset.read(name, labels=False), dataset.labels(name)))
        entries[name] = read_json(done)
    facts = dataset.recipe, dataset.classes, dataset.ignore, splits, dataset.metadata
    _write_index(draft, entries, *facts)
    shutil.rmtree(draft / "done")
    draft.rename(folder)


def _store(folder: Path, recording: Recording, labels: Labels | None) -> dict[str, Any]:
    """Write a recording's arrays, and give its entry in the index."""
    features = recording.features
    dtype = np.float16 if features.dtype == np.float16 else np.float32
    arrays = {"features": np.ascontiguousarray(features, dtype)}
    if labels is not None:
        arrays["labels"] = labels.astype(np.int16)
    for part, array in arrays.items():
        (folder / part).mkdir(parents=True, exist_ok=True)
        np.save(folder / part / f"{recording.name}.npy", array)
    return {
        "fps": recording.fps,
        "source_fps": recording.source_fps,
        "frames": recording.frames,
        "annotated": labels is not None,
    }


def _write_index(
    folder: Path,
    entries: Mapping[str, Any],
    recipe: Recipe,
    classes: Sequence[str],
    ignore: Sequence[str],
    splits: Mapping[int, Split],
    metadata: Mapping[str, Mapping[str, str]],
) -> None:
    index = {
        "format": FORMAT,
        "classes": list(classes),
        "ignore": list(ignore),
        "recipe": recipe.model_dump(mode="json"),
        "splits": {n: asdict(split) for n, split in splits.items()},
        "metadata": {name: dict(row) for name, row in metadata.items()},
        "recordings": entries,
    }
    write_json(folder / INDEX, index)


@dataclass(kw_only=True, eq=False)
class PreparedFolder(Dataset):
    entries: dict[str, dict[str, Any]]
    stored: Recipe

    @classmethod
    def open(cls, root: Path, recipe: Recipe | None = None) -> "PreparedFolder":
        index = read_json(root / INDEX)
        if index["format"] > FORMAT:
            raise InputError(f"format {index['format']} needs a newer Boutline", root / INDEX)
        stored, entries = Recipe.parse(index["recipe"], root / INDEX), index["recordings"]
        if recipe and recipe.width != stored.width:
            raise InputError(
                f"it has {stored.width} features; the model takes {recipe.width}", root
            )
        return cls(
            root=root,
            names=tuple(entries),
            annotated=tuple(name for name in entries if entries[name]["annotated"]),
            classes=tuple(index["classes"]),
            ignore=tuple(index["ignore"]),
            splits={
                int(n): Split(tuple(lists["train"]), tuple(lists["test"]))
                for n, lists in index["splits"].items()
            },
            metadata=index["metadata"],
            entries=entries,
            stored=stored,
        )

    @property
    def recipe(self) -> Recipe:
        return self.stored

    def read(self, name: str, *, labels: bool = True) -> Recording:
        features, entry = open_array(self.root / "features" / f"{name}.npy"), self.entries[name]
        known = self.labels(name) if labels else None
        known = None if known is None else resample(known, len(features))
        return Recording(name, features, entry["fps"], known, entry["frames"])

    def labels(self, name: str) -> Labels | None:
        if not self.entries[name]["annotated"]:
            return None
        return np.array(open_array(self.root / "labels" / f"{name}.npy", ndim=1))

    def files(self) -> list[Path]:
        return [self.root / INDEX, *sorted(self.root.glob("*/*.npy"))]

    def fps(self, name: str) -> float | None:
        fps: float | None = self.entries[name]["source_fps"]
        return fps
