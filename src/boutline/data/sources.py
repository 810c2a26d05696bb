"""One file of pose, features or video, told apart by its content, as a recording."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from boutline.data.arrays import check_finite, open_array
from boutline.data.description import Description
from boutline.data.pose import Pose
from boutline.data.pose_features import pose_features, pose_width
from boutline.data.readers import deeplabcut
from boutline.data.readers.features import read_feature_table
from boutline.data.readers.hdf5 import is_hdf5, open_hdf5
from boutline.data.readers.plain import header_above_numbers
from boutline.data.readers.sleap import read_sleap
from boutline.data.readers.table import Table, open_tables, signature
from boutline.data.recipe import Recipe
from boutline.data.recording import Array, Recording, resample
from boutline.data.video import is_video, read_video, video_timeline
from boutline.errors import InputError
from boutline.limits import check_limit
from boutline.progress import note

Kind = Literal["pose", "array", "table", "video"]


def kind_of(path: Path) -> Kind:
    if is_video(path):
        return "video"
    if signature(path).startswith(b"\x93NUMPY") or path.suffix.lower() == ".npy":
        return "array"
    return "pose" if is_hdf5(path) or deeplabcut.header_line(_table(path)) else "table"


def read_pose(path: Path, confidence: float, most_blocks: int | None = None) -> Pose:
    """With `most_blocks`, a long DeepLabCut file is read only so far, which gives its names."""
    if not is_hdf5(path):
        return deeplabcut.read_csv(_table(path), confidence, most_blocks)
    with open_hdf5(path) as file:
        if "tracks" in file and "node_names" in file:
            return read_sleap(file, path, confidence)
        if "tracks_json" in file:
            raise InputError("this is a SLEAP project. Export it as Analysis HDF5.", path)
        if (group := deeplabcut.pandas_group(file)) is None:
            raise InputError("this HDF5 file is neither DeepLabCut's nor SLEAP's analysis", path)
        return deeplabcut.read_hdf5(group, path, confidence, most_blocks)


@dataclass(frozen=True)
class Source:
    """A file, with the rate of its frames where that is known. A video knows its own."""

    path: Path
    fps: float | None = None

    def own_recipe(self, about: Description, behaviours: Collection[str] = ()) -> Recipe:
        """The recipe for files like this. Columns named after `behaviours` are not features."""
        match kind_of(self.path):
            case "pose":
                fps = self._known_fps()
                pose = read_pose(self.path, 0, most_blocks=1).completing(about.pose)
                rate = min(pose.fps, fps)
                return Recipe(width=pose_width(pose), fps=rate, source_fps=self.fps, pose=pose)
            case "video":
                width = read_video(self.path, about.video).features.shape[1]
                return Recipe(width=width, fps=about.video.fps, video=about.video)
            case "table":
                values, columns = read_feature_table(_table(self.path), about.columns, behaviours)
            case "array":
                values, columns = self.array(), ()
        return Recipe(width=values.shape[1], fps=self.fps, source_fps=self.fps, columns=columns)

    def read(self, name: str, recipe: Recipe) -> Recording:
        self._check_kind(recipe)
        if recipe.video:
            recording = replace(read_video(self.path, recipe.video), name=name)
            self._check_width(recording.features, recipe)
            return recording
        if recipe.pose:
            return self.from_pose(name, read_pose(self.path, recipe.pose.confidence), recipe)
        values = self._values(recipe)
        check_finite(values, self.path)
        rows = self.rows(len(values), recipe)
        fps = self.fps and self.fps * rows / len(values)
        return Recording(name, _at_length(values, rows), fps, source_frames=len(values))

    def from_pose(self, name: str, pose: Pose, recipe: Recipe) -> Recording:
        assert recipe.pose
        frames = len(pose.points)
        rows, seconds = self.rows(frames, recipe), frames / self._known_fps()
        points = pose.chosen(recipe.pose)
        for i, animal in enumerate(recipe.pose.animals):
            if np.isnan(points[:, i]).all():
                note(f"{name}: {animal} has no tracked point, so its labels will mean little")
        features = pose_features(points, rows, seconds, recipe.pose)
        return Recording(name, features, rows / seconds, source_frames=frames)

    def frames(self, recipe: Recipe | None) -> int:
        """The file's length, found without making features."""
        match kind_of(self.path):
            case "video":
                return video_timeline(self.path).frames
            case "pose":
                return len(read_pose(self.path, 0).points)
        return len(self._values(recipe) if recipe else self.array())

    def array(self) -> Array:
        """A .npy file as it is stored, with one column if it has a single axis."""
        try:
            return open_array(self.path)
        except InputError as error:
            try:
                return open_array(self.path, ndim=1)[:, None]
            except InputError:
                raise error from None

    def _values(self, recipe: Recipe) -> Array:
        if kind_of(self.path) == "table":
            values = read_feature_table(_table(self.path), recipe.columns)[0]
        else:
            values = self.array()
            values = values.T if values.shape[1] != recipe.width == len(values) else values
        check_limit("frames", len(values), self.path)
        check_limit("features", values.shape[1], self.path)
        self._check_width(values, recipe)
        return values

    def rows(self, frames: int, recipe: Recipe) -> int:
        rows = max(1, round(frames * recipe.fps / self.fps)) if recipe.fps and self.fps else frames
        if rows > 100 * frames:
            cause = f"at {self.fps:g} fps it is too slow for features at {recipe.fps:g} a second"
            raise InputError(cause, self.path)
        return rows

    def _known_fps(self) -> float:
        if not self.fps:
            cause = "pose files do not state their frame rate. "
            raise InputError(cause + "Set `fps` in dataset.yaml, or give --fps.")
        return self.fps

    def _check_kind(self, recipe: Recipe) -> None:
        kind, wanted = (
            kind_of(self.path),
            "pose" if recipe.pose else "video" if recipe.video else "",
        )
        if (kind if kind in ("pose", "video") else "") != wanted:
            names = {"pose": "a pose file from DeepLabCut or SLEAP", "video": "a video"}
            expected = names.get(wanted, "an array or table of features")
            empty = ", but it is empty" if not signature(self.path) else ""
            raise InputError(f"expected {expected}{empty}", self.path)

    def _check_width(self, values: Array, recipe: Recipe) -> None:
        if values.shape[1] != recipe.width:
            cause = f"its shape is {values.shape}, but {recipe.width} features are expected"
            raise InputError(cause, self.path)


def _table(path: Path) -> Table:
    """The first table in a file that holds numbers."""
    tables = open_tables(path)
    return next((t for t in tables if header_above_numbers(t) is not None), tables[0])


def _at_length(values: Array, rows: int) -> Array:
    """`values` at another rate: rows are averaged to go down, and repeated to go up."""
    if rows >= len(values):
        return resample(values, rows)
    edges = np.arange(rows + 1) * len(values) // rows
    sums = np.add.reduceat(values, edges[:-1], dtype=np.float32)
    return sums / np.diff(edges)[:, None].astype(np.float32)
