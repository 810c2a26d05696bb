"""BORIS: a project, or its events as a tabular (START and STOP rows) or aggregated export."""

import json
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from string import ascii_lowercase, digits
from typing import Any

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import read_json
from boutline.data.formats.annotation import FIXED_DATE, Annotation, Bout, Interval, Unit
from boutline.data.formats.table import Rows, Table, is_number, key, text

BEHAVIOUR = ("behavior", "behaviour")
KIND = ("status", "behavior type", "behaviour type")
KEYS = digits[1:] + ascii_lowercase
"""The keys that a written project gives its behaviours."""
NO_SUBJECT = "no focal subject"
LAST_COLUMNS = "subject,behavior,category,modifiers,behavior type,start s,stop s,duration,,"
"""How the rows of an aggregated export end, where it has no header."""


def read_boris(table: Table) -> list[Annotation] | None:
    """The observations in a table, or None if it is not BORIS's."""
    header = table.find(_is_header)
    rows = table.rows(header) if header else _without_header(table)
    if rows is None:
        return None
    above = ([*filter(None, row)] for row in table.head[: (header or 1) - 1])
    preamble = {key(cells[0]): cells[1] for cells in above if cells[1:]}
    titles = [title or preamble.get("observation id", "") for title in rows.texts("observation id")]
    if "observation id" in rows.names:
        column = rows.column(["observation id"])
        table.refuse(column, np.array(titles) == "", "names no observation")
    groups = list(rows.groups(titles)) or [(preamble.get("observation id", ""), rows)]
    return [_observation(title, events, preamble) for title, events in groups]


def read_project(path: Path) -> list[Annotation]:
    """The observations in a .boris file."""
    project = read_json(path)
    try:
        ethogram = project["behaviors_conf"].values()
        points = {entry["code"] for entry in ethogram if "point" in entry["type"].lower()}
        found = [_stored(path, name, one, points) for name, one in project["observations"].items()]
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"damaged, or not a BORIS project ({error!r})", path) from None
    if not found:
        raise InputError("this project has no observation", path)
    return found


def _stored(path: Path, title: str, observation: dict[str, Any], points: set[str]) -> Annotation:
    if observation["type"] == "IMAGES":
        raise InputError(f"'{title}' is an observation of pictures. Export its events.", path)
    videos = observation["file"].get("1", []) if observation["type"] == "MEDIA" else []
    lengths, rates = (
        [float(observation.get("media_info", {}).get(what, {}).get(v) or 0) for v in videos]
        for what in ("length", "fps")
    )
    shift = float(observation.get("time offset", 0))
    first, last = map(float, observation.get("observation time interval", (0, 0)))
    events, kinds, modifiers = [], [], []
    for time, subject, code, modifier, *_ in observation["events"]:
        events.append(Bout(text(code), float(time) - shift, float(time) - shift, text(subject)))
        kinds.append("POINT" if code in points else "STATE")
        modifiers.append(modifier)
    return Annotation(
        file=path,
        format="BORIS",
        unit="seconds",
        bouts=_join(events, kinds, modifiers, path),
        title=text(title),
        media=tuple(PureWindowsPath(video).name for video in videos),
        fps=(rates[0] or None) if len(set(rates)) == 1 else None,
        length=sum(lengths) if videos and all(lengths) else None,
        span=(first, last) if last > first and events else None,
    )


def _is_header(names: list[str]) -> bool:
    timed = "time" in names or ("start s" in names and "stop s" in names)
    particular = any(name in names for name in KIND) or {"observation id", "start s"} <= set(names)
    return timed and particular and any(name in names for name in BEHAVIOUR)


def _without_header(table: Table) -> Rows | None:
    first = next((row for row in table.head if any(row)), [])
    if len(first) < 15 or first[-6] not in ("STATE", "POINT"):
        return None
    ending = LAST_COLUMNS.split(",")
    about = ["observation id", "date", *["description"] * (not is_number(first[3]))]
    about += ["media file", "total length", "fps"]
    names = about + [""] * (len(first) - len(about) - len(ending)) + ending
    return Rows(table, names, table.rows(0).cells)


def _observation(title: str, rows: Rows, preamble: dict[str, str]) -> Annotation:
    path, notes = rows.table.path, []
    media = _media(rows, preamble)
    rates = _stated(rows, "fps", "fps frame s")
    fps = rates[0] if len(set(rates)) == 1 else None
    length = sum(_stated(rows, "total length", "media duration s")) or None
    offset = (rows.texts("time offset s") or [""])[0] or preamble.get("time offset s", "")
    shift = float(offset.replace(",", ".")) if is_number(offset) else 0.0

    aggregated = "start s" in rows.names
    timed = ("start s", "stop s") if aggregated else ("time",)
    indexed = ("image index start", "image index stop") if aggregated else ("image index",)
    times = _frame_indices(rows, indexed) if len(media) <= 1 else None  # they restart in each video
    unit: Unit = "seconds" if times is None else "frames"
    if times is None:
        times = [rows.seconds(rows.column([name])) - shift for name in timed]
        if shift:
            notes.append(f"BORIS's time offset of {shift:g} s was taken off")
    else:
        length = length * fps if length and fps else None

    labels, kinds = rows.texts(*BEHAVIOUR), [kind.upper() for kind in rows.texts(*KIND)]
    subjects = ["" if s.casefold() == NO_SUBJECT else s for s in rows.texts("subject")]
    if "" in labels:
        raise InputError("this event has no behaviour", path, rows.lines[labels.index("")])
    events = list(map(Bout, labels, times[0].tolist(), times[-1].tolist(), subjects, rows.lines))
    columns = (rows.texts(name) for name in rows.names if name.startswith("modifier"))
    modifiers = list(zip(labels, *columns, strict=True))
    return Annotation(
        file=path,
        format="BORIS",
        unit=unit,
        bouts=events if aggregated else _join(events, kinds, modifiers, path),
        title=title,
        media=media,
        fps=fps,
        length=length,
        notes=notes,
    )


