"""Any dataset, read once and stored as plain arrays. The workflow trains on these.

prepared.json          classes, splits, metadata, recipe, and each recording's rate
features/<name>.npy    (time, dim)
labels/<name>.npy      (source frames,) class indices, for annotated recordings
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
    recipe: Recipe | None = None,
    source_labels: Callable[[str], Labels | None] | None = None,
) -> None:
    """Store `recordings`. Labels at the source's rate come from `source_labels`, if given."""
    entries = {}
    with atomic_folder(folder) as draft:
        (draft / "features").mkdir()
        (draft / "labels").mkdir()
        for recording in recordings:
            name, features = recording.name, recording.features
            labels = source_labels(name) if source_labels else recording.labels
            dtype = np.float16 if features.dtype == np.float16 else np.float32
            np.save(draft / "features" / f"{name}.npy", np.ascontiguousarray(features, dtype))
            if labels is not None:
                np.save(draft / "labels" / f"{name}.npy", labels.astype(np.int16))
            entries[name] = {
                "fps": recording.fps,
                "source_fps": recording.source_fps,
                "frames": recording.frames,
                "annotated": labels is not None,
            }
            recipe = recipe or Recipe(width=features.shape[1], fps=recording.fps)
        if recipe is None:
            raise InputError("there is no recording to store", folder)
        index = {
            "format": FORMAT,
            "classes": list(classes),
            "ignore": list(ignore),
            "recipe": recipe.model_dump(mode="json"),
            "splits": {n: asdict(split) for n, split in (splits or {}).items()},
            "metadata": {name: dict(row) for name, row in (metadata or {}).items()},
            "recordings": entries,
        }
        write_json(draft / INDEX, index)


def prepare(dataset: Dataset, folder: Path) -> None:
    write_prepared(
        folder,
        (dataset.read(name, labels=False) for name in track(dataset.names, "Preparing")),
        dataset.classes,
        ignore=dataset.ignore,
        splits={number: dataset.split(number) for number in dataset.splits},
        metadata=dataset.metadata,
        recipe=dataset.recipe,
        source_labels=dataset.labels,
    )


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
