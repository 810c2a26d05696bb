"""BORIS: a project, or its events as a tabular (START and STOP rows) or aggregated export."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path, PureWindowsPath
from string import ascii_lowercase, digits
from typing import Any, NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import parse_json
from boutline.data.formats.annotation import FIXED_DATE, Annotation, Bout, Interval, Unit
from boutline.data.formats.events import Event, Unclosed, join_events
from boutline.data.formats.table import Rows, Table, is_number, key, open_text, text

BEHAVIOUR = ("behavior", "behaviour")
KIND = ("status", "behavior type", "behaviour type")
KEYS = digits[1:] + ascii_lowercase
"""The keys that a written project gives its behaviours."""
NO_SUBJECT = "no focal subject"
LAST_COLUMNS = "subject,behavior,category,modifiers,behavior type,start s,stop s,duration,,"
"""How the rows of an aggregated export end, where it has no header."""


class Player(NamedTuple):
    """The videos that one of BORIS's players shows in turn. Numbers may be lacking."""

    videos: tuple[str, ...] = ()
    lengths: tuple[float, ...] = ()
    rates: tuple[float, ...] = ()
    offset: float = 0.0
    """The time of the observation at which it begins to play."""


def read_boris(table: Table, unclosed: Unclosed) -> list[Annotation] | None:
    """The observations in a table, or None if it is not BORIS's."""
    header = table.find(_is_header)
    rows = table.rows(header) if header else _without_header(table)
    if rows is None:
        return None
    preamble: dict[str, str] = {}
    for cells in ([*filter(None, row)] for row in table.head[: (header or 1) - 1]):
        if cells[1:]:  # a player has a line for each of its videos
            preamble[key(cells[0])] = ";".join(
                filter(None, [preamble.get(key(cells[0])), cells[1]])
            )
    titles = [title or preamble.get("observation id", "") for title in rows.texts("observation id")]
    if "observation id" in rows.names:
        column = rows.column(["observation id"])
        table.refuse(column, np.array(titles) == "", "names no observation")
    groups = list(rows.groups(titles)) or [(preamble.get("observation id", ""), rows)]
    return [_exported(title, events, preamble, unclosed) for title, events in groups]


def read_project(path: Path, unclosed: Unclosed) -> list[Annotation]:
    """The observations in a .boris file, gzipped or not."""
    with open_text(path) as stream:
        project = parse_json(stream.read(), path)
    try:
        ethogram = project["behaviors_conf"].values()
        points = {entry["code"] for entry in ethogram if "point" in entry["type"].lower()}
        observations = project["observations"].items()
        found = [_stored(path, name, one, points, unclosed) for name, one in observations]
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"damaged, or not a BORIS project ({error!r})", path) from None
    if not found:
        raise InputError("this project has no observation", path)
    return found


def _stored(
    path: Path, title: str, observation: dict[str, Any], points: set[str], unclosed: Unclosed
) -> Annotation:
    annotation = Annotation(file=path, format="BORIS", unit="seconds", bouts=[], title=text(title))
    with annotation.noting_problem():
        if observation["type"] == "IMAGES":
            raise InputError("an observation of pictures has no times. Export its events.", path)
        shift, events = float(observation.get("time offset", 0)), []
        for time, subject, code, modifier, *_ in observation["events"]:
            bout = Bout(text(code), float(time) - shift, float(time) - shift, text(subject))
            events.append(Event(bout, "POINT" if code in points else "STATE", modifier))
        first, last = map(float, observation.get("observation time interval", (0, 0)))
        annotation.span = (first, last) if last > first and events else None
        annotation.bouts = _bouts(events, annotation, unclosed)

    info, players = observation.get("media_info", {}), []
    for number, videos in (
        sorted(observation["file"].items()) if observation["type"] == "MEDIA" else ()
    ):
        lengths, rates = (
            [float(info.get(k, {}).get(v) or 0) for v in videos] for k in ("length", "fps")
        )
        names = tuple(PureWindowsPath(video).name for video in videos)
        offset = float(info.get("offset", {}).get(number, 0))
        players.append(
            Player(names, tuple(lengths) * all(lengths), tuple(rates) * all(rates), offset)
        )
    return _on_players(annotation, [player for player in players if player.videos])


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


