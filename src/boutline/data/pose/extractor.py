"""A pose file as a recording."""

from collections.abc import Collection
from functools import reduce
from pathlib import Path

import numpy as np

from boutline.core.arrays import average_to
from boutline.core.errors import InputError
from boutline.core.progress import note
from boutline.data.extractor import Source
from boutline.data.formats import deeplabcut
from boutline.data.formats.hdf5 import is_hdf5, open_hdf5
from boutline.data.formats.plain import table_of_numbers
from boutline.data.formats.sleap import read_sleap
from boutline.data.pose.features import pose_features, pose_width
from boutline.data.pose.points import Pose
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.study.description import Description


def is_pose(path: Path) -> bool:
    return is_hdf5(path) or bool(deeplabcut.header_line(table_of_numbers(path)))


def read_pose(path: Path, confidence: float, most_blocks: int | None = None) -> Pose:
    """With `most_blocks`, a long DeepLabCut file is read only so far, which gives its names."""
    if not is_hdf5(path):
        return deeplabcut.read_csv(table_of_numbers(path), confidence, most_blocks)
    with open_hdf5(path) as file:
        if "tracks" in file and "node_names" in file:
            return read_sleap(file, path, confidence)
        if "tracks_json" in file:
            raise InputError("this is a SLEAP project. Export it as Analysis HDF5.", path)
        if (group := deeplabcut.pandas_group(file)) is None:
            raise InputError("this HDF5 file is neither DeepLabCut's nor SLEAP's analysis", path)
        return deeplabcut.read_hdf5(group, path, confidence, most_blocks)


class PoseExtractor:
    description = "a pose file from DeepLabCut or SLEAP"

    def recipe(self, source: Source, about: Description, behaviours: Collection[str]) -> Recipe:
        fps = _stated_fps(source)
        pose = read_pose(source.path, 0, most_blocks=1).completing(about.pose)
        return Recipe(width=pose_width(pose), fps=min(pose.fps, fps), source_fps=fps, pose=pose)

    def read(self, source: Source, name: str, recipe: Recipe) -> Recording:
        assert recipe.pose
        points = read_pose(source.path, recipe.pose.confidence).chosen(recipe.pose)
        frames = len(points)
        rows, seconds = source.rows(frames, recipe), frames / _stated_fps(source)
        missing = reduce(np.logical_and, np.isnan(points.real).T).T  # (frames, animals)
        for animal, never_seen in zip(recipe.pose.animals, missing.all(0), strict=True):
            if never_seen:
                note(f"{name}: {animal} has no tracked point, so its labels will mean little")
        tracked = average_to(missing, rows).max(1) < 1
        features = pose_features(points, rows, seconds, recipe.pose)
        return Recording(name, features, rows / seconds, frames, tracked)

    def frames(self, source: Source, recipe: Recipe | None) -> int:
        return len(read_pose(source.path, 0).points)


def _stated_fps(source: Source) -> float:
    if not source.fps:
        cause = "pose files do not state their frame rate. "
        raise InputError(cause + "Set `fps` in dataset.yaml, or give --fps.")
    return source.fps
