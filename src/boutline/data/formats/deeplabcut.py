"""DeepLabCut's tracks: csv under three or four header rows, or a pandas table in HDF5."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.data.formats.hdf5 import names_in
from boutline.data.formats.table import BLOCK, Table, key, text
from boutline.data.formats.unpickle import loads_plain
from boutline.data.pose.points import LANDMARKS, Pose, check_size, sure_points

Column = tuple[str, str, str]
"""Individual, body part and coordinate."""
Blocks = Iterable[tuple[Array, Array]]
"""Frame numbers (rows,) with their values (rows, columns)."""


def header_line(table: Table) -> int | None:
    """The line of the last header row, if this is DeepLabCut's csv."""
    return table.find(lambda row: "coords" in row[:3] and "x" in row and "y" in row)


def read_csv(table: Table, confidence: float, most_blocks: int | None) -> Pose:
    last = header_line(table) or 0
    first = list(map(key, table.head[last - 1])).index("coords")
    rows = {key(row[first]).replace(" ", ""): row for row in table.head[:last] if row[first:]}
    if "bodyparts" not in rows:
        raise InputError("DeepLabCut's header row 'bodyparts' is missing", table.path)
    coords = rows["coords"]
    used = [
        i for i in range(first + 1, len(coords)) if key(coords[i]) in ("x", "y", "z", "likelihood")
    ]

    def level(name: str) -> Iterator[str]:
        cell, row = "", rows.get(name, [])
        for i in used:  # a workbook merges equal cells, which leaves all but the first empty
            yield (cell := text("".join(row[i : i + 1])) or cell)

    columns = list(zip(level("individuals"), level("bodyparts"), level("coords"), strict=True))
    blocks = (
        (
            table.frames(block[first]),
            np.stack([table.numbers(block[i], finite=False) for i in used]).T,
        )
        for block in islice(table.blocks(last), most_blocks)
    )
    return assemble(table.path, columns, blocks, confidence)


def pandas_group(file: Any) -> Any:
    """The pandas table in an HDF5 file, or None."""
    return next((item for item in file.values() if "pandas_type" in item.attrs), None)


def read_hdf5(group: Any, path: Path, confidence: float, most_blocks: int | None) -> Pose:
    """Read with h5py: pandas would run the pickles that hold the columns' names."""
    if "table" in group:
        table = group["table"]
        fields = [name for name in table.dtype.names if name.startswith("values_block")]
        names = [n for field in fields for n in loads_plain(table.attrs[f"{field}_kind"], path)]
        check_size(len(table) * len(names), path)
        step = BLOCK // len(names)
        parts = (table[i : i + step] for i in range(0, len(table), step))
        blocks: Blocks = ((p["index"], np.hstack([p[field] for field in fields])) for p in parts)
    else:
        stored = [f"block{i}" for i in range(group.attrs["nblocks"])]
        names = [name for block in stored for name in _fixed_names(group, f"{block}_items")]
        check_size(sum(group[f"{block}_values"].size for block in stored), path)
        blocks = [(group["axis1"][()], np.hstack([group[f"{b}_values"][()] for b in stored]))]
    if not all(isinstance(name, tuple) and len(name) in (3, 4) for name in names):
        raise InputError("this pandas table has not DeepLabCut's three or four header rows", path)
    columns = [(text(n[1]) if len(n) == 4 else "", text(n[-2]), n[-1]) for n in names]
    return assemble(path, columns, islice(blocks, most_blocks), confidence)


def _fixed_names(group: Any, axis: str) -> list[tuple[str, ...]]:
    levels = []
    for i in range(group.attrs[f"{axis}_nlevels"]):
        names = names_in(group[f"{axis}_level{i}"])
        levels.append([names[code] for code in group[f"{axis}_label{i}"][()]])
    return list(zip(*levels, strict=True))


def assemble(path: Path, columns: list[Column], blocks: Blocks, confidence: float) -> Pose:
    where = {(animal, part, key(coord)): i for i, (animal, part, coord) in enumerate(columns)}
    if len(where) < len(columns):
        raise InputError("a body part has several columns for one coordinate", path)
    tracked = list(dict.fromkeys((animal, part) for animal, part, _ in columns))
    kept = [point for point in tracked if point[0] != LANDMARKS] or tracked
    animals, parts = (tuple(dict.fromkeys(names)) for names in zip(*kept, strict=True))
    landmarks = [point for point in tracked if point not in kept]
    coords = ["x", "y", *(c for c in ("z", "likelihood") if any(c == k[2] for k in where))]
    try:
        places = {c: [where[*point, c] for point in kept + landmarks] for c in coords}
    except KeyError as error:
        raise InputError(
            f"the column '{' '.join(error.args[0]).strip()}' is missing", path
        ) from None

    indices, pieces = [], []
    for index, values in blocks:
        x, y = values[:, places["x"]], values[:, places["y"]]
        z, scores = (values[:, places[c]] if c in places else None for c in ("z", "likelihood"))
        indices.append(index)
        pieces.append((sure_points(x, y, scores, confidence), z))
    frames, size = count_frames(indices, path), len(animals) * len(parts)
    check_size(2 * frames * size, path)
    points = np.full((frames, size + len(landmarks)), np.nan, np.complex64)
    depths = np.full(points.shape, np.nan, np.float32) if "z" in places else None
    slots = [animals.index(animal) * len(parts) + parts.index(part) for animal, part in kept]
    slots += range(size, points.shape[1])
    while pieces:
        cells = indices.pop().astype(np.int64)[:, None], slots
        points[cells], z = pieces.pop()
        if depths is not None:
            depths[cells] = z
    shape = frames, len(animals), len(parts)
    return Pose(
        path,
        "DeepLabCut",
        tuple(animal or "animal" for animal in animals),
        parts,
        points[:, :size].reshape(shape),
        landmarks={part: points[:, size + i] for i, (_, part) in enumerate(landmarks)},
        depths=None if depths is None else depths[:, :size].reshape(shape),
    )


def count_frames(indices: list[Array], path: Path) -> int:
    """The recording's length. The frame numbers decide, since rows may be left out."""
    if not indices:
        raise InputError("there is no frame under the header", path)
    index = np.sort(np.concatenate(indices))
    if index.dtype.kind not in "iuf" or index[0] < 0:
        raise InputError("its rows are not numbered by frame", path)
    if (repeated := index[1:] == index[:-1]).any():
        raise InputError(f"frame {index[repeated.argmax()]:.0f} has several rows", path)
    check_limit("frames", index[-1] + 1, path)
    if index[-1] > 100 * len(index) + 100_000:
        raise InputError(f"it has {len(index)} rows, but one is frame {index[-1]:,.0f}", path)
    return int(index[-1]) + 1
