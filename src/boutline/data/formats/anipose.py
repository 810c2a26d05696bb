"""Anipose's 3-D tracks: a row per frame, with columns such as nose_x, nose_y and nose_z."""

from dataclasses import replace
from itertools import islice

import numpy as np

from boutline.core.errors import InputError
from boutline.data.formats.deeplabcut import assemble
from boutline.data.formats.table import Table, key, text
from boutline.data.pose.points import Pose

COORDINATES = {"x": "x", "y": "y", "z": "z", "score": "likelihood"}


def header_line(table: Table) -> int | None:
    """Its frame or camera counts tell it from a sensor's table, which may have x, y and z too."""

    def is_header(names: list[str]) -> bool:
        counted = "fnum" in names or any(name.endswith(" ncams") for name in names)
        return counted and any(name.endswith(" z") for name in names)

    return table.find(is_header)


def read_anipose(table: Table, confidence: float, most_blocks: int | None) -> Pose:
    header = header_line(table) or 0
    names = list(map(text, table.head[header - 1]))
    if "fnum" not in map(key, names):
        raise InputError("Anipose's column of frame numbers, fnum, is missing", table.path, header)
    counter, columns = list(map(key, names)).index("fnum"), {}
    for i, name in enumerate(names):
        part, _, coordinate = key(name).rpartition(" ")
        if part and coordinate in COORDINATES:
            columns[i] = "", name[: -len(coordinate)].rstrip(" ._-"), COORDINATES[coordinate]
    blocks = (
        (
            table.frames(block[counter]),
            np.stack([table.numbers(block[i], finite=False) for i in columns]).T,
        )
        for block in islice(table.blocks(header), most_blocks)
    )
    return replace(
        assemble(table.path, list(columns.values()), blocks, confidence), format="Anipose"
    )
