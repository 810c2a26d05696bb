"""The table of spot checks: moments that were drawn at random, for a person to label."""

from pathlib import Path
from typing import NamedTuple

from boutline.core.errors import InputError
from boutline.data.formats.table import key, open_tables, signature


class Check(NamedTuple):
    """Its fields are the table's columns."""

    recording: str
    time_s: float
    label: str
    """Empty where it could not be judged."""
    subject: str
    track: str
    number: int
    """Its place in its draw. The first so many are a random sample too."""
    weight_s: float
    """The seconds that it would stand for if it were the only check: the inverse of its chance."""
    drawn_from_s: float
    """The seconds of the study that could have been drawn."""


NUMBERS = ("time_s", "number", "weight_s", "drawn_from_s")
UNFINISHED = 12
"""From this many empty labels at the end of a draw, they count as not yet looked at."""


def is_checks(path: Path) -> bool:
    """Whether this is such a table, and so no annotation, whatever pattern it matches."""
    if signature(path).startswith(b"PK") and path.suffix.lower() == ".xlsx":
        return any(table.find(lambda row: "drawn from s" in row) for table in open_tables(path))
    return b"drawn_from_s" in signature(path).lower()


def read_checks(path: Path) -> list[Check]:
    """The checks that were looked at, whatever the order of the rows."""
    for table in open_tables(path):
        if header := table.find(lambda names: {"recording", "time s", "label"} <= set(names)):
            rows = table.rows(header)
            break
    else:
        raise InputError("expected the columns recording, time_s and label", path)
    numbers = {}
    for name in NUMBERS:
        if (column := rows.column([key(name)])) is None:
            cause = f"it lacks the column {name}, which `boutline check` wrote. Without it, "
            raise InputError(f"{cause}the chance of each moment is unknown.", path, header)
        numbers[name] = table.numbers(column, required=True)
        too_small = numbers[name] < 0 if name == "time_s" else numbers[name] <= 0
        table.refuse(column, too_small, f"is too small for {name}")
    columns = [numbers[f].tolist() if f in numbers else rows.texts(f) for f in Check._fields]
    checks = sorted(map(Check, *columns, strict=True), key=lambda check: check.number)
    if not any(check.label for check in checks):
        raise InputError("no label is filled in yet", path)
    tracks = dict.fromkeys(check.track for check in checks)
    return [c for track in tracks for c in _done([c for c in checks if c.track == track], path)]


def _done(draw: list[Check], path: Path) -> list[Check]:
    if wrong := next((n for n, check in enumerate(draw, 1) if check.number != n), None):
        cause = f"the check number {wrong} is missing, or an earlier one is there twice. Keep "
        raise InputError(f"{cause}every row, and give each draw a file of its own.", path)
    last = max((int(check.number) for check in draw if check.label), default=0)
    return draw[:last] if len(draw) - last >= UNFINISHED else draw
