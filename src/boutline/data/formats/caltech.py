"""The Caltech Behavior Annotator: streams of start, end and label, in frames from 1."""

import re
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.files import read_text
from boutline.data.formats.annotation import Annotation, Bout
from boutline.data.formats.table import text

STREAM = re.compile(r"\s*(\w+):\s+start\s+end\s+type\s*", re.IGNORECASE)
BOUT = re.compile(r"\s*(\d{1,15})\s+(\d{1,15})\s+(\S.*)")


def is_caltech(start: bytes) -> bool:
    lines = start.decode("latin-1").splitlines()
    return b"caltech behavior annotator" in start.lower() or any(map(STREAM.fullmatch, lines))


def read_caltech(path: Path) -> Annotation:
    bouts, stream = [], None
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if header := STREAM.fullmatch(line):
            stream = header[1]
        elif stream and (row := BOUT.fullmatch(line)):
            start, end = int(row[1]), int(row[2])
            if not 1 <= start <= end:
                cause = f"a bout cannot run from frame {start} to {end}; frames count from 1"
                raise InputError(cause, path, number)
            bouts.append(Bout(text(row[3]), start - 1, end, stream, number))
        elif stream and line.strip().strip("-"):
            cause = f"expected a start, an end and a label, found '{line.strip()[:60]}'"
            raise InputError(cause, path, number)
    if not bouts:
        raise InputError("there is no stream, such as 'S1: start end type', with bouts", path)
    span = min(bout.start for bout in bouts), max(bout.end for bout in bouts)
    return Annotation(file=path, format="Caltech", unit="frames", bouts=bouts, span=span)
