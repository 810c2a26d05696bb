"""The table that says more about each recording: its group, animal, observed span and rate."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boutline.core.errors import InputError
from boutline.data.formats.plain import RECORDING
from boutline.data.formats.table import Rows, open_tables, spelling, text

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
KNOWN = [name for names in (TEXTS | NUMBERS).values() for name in names]


@dataclass(frozen=True)
class Entry:
    recording: str
    line: int
    values: dict[str, str]
    """The cells that are filled. Numbers are in seconds, and spelled as Python reads them."""


def read_metadata(path: Path) -> list[Entry]:
    """The table's rows. Any further column is kept, under its name in plain words."""
    for is_header in (_has_known_columns, _has_any_columns):
        for table in open_tables(path):
            if header := table.find(is_header):
                return _entries(table.rows(header))
    cause = f"expected a column 'recording', and others such as: {', '.join(TEXTS | NUMBERS)}"
    raise InputError(cause, path)


def _has_known_columns(names: list[str]) -> bool:
    return _has_any_columns(names) and any(name in KNOWN for name in names)


def _has_any_columns(names: list[str]) -> bool:
    return any(name in names for name in NAME) and sum(map(bool, names)) > 1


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
    # Of two names for one thing, such as `animal` and `pair`, the second is a further column.
    fields = NAME, *TEXTS.values(), *NUMBERS.values()
    taken = {next((name for name in names if name in rows.names), "") for names in fields}
    for name in dict.fromkeys(filter(None, rows.names)):
        if name not in taken:
            first = rows.cells[rows.names.index(name)]
            columns["subject column" if name == "subject" else name] = list(map(text, first))
    recordings = rows.texts(*NAME)
    if "" in recordings:
        raise InputError("this row names no recording", path, rows.lines[recordings.index("")])
    return [
        Entry(name, line, {field: cells[i] for field, cells in columns.items() if cells[i]})
        for i, (name, line) in enumerate(zip(recordings, rows.lines, strict=True))
    ]
