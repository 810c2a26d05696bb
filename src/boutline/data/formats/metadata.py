"""The table that says more about each recording: its group, animal, observed span and rate."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boutline.core.errors import InputError
from boutline.data.formats.plain import RECORDING
from boutline.data.formats.table import Rows, open_tables, spelling

NAME = (*RECORDING, "recording name", "recording id", "name")
TEXTS = {
    "group": ("group", "group name"),
    "animal": ("animal", "animal id", "animal name", "pair", "subject"),
    "annotation": ("annotation", "annotation file"),
}
NUMBERS = {
    "start": ("start", "start s", "start time", "start seconds"),
    "end": ("end", "end s", "end time", "end seconds", "stop", "stop s"),
    "fps": ("fps", "frame rate"),
}


@dataclass(frozen=True)
class Entry:
    recording: str
    line: int
    values: dict[str, str]
    """The cells that are filled. Numbers are in seconds, and spelled as Python reads them."""


def read_metadata(path: Path) -> tuple[list[Entry], list[str]]:
    """The table's rows, and the names of the columns that mean nothing here."""
    for table in open_tables(path):
        if header := table.find(_is_header):
            rows = table.rows(header)
            known = {*NAME, *(n for names in (TEXTS | NUMBERS).values() for n in names)}
            return _entries(rows), [name for name in rows.names if name and name not in known]
    cause = f"expected a column 'recording', and any of: {', '.join(TEXTS | NUMBERS)}"
    raise InputError(cause, path)


def _is_header(names: list[str]) -> bool:
    others = (name for known in (TEXTS | NUMBERS).values() for name in known)
    return any(name in names for name in NAME) and any(name in names for name in others)


def _entries(rows: Rows) -> list[Entry]:
    path = rows.table.path
    columns = {field: rows.texts(*names) for field, names in TEXTS.items()}
    numbers = {field: np.full(len(rows.lines), np.nan) for field in NUMBERS}
    for field, names in NUMBERS.items():
        if (column := rows.column(names)) is not None:
            values = numbers[field] = rows.seconds(column, required=False)
            least = np.nan_to_num(numbers["start"]) if field == "end" else 0
            bad = values < 0 if field == "start" else values <= least
            rows.table.refuse(column, bad, f"is too small for `{field}`")
            columns[field] = ["" if np.isnan(value) else repr(value) for value in values.tolist()]
    for field in ("group", "animal"):
        spellings: dict[str, str] = {}
        for line, value in zip(rows.lines, columns[field], strict=True):
            if (first := spellings.setdefault(spelling(value), value)) != value:
                raise InputError(f"the {field} '{value}' is also spelled '{first}'", path, line)
    recordings = rows.texts(*NAME)
    if "" in recordings:
        raise InputError("this row names no recording", path, rows.lines[recordings.index("")])
    return [
        Entry(name, line, {field: cells[i] for field, cells in columns.items() if cells[i]})
        for i, (name, line) in enumerate(zip(recordings, rows.lines, strict=True))
    ]
