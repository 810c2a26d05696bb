"""The MS-TCN layout: features/*.npy, groundTruth/*.txt, mapping.txt and splits/*.bundle."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import read_text
from boutline.core.limits import check_limit
from boutline.data.dataset import Dataset, Split
from boutline.data.formats.npy import check_finite, commonest_sizes, open_array
from boutline.data.labels import MAIN_TRACK, UNANNOTATED, Labels, Track
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording

BACKGROUNDS = ("background", "sil", "action_start", "action_end")
"""Classes that the benchmarks leave out of Edit and F1."""


def is_mstcn(root: Path) -> bool:
    """Whether `root` has the layout. A folder that is only predicted needs just features/."""
    return bool(
        _child(root, "groundTruth").is_dir()
        or _child(root, "mapping.txt").is_file()
        or _files(_child(root, "features"), ".npy")
    )


def close_lengths(a: int, b: int) -> bool:
    """Whether two lengths differ by a moment: 10 frames or 1%, and less than half."""
    return abs(a - b) <= min(max(10, max(a, b) // 100), max(a, b) // 2)


def read_label_lines(path: Path, classes: Sequence[str]) -> Labels:
    """One class name per line, in any letter case. Empty lines are skipped."""
    lines = read_text(path).split("\n")
    index = {name.casefold(): i for i, name in enumerate(classes)}
    index |= {name: i for i, name in enumerate(classes)} | {"": UNANNOTATED}
    codes = {}
    for line in dict.fromkeys(lines):
        name = line.strip()
        if name not in index and name.casefold() not in index:
            cause = f"unknown label '{name[:60]}'. {did_you_mean(name, classes)}"
            raise InputError(cause, path, lines.index(line) + 1)
        codes[line] = index[name if name in index else name.casefold()]
    labels = np.fromiter(map(codes.__getitem__, lines), np.int16, len(lines))
    if not (labels != UNANNOTATED).any():
        raise InputError("the file holds no label", path)
    return labels[labels != UNANNOTATED]


def read_mapping(path: Path) -> tuple[str, ...]:
    """Class names in the order of their ids."""
    names: dict[int, str] = {}
    for number, line in _lines(path):
        match = re.fullmatch(r"(\d+)[\s,;]+(\S.*)", line)
        if not match:
            raise InputError(f"expected an id and a class name, found '{line[:60]}'", path, number)
        if int(match[1]) in names or match[2] in names.values():
            raise InputError(f"'{line}' repeats an id or a name", path, number)
        names[int(match[1])] = match[2]
        check_limit("classes", len(names), path, number)
    return tuple(names[i] for i in sorted(names))


def read_bundle(path: Path) -> dict[str, int]:
    """The recordings in a split's list, each with its line."""
    return {
        re.sub(r"(?i)\.(txt|npy)$", "", PureWindowsPath(line).name): number
        for number, line in _lines(path)
    }


