"""The figures that the papers print, from quoted.csv."""

import csv
from functools import cache
from pathlib import Path

from workflow_scripts.papers.layout import Gain, Row
from workflow_scripts.papers.rendering import Value


@cache
def quotes(paper: str, table: str) -> dict[tuple[str | None, str, int | None, str], float]:
    """By dataset, row, fraction and metric. A row is our variant, or a method's printed name."""
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        return {
            (dataset, row, int(share) if share else None, metric): float(value)
            for *source, dataset, row, share, metric, value in csv.reader(file)
            if source == [paper, table]
        }


def quoted(
    paper: str, table: str, dataset: str | None, row: Row | Gain, fraction: int | None, metric: str
) -> Value | None:
    """A gain is computed from the printed rows, since some printed gains disagree with those."""
    keys = [(dataset, source.variant, fraction, metric) for source in row.sources]
    if not set(keys) <= set(printed := quotes(paper, table)):
        return None
    return Value(printed[keys[0]] - sum(printed[key] for key in keys[1:]), signed=len(keys) > 1)
