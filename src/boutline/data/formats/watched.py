"""The table of the stretches that were annotated: any number of them for each recording."""

from pathlib import Path
from typing import NamedTuple

from boutline.core.errors import InputError
from boutline.data.formats.metadata import NAME, NUMBERS
from boutline.data.formats.table import open_tables


class Stretch(NamedTuple):
    """In seconds. One that ends where it starts is a single moment."""

    recording: str
    start: float
    end: float
    line: int


def read_watched(path: Path) -> list[Stretch]:
    wanted = NAME, NUMBERS["start"], NUMBERS["end"]
    for table in open_tables(path):
        if header := table.find(lambda names: all(set(names) & set(known) for known in wanted)):
            rows = table.rows(header)
            if not rows.lines:
                raise InputError("there is no stretch under the header", path, header)
            columns = rows.column(NUMBERS["start"]), rows.column(NUMBERS["end"])
            starts, ends = map(rows.seconds, columns)
            table.refuse(columns[0], starts < 0, "is before the recording begins")
            table.refuse(columns[1], ends < starts, "is before the stretch's start")
            cells = rows.texts(*NAME), starts.tolist(), ends.tolist(), rows.lines
            return list(map(Stretch, *cells, strict=True))
    raise InputError("expected the columns recording, start and end, in seconds", path)