@dataclass(kw_only=True, eq=False)
class MstcnFolder(Dataset):
    feature_files: dict[str, Path]
    label_files: dict[str, Path]
    bundles: dict[tuple[str, int], Path]
    wanted: Recipe | None

    @classmethod
    def open(cls, root: Path, recipe: Recipe | None = None) -> MstcnFolder:
        features = _files(_child(root, "features"), ".npy")
        labels = _files(_child(root, "groundTruth"), ".txt")
        if not features and not labels:
            raise InputError("there is no features/*.npy and no groundTruth/*.txt", root)
        mapping = _child(root, "mapping.txt")
        classes = read_mapping(mapping) if mapping.exists() or (labels and not recipe) else ()
        bundles = {
            (match[1], int(match[2])): path
            for name, path in _files(_child(root, "splits"), ".bundle").items()
            if (match := re.fullmatch(r"(train|test)\.split(\d+)", name.lower()))
        }
        lists = {key: tuple(read_bundle(path)) for key, path in bundles.items()}
        ignore = tuple(name for name in classes if name.lower() in BACKGROUNDS)
        return cls(
            root=root,
            names=tuple(sorted(features | labels)),
            annotated=tuple(labels),
            tracks={MAIN_TRACK: Track(classes, ignore)},
            splits={
                n: Split(lists.get(("train", n), ()), lists.get(("test", n), ()))
                for n in sorted({n for _, n in bundles})
            },
            feature_files=features,
            label_files=labels,
            bundles=bundles,
            wanted=recipe,
        )

    @property
    def recipe(self) -> Recipe:
        return self.wanted or Recipe(width=self._layout[0])

    def split(self, number: int | None) -> Split:
        split = super().split(number)
        if number is None:
            return split
        seen: set[str] = set()
        for part in ("train", "test"):
            expected = self.root / "splits" / f"{part}.split{number}.bundle"
            path = self.bundles.get((part, number), expected)
            listed = read_bundle(path)
            if not listed:
                raise InputError("the list is empty", path)
            for name, line in listed.items():
                if name in seen:
                    raise InputError(f"'{name}' is in the training list too", path, line)
                if name not in self.feature_files and name not in self.label_files:
                    cause = f"features/{name}.npy and groundTruth/{name}.txt are missing"
                    raise InputError(cause, path, line)
            seen = set(listed)
        return split

    def _read_features(self, name: str) -> Recording:
        features = self._features(name)
        check_finite(features, self.feature_files[name])
        return Recording(name, features)

    def _read_labels(self, name: str, track: str) -> Labels | None:
        if name not in self.label_files:
            return None
        labels = read_label_lines(self.label_files[name], self.classes)
        frames = len(self._features(name)) if name in self.feature_files else len(labels)
        if not close_lengths(len(labels), frames):
            cause = f"{len(labels)} labels, but {self.feature_files[name]} has {frames} frames"
            raise InputError(cause, self.label_files[name])
        missing = max(0, frames - len(labels))
        return np.pad(labels[:frames], (0, missing), constant_values=UNANNOTATED)

    def file(self, name: str) -> Path | None:
        return self.feature_files.get(name)

    def files(self) -> list[Path]:
        groups = self.feature_files.values(), self.label_files.values(), self.bundles.values()
        return [_child(self.root, "mapping.txt"), *(path for group in groups for path in group)]

    def _features(self, name: str) -> Array:
        """(time, dim), whichever way round the file has it."""
        path = self.feature_files.get(name, self.root / "features" / f"{name}.npy")
        array = open_array(path)
        width, axis = self._layout
        if width not in array.shape:
            whose = "model takes" if self.wanted and self.wanted.width == width else "others have"
            raise InputError(f"its shape is {array.shape}, but the {whose} {width} features", path)
        if self.wanted and self.wanted.width != width:
            raise InputError(f"it has {width} features; the model takes {self.wanted.width}", path)
        dim = axis if array.shape[axis] == width else 1 - axis
        features = array.T if dim == 0 else array
        check_limit("frames", len(features), path)
        check_limit("features", width, path)
        return features

    @cached_property
    def _layout(self) -> tuple[int, int]:
        """The feature width, and the axis that most files have it on."""
        shapes = {}
        for name, path in self.feature_files.items():
            with suppress(InputError):  # reported when that recording is read
                shapes[name] = open_array(path).shape
        if not shapes:
            raise InputError("there is no readable .npy file", self.root / "features")
        widths = commonest_sizes(shapes.values())
        name = next((n for n in shapes if n in self.label_files), "")
        if len(widths) > 1 and name and len(set(shapes[name])) > 1:
            frames = len(_lines(self.label_files[name]))
            time = min(shapes[name], key=lambda size: abs(size - frames))
            widths = [w for w in widths if w != time or not close_lengths(time, frames)]
        width = self.wanted.width if self.wanted and self.wanted.width in widths else widths[0]
        first, last = (sum(shape[axis] == width for shape in shapes.values()) for axis in (0, 1))
        return width, int(last > first)


def _child(folder: Path, name: str) -> Path:
    """`folder / name`, in whatever letter case it was saved."""
    return next((p for p in folder.glob("*") if p.name.lower() == name.lower()), folder / name)


def _files(folder: Path, suffix: str) -> dict[str, Path]:
    paths = sorted(folder.glob("[!.]*"))
    return {path.stem: path for path in paths if path.suffix.lower() == suffix}


def _lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]
