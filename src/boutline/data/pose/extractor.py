"""A pose file as a recording."""

from collections.abc import Collection
from functools import reduce
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array, average_to
from boutline.core.errors import InputError
from boutline.data.arena import outline
from boutline.data.extractor import Source
from boutline.data.formats import anipose, deeplabcut, sleap
from boutline.data.formats.hdf5 import is_hdf5, open_hdf5
from boutline.data.formats.nwb import read_nwb
from boutline.data.formats.plain import table_of_numbers
from boutline.data.pose.features import Surroundings, features_of, pose_width, scene_of
from boutline.data.pose.joining import joined
from boutline.data.pose.points import Pose
from boutline.data.recipe import PoseRecipe, Recipe
from boutline.data.recording import Recording
from boutline.data.study.description import Description


def is_pose(path: Path) -> bool:
    if is_hdf5(path):
        return True
    table = table_of_numbers(path)
    return any(module.header_line(table) for module in (deeplabcut, sleap, anipose))


def read_pose(path: Path, confidence: float, most_blocks: int | None = None) -> Pose:
    """With `most_blocks`, a long table is read only so far, which gives its names."""
    if not is_hdf5(path):
        table = table_of_numbers(path)
        if sleap.header_line(table):
            return sleap.read_csv(table, confidence)
        if anipose.header_line(table):
            return anipose.read_anipose(table, confidence, most_blocks)
        return deeplabcut.read_csv(table, confidence, most_blocks)
    with open_hdf5(path) as file:
        if "tracks" in file and "node_names" in file:
            return sleap.read_sleap(file, path, confidence)
        if "nwb_version" in file.attrs:
            return read_nwb(file, path, confidence)
        if "tracks_json" not in file:
            if (group := deeplabcut.pandas_group(file)) is None:
                raise InputError("this HDF5 file is not DeepLabCut's, SLEAP's or NWB", path)
            return deeplabcut.read_hdf5(group, path, confidence, most_blocks)
    return sleap.read_project(path, confidence)


def mended_pose(source: Source, recipe: PoseRecipe) -> Pose:
    """The file's points, with broken tracks joined."""
    pose = read_pose(source.path, recipe.confidence)
    source.check_rate(pose.fps, "its timestamps give")
    return joined(pose, recipe.animals, source.tell)


def surroundings(pose: Pose, source: Source, recipe: PoseRecipe) -> Surroundings:
    """The recipe's objects and zones, where this recording has them."""
    arena = recipe.overlaid(source.arena)
    if lacking := [name for name in recipe.zones if not arena.zones[name]]:
        cause = (
            f"the zone '{lacking[0]}' differs by recording, and this one has no corners for it. "
        )
        raise InputError(cause + "Give them under `arenas` in dataset.yaml.", source.path)
    objects = [
        np.full(len(pose.points), complex(*at))
        if (at := arena.objects[name])
        else pose.track_of(name)
        for name in recipe.objects
    ]
    return Surroundings(objects, [outline(arena.zones[name]) for name in recipe.zones])


class PoseExtractor:
    description = "a pose file from DeepLabCut or SLEAP"

    def recipe(self, source: Source, about: Description, behaviours: Collection[str]) -> Recipe:
        fps, wanted = _stated_fps(source), about.pose_recipe
        first = read_pose(source.path, 0, most_blocks=1)
        pose = joined(first, wanted.animals, source.tell).completing(wanted)
        return Recipe(width=pose_width(pose), fps=min(pose.fps, fps), source_fps=fps, pose=pose)

    def read(self, source: Source, name: str, recipe: Recipe) -> Recording:
        assert recipe.pose
        pose = mended_pose(source, recipe.pose)
        points, depths = pose.chosen(recipe.pose), pose.chosen_depths(recipe.pose)
        frames = len(points)
        rows, seconds = source.rows(frames, recipe), frames / _stated_fps(source)
        missing = reduce(np.logical_and, np.isnan(points.real).T).T  # (frames, animals)
        for animal, never_seen in zip(recipe.pose.animals, missing.all(0), strict=True):
            if never_seen:
                source.tell(f"{name}: {animal} has no tracked point")
        around, focal = surroundings(pose, source, recipe.pose), _focal(source, recipe.pose)
        tracked = _tracked(average_to(missing, rows) < 1, recipe.pose, focal)
        seldom = np.argwhere(np.isnan(points[::100]).all(0)).tolist()
        unseen = [(a, part) for a, part in seldom if np.isnan(points[:, a, part]).all()]
        owners = [f"{animal}'s " * (len(points[0]) > 1) for animal in recipe.pose.animals]
        never = tuple(owners[animal] + recipe.pose.parts[part] for animal, part in unseen)
        scene = scene_of(points, rows, recipe.pose, around, depths)
        del pose, points, depths, around
        features = features_of(scene, seconds, recipe.pose, focal)
        return Recording(name, features, rows / seconds, frames, tracked, never_tracked=never)

    def frames(self, source: Source, recipe: Recipe | None) -> int:
        return len(read_pose(source.path, 0).points)


def _tracked(seen: Array, recipe: PoseRecipe, focal: int) -> Array:
    """From (rows, animals) `seen`. A subject's view needs only it and its nearest neighbour."""
    needed = min(2, seen.shape[1]) if recipe.subjects else seen.shape[1]
    tracked: Array = seen[:, focal] & (seen.sum(1) >= needed)
    return tracked


def _focal(source: Source, recipe: PoseRecipe) -> int:
    """The place among the recipe's animals of the one whose point of view is taken."""
    if recipe.subjects and source.subject not in recipe.subjects:
        cause = f"the model labels one subject at a time: {', '.join(recipe.subjects)}. "
        raise InputError(cause + "Open the file with `open_dataset`.", source.path)
    return recipe.animals.index(recipe.subjects[source.subject]) if recipe.subjects else 0


def _stated_fps(source: Source) -> float:
    if not source.fps:
        cause = "pose files do not state their frame rate. "
        raise InputError(cause + "Set `fps` in dataset.yaml, or give --fps.")
    return source.fps
