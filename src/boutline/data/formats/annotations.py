"""Any annotation file, told apart by its content."""

from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.files import read_text
from boutline.data.formats.annotation import Annotation
from boutline.data.formats.bento import is_bento, read_bento
from boutline.data.formats.boris import read_boris, read_project
from boutline.data.formats.caltech import is_caltech, read_caltech
from boutline.data.formats.elan import is_elan, read_elan
from boutline.data.formats.events import read_event_log
from boutline.data.formats.per_frame import read_label_lines, read_per_frame
from boutline.data.formats.plain import read_intervals
from boutline.data.formats.table import GZIP, Table, open_tables, open_text, signature
from boutline.data.study.description import Description


def read_annotations(path: Path, about: Description) -> list[Annotation]:
    """The observations in a file, of which there is at least one."""
    start = signature(path)
    if start.startswith(GZIP):
        with open_text(path) as stream:
            start = stream.read(512).encode()
    if is_elan(start):
        return [read_elan(path)]
    if is_caltech(start):
        return [read_caltech(path)]
    if is_bento(start):
        return [read_bento(path)]
    if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        return read_project(path, about.unclosed)
    tables, classes = open_tables(path), [*about.classes, *about.rename]
    found = [entry for table in tables for entry in _bouts(table, about) or ()]
    for table in tables:
        found = found or read_per_frame(table, classes, moments=about.gaps == "unannotated") or []
    if not found and path.suffix.lower() not in (".xlsx", ".gz"):
        found = read_label_lines(tables[0], read_text(path).split("\n")) or []
    if not found:
        first = next((", ".join(filter(None, row)) for row in tables[0].head if any(row)), "")
        cause = (
            "expected BORIS, Bento, Caltech, ELAN or a log of starts and stops, or a table with "
            "the columns start, end and label, "
            f"or a row per frame. It begins with '{first[:80]}'."
        )
        raise InputError(cause if first else "the file is empty", path)
    return found


def _bouts(table: Table, about: Description) -> list[Annotation] | None:
    frames = about.first_frame, about.last_frame
    return (
        read_boris(table, about.unclosed)
        or read_intervals(table, about.units, *frames)
        or read_event_log(table, about.unclosed)
    )
