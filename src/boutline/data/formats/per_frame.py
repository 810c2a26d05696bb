"""Plain tables with a row for each frame, or for each moment that was looked at."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.formats.annotation import OTHER, UNSEEN, Annotation, Bout, Unit
from boutline.data.formats.plain import (
    BOUT_COLUMN,
    FRAME,
    LABEL,
    RATER,
    RECORDING,
    TIME,
    TIME_MS,
    check_consecutive,
    header_above_numbers,
    raters_of,
)
from boutline.data.formats.table import Rows, Table, key, text

MOMENTS = "If each row is a single moment that was looked at, set `gaps: unannotated`"


def read_per_frame(
    table: Table, classes: Sequence[str], *, moments: bool
) -> list[Annotation] | None:
    """A row per frame: a column of labels, or a column of 0 and 1 for each behaviour.

    With `moments`, rows of labels that skip frames are the single moments that were annotated.
    """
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
        return [
            replace(_labelled(part, title, moments), rater=rater)
            for title, group in rows.groups(rows.texts(*RECORDING))
            for rater, part in group.groups(raters_of(group))
        ] or None
    if header := header_above_numbers(table):
        return [_flagged(table, header, classes)]
    return None


def read_label_lines(table: Table, lines: list[str]) -> list[Annotation] | None:
    """Nothing but one label per line, as `predict` writes them."""
    labels = np.array([text(line) for line in lines if line.strip()], object)
    several_columns = (
        table.path.suffix.lower() != ".txt" and max(map(len, table.head), default=0) > 1
    )
    if several_columns or not len(labels) or len(set(labels)) > len(labels) / 2:
        return None
    return [_per_frame(table, _runs(labels), len(labels))]


def _hints_at_bouts(names: list[str]) -> bool:
    """Whether a header has a column of bouts. Below a header, `stop` may well be a label."""
    hints = sum(bool(re.match(BOUT_COLUMN, name)) for name in names)
    return hints > 1 or (hints == 1 and any(name in names for name in LABEL))


def _labelled(rows: Rows, title: str, moments: bool) -> Annotation:
    table, labels = rows.table, np.array(rows.texts(*LABEL), object)
    frames, times = rows.column(FRAME), rows.column(TIME)
    if moments and frames is not None and (np.diff(numbers := table.frames(frames)) != 1).any():
        return _moments(rows, title, "frames", numbers)
    first = (
        0.0 if frames is None else check_consecutive(table, frames, advice=MOMENTS) - len(frames)
    )
    annotation = _per_frame(table, _runs(labels), len(labels), first, title)
    if times is None:
        return annotation
    per_second = _per_second(next(name for name in TIME if name in rows.names))
    if moments:
        seconds = rows.seconds(times) / per_second
        timed = _moments(rows, title, "seconds", seconds)
        return timed if _unsteady(seconds).any() else replace(annotation, timed=timed)
    return _with_times(annotation, table, times, per_second)


def _moments(rows: Rows, title: str, unit: Unit, times: Array) -> Annotation:
    """An empty label is a moment that could not be judged."""
    labels = (UNSEEN if label == "-1" else label for label in rows.texts(*LABEL))
    bouts = [
        Bout(label, t, t, "", n)
        for label, t, n in zip(labels, times.tolist(), rows.lines, strict=True)
    ]
    return Annotation(file=rows.table.path, format="moments", unit=unit, bouts=bouts, title=title)


def _with_times(
    annotation: Annotation, table: Table, column: pd.Series, per_second: int
) -> Annotation:
    """Adds the reading in which a row is no frame, but lasts until the next one's time."""
    if column.dtype.kind in "fiu":
        times = table.numbers(column, required=True)
    else:
        times = Rows(table, [], column.to_frame()).seconds(column.fillna("").astype(str))
    times = times / per_second
    cause = f"breaks the steady pace of the rows. A table of bouts needs start and end. {MOMENTS}"
    table.refuse(column, _unsteady(times), cause)
    if len(times) < 2 or not 0 <= times[0] < times[-1] < 1e9:
        return annotation
    assert annotation.span
    pace, first = (times[-1] - times[0]) / (len(times) - 1), annotation.span[0]
    begin = times[0] if times[0] > 1.5 * pace else 0  # a first row may be timed at its end

    def seconds(row: float) -> float:
        return float(begin + (row - first) * pace)

    bouts = [
        bout._replace(start=seconds(bout.start), end=seconds(bout.end)) for bout in annotation.bouts
    ]
    span = seconds(first), seconds(annotation.span[1])
    timed = replace(
        annotation, unit="seconds", bouts=bouts, span=span, length=None if begin else span[1]
    )
    timed.notes = [f"placed by its time column, at {1 / pace:.4g} rows a second"]
    return replace(annotation, timed=timed)


def _per_second(clock: str) -> int:
    return 1000 if clock in TIME_MS else 1


def _unsteady(times: Array) -> Array:
    """Which rows follow the one before at another pace than most do."""
    intervals = np.diff(times, prepend=np.nan)
    typical = np.median(intervals[1:]) if len(times) > 1 else 0
    unsteady: Array = np.abs(intervals - typical) > 0.6 * typical
    return unsteady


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
    used = [
        i
        for i, name in enumerate(names)
        if name and key(name) not in FRAME + TIME + RECORDING + RATER
    ]
    clock = next((i for i, name in enumerate(names) if key(name) in TIME), None)
    times = []
    listed = [i for i in used if key(names[i]) in map(key, (*classes, "background"))]
    pieces: dict[int, list[Array]] = {}
    frames, following = 0, None
    for block in table.blocks(header):
        if not frames and classes and listed and not block[used].isin((-1, 0, 1)).all(axis=None):
            used = listed  # features stand beside the labels, as in SimBA's tables
        if len({key(names[i]) for i in used}) < len(used):
            raise InputError("several columns have the same name", table.path, header)
        frames += len(block)
        if clock is not None:
            times.append(block[clock])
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
    annotation = _per_frame(table, bouts, frames, (following or frames) - frames)
    if clock is None:
        return annotation
    return _with_times(annotation, table, pd.concat(times), _per_second(key(names[clock])))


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
