"""An experiment's scores.csv. Tables read it. Rows are added or replaced, and never dropped."""

import csv
import io
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from boutline.core.errors import InputError
from boutline.core.files import read_json, read_text, write_bytes
from boutline.predictions.tables import as_text, csv_bytes
from workflow_scripts.engine import released
from workflow_scripts.engine.config import Config
from workflow_scripts.engine.runs import PROVENANCE, Run, revision_text

Scores = dict[str, Any]
FIRST = ("dataset", "variant", "protocol", "split", "fraction", "selection", "seed")
LAST = ("behaviours", "seconds", "precision", "commit", "revision", "setup", "run")
TEXT = {"dataset", "variant", "protocol", "ignored", *LAST} - {"seconds"}


class Ledger:
    def __init__(self, config: Config) -> None:
        self.config, self.file = config, config.results / "scores.csv"
        self._old_key = cache(released.old_key)
        self.rows: dict[str, Scores] = {}
        self._has_old_rows = False
        self._read()

    def find(self, run: Run) -> Scores | None:
        """The row of the run's setup, which may be of another revision."""
        if run.setup in self.rows:
            return self.rows[run.setup]
        if not (self._has_old_rows and (row := self.rows.get(self._old_key(run) or ""))):
            return None
        row = row | {"commit": released.COMMIT, "revision": released.old_revision(run)}
        row |= {"setup": run.setup, "seed": run.about["seed"]}
        return row if is_outdated(row, run) else row | {"run": run.key}

    def stands_in_for(self, run: Run) -> bool:
        """Whether the run need not be trained for its scores."""
        row = self.find(run) if self.config.reuse_scores else None
        return row is not None and not (is_outdated(row, run) and self.config.retrain_outdated)

    def record(self, runs: Iterable[Run]) -> None:
        """Enter the scores of those `runs` that are in the store. Jobs may do so at once."""
        self.config.work.mkdir(parents=True, exist_ok=True)
        with FileLock(self.config.work / f"{self.config.experiment}.lock"):
            self._read()
            before = dict(self.rows)
            for run in runs:
                if row := self._row_of(run):
                    if self._has_old_rows and run.setup not in self.rows:
                        self.rows.pop(self._old_key(run) or "", None)  # `row` takes its place
                    self.rows[run.setup] = row
            if self.rows != before:
                rows = sorted(self.rows.values(), key=_place)
                found = {key for row in rows for key in row} - {*FIRST, *LAST}
                header = [*FIRST, *sorted(found, key=lambda key: ("boundary" in key, key)), *LAST]
                write_bytes(self.file, csv_bytes(header, ([*map(r.get, header)] for r in rows)))

    def _row_of(self, run: Run) -> Scores | None:
        known = self.find(run)
        if not run.finished():
            return known
        file = run.folder / PROVENANCE
        made = read_json(file) if file.exists() else {"commit": released.COMMIT}
        row = {**run.about, **run.result()["scores"], **made, "setup": run.setup, "run": run.key}
        row["revision"] = revision_text(run.revisions)
        if known:  # equal runs of several variants keep the first name that they were given
            row |= {key: known[key] for key in ("dataset", "variant")}
        kept = {key: value for key, value in row.items() if value not in (None, "")}
        return {key: round(v, 3) if isinstance(v, float) else v for key, v in kept.items()}

    def _read(self) -> None:
        self.rows = {row.get("setup") or row["run"]: row for row in read_rows(self.file)}
        self._has_old_rows = any("setup" not in row for row in self.rows.values())


def _place(row: Scores) -> list[Any]:
    """The order of the rows does not depend on the order in which their jobs ended."""
    return [row.get(key, "" if key in TEXT else 0) for key in (*FIRST, "run")]


def is_outdated(row: Scores, run: Run) -> bool:
    return row["revision"] != revision_text(run.revisions)


def read_rows(file: Path) -> list[Scores]:
    """The rows without their empty cells."""
    reader = csv.DictReader(io.StringIO(read_text(file) if file.exists() else ""))
    try:
        return [
            {"run": row["run"].strip()} | {k: _value(k, cell) for k, cell in row.items() if cell}
            for row in reader
        ]
    except AttributeError, KeyError, ValueError:
        cause = "this is not a row of scores. Restore the file, or delete the line."
        raise InputError(cause, file, reader.line_num) from None


def _value(column: str, cell: str) -> Any:
    if column in TEXT:
        return cell[1:] if as_text(cell[1:]) == cell else cell
    return int(cell) if cell.isdigit() else float(cell)
