"""Bento's .annot: channels of behaviours, each with its bouts in seconds or in frames from 1."""

import re
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.files import read_text
from boutline.data.formats.annotation import Annotation, Bout, to_frame
from boutline.data.formats.table import text

NUMBER = r"\d{1,15}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?"
BOUT = re.compile(rf"({NUMBER})\s+({NUMBER})\s+({NUMBER})")
CHANNEL = re.compile(r"(.+?)-{5,}")


def is_bento(start: bytes) -> bool:
    return bool(re.search(rb"(?i)bento\W+annotation", start[:80]))


def read_bento(path: Path) -> Annotation:
    content = read_text(path).replace("\xa0", " ")

    def stated(name: str) -> float:
        found = re.search(rf"(?im)^annotation {name}:\s*({NUMBER})", content)
        if not found or not float(found[1]):
            raise InputError(f"its line 'Annotation {name}' is missing, or has no number", path)
        return float(found[1])

    rows, channel, label = [], None, None
    for number, line in enumerate(map(str.strip, content.split("\n")), 1):
        if heading := CHANNEL.fullmatch(line):
            channel, label = text(heading[1]), None
        elif channel and line.startswith(">"):
            label = text(line[1:])
        elif channel and label and (row := BOUT.fullmatch(line)):
            rows.append((Bout(label, float(row[1]), float(row[2]), channel, number), row))
        elif channel and line and not line.lower().startswith("start"):
            cause = f"expected a start, a stop and a duration, found '{line[:60]}'"
            raise InputError(cause, path, number)

    # A time is a frame's number over the rate. In frames, a duration counts both of its ends.
    fps, first = stated("framerate"), stated("start frame") - 1
    in_frames = all(
        "." not in row[0] and float(row[3]) == bout.end - bout.start + 1 for bout, row in rows
    )
    scale = 1 if in_frames else fps
    bouts = [
        bout._replace(
            start=max(0, to_frame(bout.start * scale) - 1), end=to_frame(bout.end * scale)
        )
        for bout, _ in rows
    ]
    if bouts and min(bout.start for bout in bouts) < first:  # they count from the start frame
        bouts = [bout._replace(start=bout.start + first, end=bout.end + first) for bout in bouts]
    span = first, stated("stop frame")
    return Annotation(file=path, format="Bento", unit="frames", bouts=bouts, fps=fps, span=span)