def _join(events: list[Bout], kinds: list[str], modifiers: list[Any], path: Path) -> list[Bout]:
    """Each START with the next STOP of its subject, behaviour and modifiers.

    A project stores neither word: there, a STATE event starts its behaviour or else stops it.
    """
    bouts: list[Bout] = []
    running: dict[tuple[str, ...], Bout] = {}
    timed = sorted(zip(events, kinds, modifiers, strict=True), key=lambda entry: entry[0].start)
    for event, kind, modifier in timed:
        state = event.stream, event.label, modifier
        if kind == "STATE" and event.line is None:
            kind = "STOP" if state in running else "START"
        if kind == "POINT":
            bouts.append(event)
        elif kind == "START" and state not in running:
            running[state] = event
        elif kind == "STOP" and state in running:
            bouts.append(running.pop(state)._replace(end=event.end))
        elif kind == "START":
            running = {state: running[state]}
            break
        elif kind == "STOP":
            raise InputError(f"this STOP of '{event.label}' has no START", path, event.line)
        else:
            raise InputError(f"expected START, STOP or POINT, found '{kind}'", path, event.line)
    for event in running.values():
        cause = f"the START of '{event.label}' at {event.start:g} has no STOP. Add it in BORIS."
        raise InputError(cause, path, event.line)
    return bouts


def _frame_indices(rows: Rows, names: tuple[str, ...]) -> list[Array] | None:
    """The columns of frame numbers, if they are filled throughout."""
    columns = [rows.column([name]) for name in names]
    if any(c is None or not len(c) or not c.str.fullmatch(r"\d+(\.0)?").all() for c in columns):
        return None
    indices = [rows.table.frames(column) for column in columns]
    return indices if any(index.any() for index in indices) else None


def _stated(rows: Rows, *names: str) -> list[float]:
    """The positive numbers, one per video, in a column that repeats them on each row."""
    for stated in dict.fromkeys(rows.texts(*names)):
        cells = [cell.strip().replace(",", ".") for cell in stated.split(";")]
        if values := [float(cell) for cell in cells if is_number(cell) and float(cell) > 0]:
            return values
    return []


def _media(rows: Rows, preamble: dict[str, str]) -> tuple[str, ...]:
    """The videos of the first player, without their folders."""
    cells = rows.texts("media file name", "media file path", "media file")
    for source in (rows.texts("source")[:1], cells, [preamble.get("player 1", "")]):
        paths = [p for cell in dict.fromkeys(source) for p in cell.split("|")[0].split(";")]
        names = [PureWindowsPath(re.sub(r"^\s*player #\d+:", "", p).strip()).name for p in paths]
        if found := tuple(dict.fromkeys(name for name in names if name not in ("", "NA"))):
            return found
    return ()


def boris_project(
    name: str,
    intervals: Sequence[Interval],
    labels: Sequence[str],
    *,
    duration: float,
    fps: float,
    media: str | None = None,
) -> str:
    """A `.boris` project of one observation. A label with intervals of no length is a point event.

    `media` is the video's path, absolute or from the project; by default, `<name>.mp4`.
    """
    media = media or f"{name}.mp4"
    points = {label for start, end, label in intervals if start == end}
    states = [label for label in labels if label not in points]
    ethogram: dict[str, object] = {
        str(i): {
            "type": "Point event" if label in points else "State event",
            "key": KEYS[i : i + 1],
            "code": label,
            "description": "",
            "category": "",
            "modifiers": {},
            "excluded": ",".join(other for other in states if other != label and label in states),
            "coding map": "",
        }
        for i, label in enumerate(labels)
    }
    events = [
        [round(time, 3), "", label, "", ""]
        for start, end, label in intervals
        for time in ((start,) if label in points else (start, end))
    ]
    info = {"length": duration, "fps": fps, "hasVideo": True, "hasAudio": False}
    observation = {
        "type": "MEDIA",
        "date": FIXED_DATE,
        "description": "Predicted by Boutline",
        "file": {str(player): [media] if player == 1 else [] for player in range(1, 9)},
        "media_info": {key: {media: value} for key, value in info.items()} | {"offset": {"1": 0}},
        "time offset": 0,
        "observation time interval": [0, 0],
        "independent_variables": {},
        "close_behaviors_between_videos": False,
        "events": events,
    }
    # Escaped to ASCII, because BORIS reads in the system's own encoding.
    return json.dumps(
        {
            "project_format_version": "7.0",
            "project_name": name,
            "project_date": FIXED_DATE,
            "project_description": "",
            "time_format": "hh:mm:ss",
            "subjects_conf": {},
            "behaviors_conf": ethogram,
            "behavioral_categories": [],
            "behavioral_categories_config": {},
            "independent_variables": {},
            "coding_map": {},
            "behaviors_coding_map": [],
            "converters": {},
            "observations": {name: observation},
        }
    )
