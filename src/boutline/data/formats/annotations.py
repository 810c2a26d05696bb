"""Any annotation file, told apart by its content."""

from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.files import read_text
from boutline.data.formats import plain
from boutline.data.formats.annotation import Annotation
from boutline.data.formats.boris import read_boris, read_project
from boutline.data.formats.caltech import is_caltech, read_caltech
from boutline.data.formats.elan import is_elan, read_elan
from boutline.data.formats.table import Table, open_tables, signature
from boutline.data.study.description import Description


def read_annotations(path: Path, about: Description) -> list[Annotation]:
    """The observations in a file, of which there is at least one."""
    start = signature(path)
    if is_elan(start):
        return [read_elan(path)]
    if is_caltech(start):
        return [read_caltech(path)]
    if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        return read_project(path)
    tables = open_tables(path)
    found = [entry for table in tables for entry in _bouts(table, about) or ()]
    for table in tables:
        found = found or plain.read_per_frame(table, [*about.classes, *about.rename]) or []
    if not found and path.suffix.lower() == ".txt":
        found = plain.read_label_lines(tables[0], read_text(path).split("\n")) or []
    if not found:
        first = next((", ".join(filter(None, row)) for row in tables[0].head if any(row)), "")
        cause = (
            "expected BORIS, Caltech or ELAN, or a table with the columns start, end and label, "
            f"or a row per frame. It begins with '{first[:80]}'."
        )
        raise InputError(cause if first else "the file is empty", path)
    return found


def _bouts(table: Table, about: Description) -> list[Annotation] | None:
    frames = about.first_frame, about.last_frame
    return read_boris(table) or plain.read_intervals(table, about.units, *frames)
