"""SLEAP's analysis HDF5."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.data.formats.hdf5 import names_in
from boutline.data.formats.table import BLOCK
from boutline.data.pose.points import Pose, check_size, sure_points

USUAL = {4: ["track", "xy", "node", "frame"], 3: ["track", "node", "frame"]}
UNTRANSPOSED = {4: ["frame", "node", "xy", "track"], 3: ["frame", "node", "track"]}
WANTED = ("frame", "track", "node", "xy")


def read_sleap(file: Any, path: Path, confidence: float) -> Pose:
    tracks, parts = file["tracks"], names_in(file["node_names"])
    size = dict(zip(_axes(tracks), tracks.shape, strict=True))
    if size["xy"] != 2 or size["node"] != len(parts) or not tracks.size:
        cause = f"`tracks` has the shape {tracks.shape}, which does not fit {len(parts)} nodes"
        raise InputError(f"{cause} in the order {', '.join(size)}", path)
    check_limit("frames", size["frame"], path)
    check_size(tracks.size, path)
    names = names_in(file["track_names"]) if "track_names" in file else []
    if len(set(filter(None, names))) != size["track"]:
        names = [f"track_{i}" for i in range(size["track"])]

    points = np.empty([size[axis] for axis in WANTED[:3]], np.complex64)
    step = max(1, 4 * BLOCK // (size["track"] * size["node"]))
    for start in range(0, len(points), step):
        frames = slice(start, start + step)
        xy = _read(tracks, frames)
        scores = _read(file["point_scores"], frames) if "point_scores" in file else None
        if scores is not None:
            scores[scores == 0] = np.nan  # no network scored this point
        points[frames] = sure_points(xy[..., 0], xy[..., 1], scores, confidence)
    return Pose(path, "SLEAP", tuple(names), tuple(parts), points)


def _axes(array: Any) -> list[str]:
    if "dims" in array.attrs:
        dims = array.attrs["dims"]
        return json.loads(dims) if isinstance(dims, str | bytes) else names_in(dims)
    return (USUAL if array.file.attrs.get("transpose", True) else UNTRANSPOSED)[array.ndim]


def _read(array: Any, frames: slice) -> Array:
    """Some frames of `array`, with its axes in the `WANTED` order."""
    axes = _axes(array)
    values: Array = array[tuple(frames if axis == "frame" else slice(None) for axis in axes)]
    return values.astype(np.float32).transpose([axes.index(a) for a in WANTED if a in axes])
