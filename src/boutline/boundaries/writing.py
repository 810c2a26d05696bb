"""Boundaries as a table, and as an annotation file to start labelling from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from boutline.boundaries.events import Boundaries
from boutline.boundaries.finding import Finding
from boutline.core.errors import InputError
from boutline.core.files import write_bytes
from boutline.data.formats.boris import boris_project
from boutline.data.formats.elan import elan_document
from boutline.predictions.tables import csv_bytes


def table_lines(found: dict[str, Boundaries]) -> Iterator[str]:
    width = max(map(len, ["recording", *found]))
    yield f"{'recording':<{width}}  {'time_s':>10}  strength  level"
    for name, boundaries in found.items():
        columns = boundaries.times, boundaries.strengths, boundaries.levels
        for time, strength, level in zip(*(column.tolist() for column in columns), strict=True):
            yield f"{name:<{width}}  {time:10.3f}  {strength:8.2f}  {level:5d}"


def write_annotation(
    path: Path, finding: Finding, labels: Sequence[str] = (), video: Path | None = None
) -> None:
    """Write the events with empty labels, in the format that the suffix names.

    `labels` are offered to choose from. A file that differs may hold someone's work, and stays.
    """
    times = finding.boundaries.times.tolist()
    events = [(start, end, "") for start, end in pairwise([0.0, *times, finding.duration])]
    if path.suffix == ".boris":
        # BORIS has no unlabelled interval, so it gets a point at each boundary.
        content = boris_project(
            path.stem,
            [(time, time, "boundary") for time in times],
            [*labels, "boundary"] if times else labels,
            duration=finding.duration,
            fps=finding.source_fps,
            media=str(video.resolve()) if video else None,
        ).encode()
    elif path.suffix == ".eaf":
        content = elan_document(events, ["", *labels], tier="boutline").encode()
    else:
        rows = [(round(start, 4), round(end, 4), label) for start, end, label in events]
        content = csv_bytes(["start_s", "end_s", "label"], rows)
    if path.exists() and path.read_bytes() != content:
        raise InputError("this file is already there, and was kept. Choose another folder.", path)
    write_bytes(path, content)
