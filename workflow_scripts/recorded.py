"""The scores that an experiment's scores.csv holds already. It is read without pandas."""

import csv
from contextlib import suppress
from pathlib import Path
from typing import Any

from boutline.errors import InputError
from boutline.files import read_text

TEXT = {"dataset", "variant", "protocol", "ignored", "run"}


def read_rows(file: Path) -> dict[str, dict[str, Any]]:
    """By the run's hash. An empty cell is left out, unless it is text."""
    if not file.exists():
        return {}
    reader, rows = csv.DictReader(read_text(file).splitlines(), restval=None), {}
    for row in reader:
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            if row["run"] is not None:
                rows[row["run"]] = {
                    key: cell if key in TEXT else _number(cell)
                    for key, cell in row.items()
                    if cell or key in TEXT
                }
                continue
        cause = f"line {reader.line_num} is not a row of scores. Restore the file, or delete it."
        raise InputError(cause, file)
    return rows


def _number(cell: str) -> float:
    return int(cell) if cell.isdigit() else float(cell)
