"""SLEAP's tracks: its analysis files, in HDF5 or csv, and its own .slp."""

import json
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.data.formats.deeplabcut import count_frames
from boutline.data.formats.hdf5 import names_in, reading
from boutline.data.formats.table import BLOCK, Table, key, optional, text
from boutline.data.pose.points import Pose, check_size, sure_points
from boutline.data.study.description import natural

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

    points = np.empty([size[axis] for axis in WANTED[:3]], np.complex64)
    step = max(1, 4 * BLOCK // (size["track"] * size["node"]))
    for start in range(0, len(points), step):
        frames = slice(start, start + step)
        xy = _read(tracks, frames)
        scores = _read(file["point_scores"], frames) if "point_scores" in file else None
        if scores is not None:
            scores[scores == 0] = np.nan  # no network scored this point
        points[frames] = sure_points(xy[..., 0], xy[..., 1], scores, confidence)
    return Pose(path, "SLEAP", _track_names(names, size["track"]), tuple(parts), points)


def read_project(path: Path, confidence: float) -> Pose:
    """A .slp file of one video. Where a person has corrected a prediction, that is taken."""
    sleap_io = optional("sleap_io", path, "sleap")
    with reading(path):
        labels = sleap_io.load_slp(str(path), open_videos=False)  # a lazy one omits first frames
        if len(labels.videos) != 1 or len(labels.skeletons) != 1 or not len(labels):
            cause = f"it has {len(labels):,} frames of {len(labels.videos)} videos. "
            raise InputError(cause + "Give a file of predictions for each video.", path)
        check_limit("frames", max(frame.frame_idx for frame in labels), path)
        values = labels.numpy(untracked=not labels.tracks, return_confidence=True)
    scores = np.where(values[..., 2] == 0, np.nan, values[..., 2])
    names = _track_names([text(track.name) for track in labels.tracks], values.shape[1])
    parts = tuple(map(text, labels.skeleton.node_names))
    points = sure_points(values[..., 0], values[..., 1], scores, confidence)
    return Pose(path, "SLEAP", names, parts, points)


def header_line(table: Table) -> int | None:
    """The line of the header, if this is SLEAP's csv."""
    return table.find(
        lambda row: {"track", "frame idx"} <= set(row) and any(n.endswith(" x") for n in row)
    )


def read_csv(table: Table, confidence: float) -> Pose:
    """A row for each animal in each frame."""
    header = header_line(table) or 0
    names = list(map(text, table.head[header - 1]))
    where = {key(name): i for i, name in enumerate(names)}
    parts = tuple(name[:-2] for name in names if name.lower().endswith(".x"))
    if lacking := [part for part in parts if key(f"{part}.y") not in where]:
        raise InputError(f"the column '{lacking[0]}.y' is missing", table.path, header)

    def coordinate(block: pd.DataFrame, name: str) -> Array:
        columns = (where.get(key(f"{part}.{name}")) for part in parts)
        absent = np.full(len(block), np.nan)
        return np.stack(
            [absent if i is None else table.numbers(block[i], finite=False) for i in columns], 1
        )

    rows, pieces = [], []
    for block in table.blocks(header) if parts else ():
        x, y, scores = (coordinate(block, name) for name in ("x", "y", "score"))
        pieces.append(sure_points(x, y, np.where(scores == 0, np.nan, scores), confidence))
        frames, tracks = table.frames(block[where["frame idx"]]), block[where["track"]].fillna("")
        summary = tracks.astype(str).str.fullmatch("total|sum|mean|average", case=False).to_numpy()
        table.refuse(tracks, summary, "is no track. Remove this row")
        rows.append(
            pd.DataFrame(
                {"frame": frames.astype(np.int64), "track": tracks.astype(str).str.strip()}
            )
        )
    if not rows:
        raise InputError("there is no frame under the header", table.path)
    instances = pd.concat(rows)
    nameless = instances.track == ""
    numbers = instances[nameless].groupby("frame").cumcount() + instances.track[~nameless].nunique()
    instances.loc[nameless, "track"] = "track_" + numbers.astype(str)
    if (repeated := instances.duplicated()).any():
        cause = "an earlier row has the same track and frame. Give a file for each video."
        raise InputError(cause, table.path, repeated.idxmax())
    animals = pd.Index(sorted(instances.track.unique(), key=natural))
    shape = count_frames([instances.frame.unique()], table.path), len(animals), len(parts)
    check_size(2 * prod(shape), table.path)
    points = np.full(shape, np.nan, np.complex64)
    points[instances.frame, animals.get_indexer(instances.track)] = np.concatenate(pieces)
    return Pose(table.path, "SLEAP", tuple(map(text, animals)), parts, points)


def _track_names(names: list[str], count: int) -> tuple[str, ...]:
    usable = len(set(filter(None, names))) == count
    return tuple(names if usable else (f"track_{i}" for i in range(count)))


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
