"""Csv files that a spreadsheet opens as they were meant."""

import codecs
import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from boutline.core.arrays import Array


def as_text(cell: str) -> str:
    """Users' text, with an apostrophe in front where a spreadsheet would take it for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Any]] = ()) -> bytes:
    """A table whose strings stay text. None and NaN are empty cells."""
    buffer = io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(
        [as_text(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in row]
        for row in rows
    )
    buffer.flush()
    table = content.getvalue()
    # Excel reads other letters as UTF-8 only after a byte order mark.
    return table if table.isascii() else codecs.BOM_UTF8 + table


def probability_csv(probabilities: Array, classes: Sequence[str]) -> bytes:
    """A column per class and a row per frame, to four decimals.

    Cells are looked up, since formatting a day's frames one by one takes many seconds.
    """
    cells = np.array([f"{i / 10_000:.4f}," for i in range(10_001)], "S7")
    steps = np.rint(np.multiply(probabilities, 10_000, dtype=np.float32, order="C"))
    rows = cells.take(steps.astype(np.int16), mode="clip").view(np.uint8)
    rows[:, -1] = ord("\n")
    return csv_bytes(classes) + rows.data
