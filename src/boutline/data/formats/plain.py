"""Plain tables with a row per bout, and the names that the columns of any plain table go by."""

import re
from pathlib import Path
from statistics import median_low
from typing import Literal

import numpy as np
import pandas as pd

from boutline.core.errors import InputError
from boutline.data.formats.annotation import UNSEEN, Annotation, Bout, Unit
from boutline.data.formats.table import Rows, Table, is_number, open_tables

LABEL = ("label", "labels", "behaviour", "behavior", "action", "class", "activity", "event", "type")
RECORDING = (
    "recording",
    "dlcfile",
    "dlc file",
    "video",
    "file",
    "filename",
    "file name",
    "video name",
    "observation",
)
STREAM = ("stream", "subject", "tier")
RATER = ("rater", "annotator", "experimenter", "observer", "coder", "scorer")
FRAME = ("frame", "frames", "frame index", "frame idx", "frame number", "index", "unnamed 0")
TIME_MS = ("time ms", "timestamp ms", "time msec", "milliseconds")
TIME = ("time", "time s", "seconds", "timestamp", "time seconds", "time sec", *TIME_MS)
EDGES = ("start|begin|onset|from|first", "end|stop|offset|to|last")
UNITS = {
    "seconds": "s|sec|secs|seconds?|ss msec|hh mm ss(?: ms)?",
    "ms": "ms|msec|milliseconds?",
    "minutes": "min|mins|minutes?",
    "frames": "frames?|frame index|frame idx",
    "": "",
}
"""How a header may name its unit, most trusted first."""

PER_SECOND = {"ms": 1000, "minutes": 1 / 60}
BOUT_COLUMN = f"(start|end|stop|onset|offset|duration) ?(time)? ?({'|'.join(UNITS.values())})$"

LastFrame = Literal["included", "excluded"]


def read_intervals(
    table: Table, units: str | None, first_frame: int, last_frame: LastFrame | None
) -> list[Annotation] | None:
    """A row per bout: start, end and label. None if the table is not like that."""
    header = table.find(lambda names: bool(_edges(names)) and any(n in names for n in LABEL))
    if header:
        rows = table.rows(header)
    elif all(_is_bare_bout(row) for row in table.head if any(row)) and any(map(any, table.head)):
        rows = Rows(table, ["start", "end", "label"], table.rows(0).cells)
    else:
        return None
    edges = _edges(rows.names)
    stated = next((unit for unit in (units, *UNITS) if unit in edges), "")
    columns = [rows.column([name]) for name in edges[stated]]
    unit = stated or units or _unit_of(columns, table)
    if unit == "frames":
        start, end = (table.frames(column) - first_frame for column in columns)
        touching = np.isin(end, start[start < end]).sum() > np.isin(end + 1, start).sum()
        end = end + (not touching if last_frame is None else last_frame == "included")
    else:
        start, end = (rows.seconds(column) / PER_SECOND.get(unit, 1) for column in columns)
    labels, titles = rows.texts(*LABEL), rows.texts(*RECORDING)
    notes = [f"{labels.count('')} rows with no label count as not annotated"] * ("" in labels)
    if any(titles) and "" in titles:
        raise InputError("this bout names no recording", table.path, rows.lines[titles.index("")])
    labels = [UNSEEN if label == "-1" else label for label in labels]
    grouped: dict[tuple[str, str], list[Bout]] = {} if titles else {("", ""): []}
    bouts = map(
        Bout, labels, start.tolist(), end.tolist(), rows.texts(*STREAM), rows.lines, strict=True
    )
    for title, rater, bout in zip(titles, raters_of(rows), bouts, strict=True):
        grouped.setdefault((title, rater), []).append(bout)
    kind: Unit = "frames" if unit == "frames" else "seconds"
    return [
        Annotation(
            file=table.path,
            format="intervals",
            unit=kind,
            bouts=bouts,
            title=title,
            rater=rater,
            notes=notes,
        )
        for (title, rater), bouts in grouped.items()
    ]


def raters_of(rows: Rows) -> list[str]:
    """Who made each row, if the table says. A column that counts the rows names nobody."""
    raters = rows.texts(*RATER)
    return [""] * len(raters) if len(set(raters)) == len(raters) > 9 else raters


def header_above_numbers(table: Table) -> int | None:
    """The line that names a numeric table's columns: 0 if none does, None if it has no numbers."""
    filled = [(line, [*filter(None, row)]) for line, row in enumerate(table.head, 1) if any(row)]
    width = median_low(len(cells) for _, cells in filled[-9:]) if filled else 0
    header = 0
    for line, cells in filled:
        if len(cells) < width - 1:
            continue  # a title
        numeric = sum(is_number(cell) or cell.lower() in ("true", "false") for cell in cells)
        counting = len(cells) > 2 or not table.head[line - 1][0]
        if not header and counting and cells == [str(n) for n in range(len(cells))]:
            header = line  # pandas numbers the columns that have no names
        elif 2 * numeric > len(cells) or (header and numeric):
            return header
        elif not header or len(cells) > sum(map(bool, table.head[header - 1])):
            header = line
    return None


def check_consecutive(
    table: Table, column: pd.Series, first: float | None = None, advice: str = ""
) -> float:
    """Stop unless a column of frame numbers counts up from `first`. Gives the next number."""
    frames = table.frames(column)
    expected = (frames[0] if first is None else first) + np.arange(len(frames))
    cause = "breaks the count. Give every frame one row, in order"
    table.refuse(column, frames != expected, f"{cause}. {advice}" if advice else cause)
    return float(expected[-1] + 1)


def _edges(names: list[str]) -> dict[str, tuple[str, str]]:
    """The names of the start and end columns, for each unit that the table has both in."""
    found = {}
    for unit, words in UNITS.items():
        patterns = (f"(?:{e})(?: ?time)?(?: in)? ?(?:{words})|(?:{words}) (?:{e})" for e in EDGES)
        start, end = ([n for n in names if re.fullmatch(p, n)] for p in patterns)
        if start and end:
            found[unit] = start[0], end[0]
    return found


def _is_bare_bout(row: list[str]) -> bool:
    filled = len(row) >= 3 and all(row[:3]) and not any(row[3:])
    return filled and is_number(row[0]) and is_number(row[1]) and not is_number(row[2])


def _unit_of(columns: list[pd.Series], table: Table) -> Unit:
    cells = pd.concat(columns)
    if cells.empty or cells.str.contains(r":|[.,]\d*[1-9]").any():
        return "seconds"
    cause = "its times are whole numbers. Set `units: seconds` or `units: frames` in dataset.yaml."
    raise InputError(cause, table.path)


def table_of_numbers(path: Path) -> Table:
    """The first table in a file that holds numbers."""
    tables = open_tables(path)
    return next((table for table in tables if header_above_numbers(table) is not None), tables[0])