def _exported(title: str, rows: Rows, preamble: dict[str, str], unclosed: Unclosed) -> Annotation:
    path, (named, by_row) = rows.table.path, _videos(rows, preamble)
    lengths = _stated(rows, "total length", "media duration s")
    players = [
        Player(videos or (), lengths or (), rates or ())
        for videos, lengths, rates in zip_longest(
            named, lengths, _stated(rows, "fps", "fps frame s")
        )
    ]
    offset = (rows.texts("time offset s") or [""])[0] or preamble.get("time offset s", "")
    shift = float(offset.replace(",", ".")) if is_number(offset) else 0.0

    aggregated = "start s" in rows.names
    timed = ("start s", "stop s") if aggregated else ("time",)
    indexed = ("image index start", "image index stop") if aggregated else ("image index",)
    # Frame indices are those of the first player, and restart in each of its videos.
    one_video = len(players) <= 1 and all(len(player.videos) <= 1 for player in players)
    times = _frame_indices(rows, indexed) if one_video else None
    unit: Unit = "seconds" if times is None else "frames"
    annotation = Annotation(file=path, format="BORIS", unit=unit, bouts=[], title=title)
    if times is None:
        times = [rows.seconds(rows.column([name])) - shift for name in timed]
        if shift:
            annotation.notes.append(f"BORIS's time offset of {shift:g} s was taken off")

    labels, kinds = rows.texts(*BEHAVIOUR), [kind.upper() for kind in rows.texts(*KIND)]
    subjects = ["" if s.casefold() == NO_SUBJECT else s for s in rows.texts("subject")]
    if "" in labels:
        raise InputError("this event has no behaviour", path, rows.lines[labels.index("")])
    bouts = list(
        map(Bout, labels, times[0].tolist(), times[-1].tolist(), subjects, rows.lines, strict=True)
    )
    columns = [rows.texts(name) for name in rows.names if name.startswith("modifier")]
    modifiers = ["".join(cells[1:]) for cells in zip(labels, *columns, strict=True)]
    with annotation.noting_problem():
        events = list(map(Event, bouts, kinds, modifiers, strict=True))
        annotation.bouts = bouts if aggregated else _bouts(events, annotation, unclosed)
    if by_row and unit == "seconds":
        spans: dict[str, tuple[float, float]] = {}
        for video, bout in sorted(zip(by_row, bouts, strict=True), key=lambda pair: pair[1].start):
            first, last = spans.get(video, (bout.start, bout.end))
            spans[video] = first, max(last, bout.end)
        annotation.media_events, players[0] = spans, players[0]._replace(videos=tuple(spans))
    return _on_players(annotation, players)


def _bouts(events: list[Event], annotation: Annotation, unclosed: Unclosed) -> list[Bout]:
    """Modifiers tell a behaviour's bouts apart, unless editing an event has lost them."""
    by_behaviour = defaultdict(list)
    for bout, kind, modifiers in events:
        if kind != "POINT":
            by_behaviour[bout.stream, bout.label].append(modifiers not in ("", "None"))
    if any(any(given) and not all(given) for given in by_behaviour.values()):
        bare = [event._replace(modifiers=None) for event in events]
        with suppress(InputError):
            return join_events(bare, annotation.file, "error")
    return join_events(events, annotation.file, unclosed)


def _on_players(annotation: Annotation, players: Sequence[Player]) -> Annotation:
    """The observation in the time of its first player, with the other players as its `cameras`."""
    views = []
    for player in players or [Player()]:
        fps = player.rates[0] if len(set(player.rates)) == 1 else None
        length = sum(player.lengths) * (1 if annotation.unit == "seconds" else fps or 0)
        bouts, span, late = annotation.bouts, annotation.span, player.offset
        if late:
            bouts = [
                b._replace(start=max(0, b.start - late), end=b.end - late)
                for b in bouts
                if b.end >= late
            ]
            span = span and (max(0, span[0] - late), max(0, span[1] - late))
        each = player.lengths if len(player.lengths) == len(player.videos) else ()
        media = {
            "media": player.videos,
            "media_lengths": each,
            "fps": fps,
            "length": length or None,
        }
        views.append(replace(annotation, bouts=bouts, span=span, **media))  # type: ignore[arg-type]
    return replace(views[0], cameras=tuple(views[1:]))


def _frame_indices(rows: Rows, names: tuple[str, ...]) -> list[Array] | None:
    """The columns of frame numbers, if they are filled throughout."""
    columns = [rows.column([name]) for name in names]
    if any(c is None or not len(c) or not c.str.fullmatch(r"\d+(\.0)?").all() for c in columns):
        return None
    indices = [rows.table.frames(column) for column in columns]
    return indices if any(index.any() for index in indices) else None


def _stated(rows: Rows, *names: str) -> list[tuple[float, ...]]:
    """For each player, the positive numbers in a column that repeats them on every row."""
    for stated in dict.fromkeys(rows.texts(*names)):
        players = [player.replace(",", ".").split(";") for player in stated.split("|")]
        numbers = [[float(c) for c in map(str.strip, cells) if is_number(c)] for cells in players]
        if any(positive := [tuple(x for x in values if x > 0) for values in numbers]):
            return positive
    return []


def _videos(rows: Rows, preamble: dict[str, str]) -> tuple[list[tuple[str, ...]], list[str]]:
    """The videos of each player. If the file lists none, also the video of each event."""

    def players(cell: str) -> list[tuple[str, ...]]:
        paths = (re.sub(r"player #\d+:", "", player).split(";") for player in cell.split("|"))
        names = ([PureWindowsPath(path.strip()).name for path in each] for each in paths)
        return [found for each in names if (found := tuple(n for n in each if n not in ("", "NA")))]

    above = "|".join(videos for name, videos in preamble.items() if name.startswith("player"))
    cells = rows.texts("media file name", "media file path", "media file")
    by_cell = {cell: players(cell) for cell in cells}
    for listed in (*rows.texts("source")[:1], above):
        if found := players(listed):
            return found, []
    if by_cell and all(len(found) == len(found[0]) == 1 for found in by_cell.values() if found):
        by_row = [by_cell[cell][0][0] for cell in cells if by_cell[cell]]
        return [tuple(dict.fromkeys(by_row))] * bool(by_row), by_row * (len(by_row) == len(cells))
    return next(filter(None, by_cell.values()), []), []


def boris_project(
    name: str,
    intervals: Sequence[Interval],
    labels: Sequence[str],
    *,
    duration: float,
    fps: float,
    media: str | None = None,
    subject: str = "",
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
        [round(time, 3), subject, label, "", ""]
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
            "subjects_conf": {"0": {"key": "", "name": subject, "description": ""}}
            if subject
            else {},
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
