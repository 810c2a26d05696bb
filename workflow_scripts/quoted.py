"""The figures that the papers print, from quoted.csv. Gains are left out, and computed on use."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Quote(NamedTuple):
    paper: str
    table: str
    dataset: str
    row: str
    """The variant that we run for it, or else the method's name as printed."""
    fraction: int | None
    metric: str
    value: float


@cache
def quotes(paper: str, table: str) -> tuple[Quote, ...]:
    """In the order of the file."""
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        return tuple(
            Quote(paper, table, dataset, row, int(share) if share else None, metric, float(value))
            for *source, dataset, row, share, metric, value in csv.reader(file)
            if source == [paper, table]
        )


def marked(label: str) -> str:
    """The label of a row or column that holds printed figures."""
    return f"{label} (quoted)"
