"""Logs with a row for each start and stop, as Noldus's Observer and EthoVision export them."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from boutline.core.errors import InputError
from boutline.data.formats.annotation import OPEN_END, Annotation, Bout
from boutline.data.formats.plain import LABEL, RECORDING, STREAM, raters_of
from boutline.data.formats.table import Rows, Table, key

Unclosed = Literal["error", "end"]
TIME = ("time relative sf", "time relative hmsf", "recording time", "trial time", "time", "time s")
KIND = ("event type", "event", "status")
KINDS = {"start": "START", "stop": "STOP", "end": "STOP", "point": "POINT"}


class Event(NamedTuple):
    bout: Bout
    """It has no length yet."""
    kind: str
    """START, STOP or POINT. STATE starts its behaviour, or stops it if it is going on."""
    modifiers: Hashable = None


def join_events(events: Sequence[Event], path: Path, unclosed: Unclosed) -> list[Bout]:
    """Each start with the next stop of the same subject, behaviour and modifiers."""
    bouts: list[Bout] = []
    running: dict[Hashable, Bout] = {}

    def close(bout: Bout) -> Bout:
        if unclosed == "error":
            raise InputError(
                f"the START of '{bout.label}' at {bout.start:g} has no STOP. Add it. If the bout "
                "lasted until the observation ended, set `unclosed: end`.",
                path,
                bout.line,
            )
        return bout._replace(end=OPEN_END)

    for bout, kind, modifiers in sorted(events, key=lambda event: event.bout.start):
        state = bout.stream, bout.label, modifiers
        if kind == "STATE":
            kind = "STOP" if state in running else "START"
        if kind == "POINT":
            bouts.append(bout)
        elif kind == "START" and state in running:
            first = running[state]
            cause = f"the START of '{first.label}' at {first.start:g} has no STOP before the next."
            raise InputError(f"{cause} Add it.", path, first.line)
        elif kind == "START":
            running[state] = bout
        elif kind == "STOP" and state in running:
            first = running.pop(state)
            bouts.append(Bout(first.label, first.start, bout.end, first.stream, first.line))
        elif kind == "STOP":
            raise InputError(f"this STOP of '{bout.label}' has no START", path, bout.line)
        else:
            raise InputError(f"expected START, STOP or POINT, found '{kind}'", path, bout.line)
    return bouts + [close(bout) for bout in running.values()]


def read_event_log(table: Table, unclosed: Unclosed) -> list[Annotation] | None:
    """The observations in a log, or None if the table is none."""
    header = table.find(_is_header)
    if not header:
        return None
    rows = table.rows(header)
    kind_column = next(name for name in KIND if name in rows.names)
    if not any(map(_kind, set(rows.texts(kind_column)))):
        return None
    if set(rows.texts(*TIME)[:1]) <= {"s"}:  # EthoVision's row of units
        rows = Rows(table, rows.names, rows.cells.iloc[1:])
    above = {key(row[0]): row[1] for row in table.head[: header - 1] if len(row) > 1}
    video = above.get("video file", "").replace("\\", "/").rpartition("/")[2]
    found = []
    for title, observation in rows.groups(rows.texts(*RECORDING)):
        for rater, part in observation.groups(raters_of(observation)):
            times = part.seconds(part.column(TIME)).tolist()
            cells = part.texts(*LABEL), times, times, part.texts(*STREAM), part.lines
            bouts = map(Bout, *cells, strict=True)
            kinds = [_kind(kind) or kind for kind in part.texts(kind_column)]
            events = list(map(Event, bouts, kinds, strict=True))
            annotation = Annotation(
                file=table.path,
                format="event log",
                unit="seconds",
                bouts=[],
                title=title,
                media=(video,) if video else (),
                rater=rater,
            )
            with annotation.noting_problem():
                annotation.bouts = join_events(events, table.path, unclosed)
            found.append(annotation)
    return found


def _is_header(names: list[str]) -> bool:
    return all(any(name in names for name in known) for known in (TIME, LABEL[:6], KIND))


def _kind(cell: str) -> str | None:
    """Observer writes `State start`, and EthoVision `state start` or `point event`."""
    return next((KINDS[word] for word in key(cell).split() if word in KINDS), None)
