"""Pose in an NWB file, laid out by the ndx-pose extension: a series of points for each part."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.formats.deeplabcut import count_frames
from boutline.data.formats.hdf5 import names_in
from boutline.data.formats.table import text
from boutline.data.pose.points import Pose, check_size, sure_points


def read_nwb(file: Any, path: Path, confidence: float) -> Pose:
    groups: list[Any] = []
    file.visititems(lambda _, item: groups.append(item) if _is(item, "PoseEstimation") else None)
    animals = [text(group.name.rpartition("/")[2].removeprefix("track=")) for group in groups]
    series = {
        (animal, text(part)): item
        for animal, group in enumerate(groups)
        for part, item in group.items()
        if _is(item, "PoseEstimationSeries") and len(item["data"])
    }
    if not series:
        raise InputError("this NWB file holds no PoseEstimation", path)
    if len(set(animals)) < len(animals):
        raise InputError("it holds the tracks of several videos. Give a file for each.", path)
    check_size(sum(item["data"].size for item in series.values()), path)
    times = {name: _times(item) for name, item in series.items()}
    clock = np.unique(np.concatenate(list(times.values())))
    frames, fps = _frames(clock, max(times.values(), key=len))
    from_sleap = all("/track=" in group.name for group in groups)
    if from_sleap and fps:  # it leaves out the frames before the first animal is found
        frames += round(max(0, clock[0]) * fps)
    parts = _parts(groups[0], [part for _, part in series])
    shape = count_frames([np.unique(frames)], path), len(animals), len(parts)
    check_size(2 * prod(shape), path)
    points = np.full(shape, np.nan, np.complex64)
    solid = all(item["data"].shape[1] == 3 for item in series.values())
    depths = np.full(shape, np.nan, np.float32) if solid else None
    for (animal, part), item in series.items():
        cells = frames[np.searchsorted(clock, times[animal, part])], animal, parts.index(part)
        values, scores = item["data"][()], item["confidence"][()] if "confidence" in item else None
        points[cells] = sure_points(values[:, 0], values[:, 1], scores, confidence)
        if depths is not None:
            depths[cells] = values[:, 2]
    return Pose(
        path,
        "SLEAP" if from_sleap and not solid else "NWB",
        tuple(animals),
        parts,
        points,
        depths=depths,
        fps=fps,
    )


def _is(item: Any, kind: str) -> bool:
    return item.attrs.get("neurodata_type") in (kind, kind.encode())


def _parts(group: Any, found: list[str]) -> tuple[str, ...]:
    """In the skeleton's order, since the file lists its series by the alphabet."""
    holders = [group, *(item for item in group.values() if _is(item, "Skeleton"))]
    listed = [name for holder in holders if "nodes" in holder for name in names_in(holder["nodes"])]
    return tuple(dict.fromkeys(name for name in listed + found if name in found))


def _times(series: Any) -> Array:
    if "timestamps" in series:
        return np.asarray(series["timestamps"], float)
    start = series["starting_time"]
    times: Array = start[()] + np.arange(len(series["data"])) / float(start.attrs["rate"])
    return times


def _frames(clock: Array, longest: Array) -> tuple[Array, float | None]:
    """The frame of each time, and the rate. Whole numbers are frame numbers already."""
    if (clock == clock.round()).all():
        return clock.astype(np.int64), None
    if len(longest) < 2:
        return np.zeros(len(clock), np.int64), None
    gaps = np.diff(clock) / np.median(np.diff(longest))
    steps = np.where(gaps < 0.05, 0, gaps.round().clip(1))  # two series may round a time apart
    frames = np.r_[0, steps.cumsum()].astype(np.int64)
    return frames, frames[-1] / (clock[-1] - clock[0])
