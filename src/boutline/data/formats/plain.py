"""Plain tables of labels: a row per bout, or a row per frame."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Literal

import numpy as np
import pandas as pd

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.formats.annotation import OTHER, UNSEEN, Annotation, Bout, Unit
from boutline.data.formats.table import Rows, Table, is_number, key, open_tables, text

LABEL = ("label", "labels", "behaviour", "behavior", "action", "class", "activity", "event", "type")
RECORDING = ("recording", "video", "file", "filename", "file name", "video name", "observation")
STREAM = ("stream", "subject", "tier")
FRAME = ("frame", "frames", "frame index", "frame idx", "frame number", "index", "unnamed 0")
TIME = ("time", "time s", "seconds", "timestamp", "time seconds", "time sec")
EDGES = ("start|begin|onset|from|first", "end|stop|offset|to|last")
UNITS = {
    "seconds": "s|sec|secs|seconds?|ss msec|hh mm ss(?: ms)?",
    "ms": "ms|msec|milliseconds?",
    "frames": "frames?|frame index|frame idx",
    "": "",
}
"""How a header may name its unit, most trusted first."""

BOUT_COLUMN = f"(start|end|stop|onset|offset|duration) ?(time)? ?({'|'.join(UNITS.values())})$"

LastFrame = Literal["included", "excluded"]


def read_intervals(
    table: Table, units: Unit | None, first_frame: int, last_frame: LastFrame | None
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
        start, end = (rows.seconds(column) / (1000 if unit == "ms" else 1) for column in columns)
    labels, titles = rows.texts(*LABEL), rows.texts(*RECORDING)
    notes = [f"{labels.count('')} rows with no label count as not annotated"] * ("" in labels)
    if any(titles) and "" in titles:
        raise InputError("this bout names no recording", table.path, rows.lines[titles.index("")])
    labels = [UNSEEN if label == "-1" else label for label in labels]
    grouped: dict[str, list[Bout]] = {} if titles else {"": []}
    bouts = map(Bout, labels, start.tolist(), end.tolist(), rows.texts(*STREAM), rows.lines)
    for title, bout in zip(titles, bouts, strict=True):
        grouped.setdefault(title, []).append(bout)
    kind: Unit = "frames" if unit == "frames" else "seconds"
    return [
        Annotation(
            file=table.path, format="intervals", unit=kind, bouts=bouts, title=title, notes=notes
        )
        for title, bouts in grouped.items()
    ]


def read_per_frame(table: Table, classes: Sequence[str]) -> list[Annotation] | None:
    """A row per frame: a column of labels, or a column of 0 and 1 for each behaviour."""
    if header := table.find(_hints_at_bouts):
        cause = "a table of bouts needs the columns start and end, in one unit, and label; it has"
        raise InputError(f"{cause} {', '.join(table.head[header - 1])}", table.path, header)
    if header := table.find(lambda names: any(name in names for name in LABEL[:6])):
        rows = table.rows(header)
        if not any(rows.texts(*LABEL)):
            raise InputError("the column of labels is empty", table.path, header)
        if len(rows.names) == 1 and (skips := np.diff(rows.lines) > 1).any():
            cause = "this empty row may be a frame or not. Remove it, or write `other` or -1."
            raise InputError(cause, table.path, rows.lines[skips.argmax()] + 1)
        if rows.column(FRAME) is None and rows.column(TIME) is not None:
            _check_steady(table, rows.column(TIME), rows.seconds(rows.column(TIME)))
        groups = rows.groups(rows.texts(*RECORDING))
        return [_labelled(group, title) for title, group in groups] or None
    if header := header_above_numbers(table):
        return [_flagged(table, header, classes)]
    return None


def read_label_lines(table: Table, lines: list[str]) -> list[Annotation] | None:
    """Nothing but one label per line, as `predict` writes them."""
    labels = np.array([text(line) for line in lines if line.strip()], object)
    if not len(labels) or len(set(labels)) > len(labels) / 2:
        return None
    return [_per_frame(table, _runs(labels), len(labels))]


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


def check_consecutive(table: Table, column: pd.Series, first: float | None = None) -> float:
    """Stop unless a column of frame numbers counts up from `first`. Gives the next number."""
    frames = table.frames(column)
    expected = (frames[0] if first is None else first) + np.arange(len(frames))
    table.refuse(column, frames != expected, "breaks the count. Give every frame one row, in order")
    return float(expected[-1] + 1)


def _check_steady(table: Table, column: pd.Series, times: Array) -> None:
    steps = np.diff(times, prepend=np.nan)
    typical = np.median(steps[1:]) if len(times) > 1 else 0
    cause = "breaks the steady pace of a row per frame. A table of bouts needs start and end"
    table.refuse(column, np.abs(steps - typical) > 0.6 * typical, cause)


def _edges(names: list[str]) -> dict[str, tuple[str, str]]:
    """The names of the start and end columns, for each unit that the table has both in."""
    found = {}
    for unit, words in UNITS.items():
        patterns = (f"(?:{e})(?: ?time)?(?: in)? ?(?:{words})|(?:{words}) (?:{e})" for e in EDGES)
        start, end = ([n for n in names if re.fullmatch(p, n)] for p in patterns)
        if start and end:
            found[unit] = start[0], end[0]
    return found


def _hints_at_bouts(names: list[str]) -> bool:
    """Whether a header has a column of bouts. Below a header, `stop` may well be a label."""
    hints = sum(bool(re.match(BOUT_COLUMN, name)) for name in names)
    return hints > 1 or (hints == 1 and any(name in names for name in LABEL))


def _is_bare_bout(row: list[str]) -> bool:
    return len(row) == 3 and is_number(row[0]) and is_number(row[1]) and not is_number(row[2])


def _unit_of(columns: list[pd.Series], table: Table) -> Unit:
    cells = pd.concat(columns)
    if cells.empty or cells.str.contains(r":|[.,]\d*[1-9]").any():
        return "seconds"
    cause = "its times are whole numbers. Set `units: seconds` or `units: frames` in dataset.yaml."
    raise InputError(cause, table.path)


def _labelled(rows: Rows, title: str) -> Annotation:
    first = 0.0
    if (frames := rows.column(FRAME)) is not None:
        first = check_consecutive(rows.table, frames) - len(frames)
    labels = np.array(rows.texts(*LABEL), object)
    return _per_frame(rows.table, _runs(labels), len(labels), first, title)


def _runs(labels: Array) -> list[Bout]:
    """The stretches of equal labels. An empty one is a gap, and -1 is not annotated."""
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return [
        Bout(UNSEEN if labels[start] == "-1" else labels[start], start, end)
        for start, end in pairwise(edges)
        if labels[start]
    ]


def _flagged(table: Table, header: int, classes: Sequence[str]) -> Annotation:
    names = list(map(text, table.head[header - 1]))
    counters = [i for i, name in enumerate(names) if key(name) in FRAME or (i == 0 and not name)]
    used = [i for i, name in enumerate(names) if name and key(name) not in FRAME + TIME + RECORDING]
    listed = [i for i in used if key(names[i]) in map(key, (*classes, "background"))]
    pieces: dict[int, list[Array]] = {}
    frames, following = 0, None
    for block in table.blocks(header):
        if not frames and classes and listed and not block[used].isin((-1, 0, 1)).all(axis=None):
            used = listed  # features stand beside the labels, as in SimBA's tables
        if len({key(names[i]) for i in used}) < len(used):
            raise InputError("several columns have the same name", table.path, header)
        frames += len(block)
        if counters and block[counters[0]].notna().any():
            following = check_consecutive(table, block[counters[0]], following)
        for i in used:
            values = table.numbers(block[i], required=True)
            advice = "" if i in listed else ". If it is no behaviour, list those under `classes`"
            cause = f"('{names[i]}') is not 0, 1 or -1{advice}"
            table.refuse(block[i], ~np.isin(values, (-1, 0, 1)), cause)
            pieces.setdefault(i, []).append(values.astype(np.int8))
    if not pieces or not frames:
        raise InputError("there is no column of 0 and 1 for a behaviour", table.path, header)
    bouts = []
    for i, piece in pieces.items():
        label = OTHER if key(names[i]) == "background" else names[i]
        runs = np.array(["", label, "-1"], object)[np.concatenate(piece)]
        bouts += _runs(runs)
    return _per_frame(table, bouts, frames, (following or frames) - frames)


def _per_frame(
    table: Table, bouts: list[Bout], frames: int, first: float = 0, title: str = ""
) -> Annotation:
    """Rows numbered from 0 or 1 are a whole recording; any others are a part of one."""
    shift = first if first > 1 else 0
    return Annotation(
        file=table.path,
        format="per-frame",
        unit="frames",
        bouts=[bout._replace(start=bout.start + shift, end=bout.end + shift) for bout in bouts],
        title=title,
        length=None if shift else frames,
        span=(shift, shift + frames),
    )


def table_of_numbers(path: Path) -> Table:
    """The first table in a file that holds numbers."""
    tables = open_tables(path)
    return next((table for table in tables if header_above_numbers(table) is not None), tables[0])
