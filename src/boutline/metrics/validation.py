"""Predictions against annotations: what is confused, in which recording and in which group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels

Row = dict[str, Any]
SCORES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "annotated_percent": "Annotated time",
    "predicted_percent": "Predicted time",
}


def confusion(
    truth: Labels, predicted: Labels, classes: int, weights: Array | None = None
) -> Array:
    """(classes, classes + 1): frames by annotation and prediction. The last is untracked."""
    known = truth != UNANNOTATED
    cells = truth[known].astype(np.intp) * (classes + 1) + predicted[known] % (classes + 1)
    counts = np.bincount(
        cells, None if weights is None else weights[known], classes * (classes + 1)
    )
    return counts.reshape(classes, -1)


@dataclass(frozen=True, eq=False)
class Validation:
    """Every figure is in percent, and None where there is nothing to divide by."""

    classes: tuple[str, ...]
    recordings: Sequence[str]
    groups: Sequence[str]
    counts: Array
    """(recordings, classes, classes + 1): each one's `confusion`."""

    @property
    def matrix(self) -> Array:
        """(annotated, predicted), over the tracked frames of all recordings."""
        total: Array = self.counts[..., :-1].sum(0)
        return total

    def behaviours(self) -> list[Row]:
        matrix, rows = self.matrix, []
        for i, name in enumerate(self.classes):
            agreeing, annotated, predicted = matrix[i, i], matrix[i].sum(), matrix[:, i].sum()
            rows.append(
                {
                    "behaviour": name,
                    "precision": _percent(agreeing, predicted),
                    "recall": _percent(agreeing, annotated),
                    "f1": _percent(2 * agreeing, annotated + predicted),
                    "annotated_percent": _percent(annotated, matrix.sum()),
                    "predicted_percent": _percent(predicted, matrix.sum()),
                }
            )
        return rows

    def confusions(self) -> list[Row]:
        """Each cell as a share of its annotated behaviour's time."""
        return [
            {"annotated": truth, "predicted": guess, "percent": _percent(cell, row.sum())}
            for truth, row in zip(self.classes, self.matrix, strict=True)
            for guess, cell in zip(self.classes, row, strict=True)
        ]

    def by_recording(self) -> list[Row]:
        return [
            {"recording": name, "group": self.groups[i]} | row
            for i, name in enumerate(self.recordings)
            for row in self._part([i]).behaviours()
        ]

    def by_group(self) -> list[Row]:
        """A row for each group and behaviour, with the group's error and its untracked share."""
        rows = []
        for group in dict.fromkeys(self.groups):
            part = self._part([i for i, each in enumerate(self.groups) if each == group])
            about = {
                "group": group,
                "recordings": len(part.counts),
                "error_percent": _percent(
                    part.matrix.sum() - part.matrix.trace(), part.matrix.sum()
                ),
                "untracked_percent": _percent(part.counts[..., -1].sum(), part.counts.sum()),
            }
            rows += [about | row for row in part.behaviours()]
        return rows

    def describe(self, by_recording: bool = False) -> str:
        """The tables as text."""
        scores = list(SCORES)
        tables = [
            [["Behaviour", *SCORES.values()], *_cells(self.behaviours(), "behaviour", *scores)]
        ]
        shares = np.array([row["percent"] for row in self.confusions()]).reshape(self.matrix.shape)
        numbered = [f"{i} {name}" for i, name in enumerate(self.classes, 1)]
        tables.append([["Annotated, and predicted as", *map(str, range(1, len(numbered) + 1))]])
        tables[-1] += [[name, *map(_text, row)] for name, row in zip(numbered, shares, strict=True)]
        if len(set(self.groups)) > 1:
            keys = "group", "behaviour", "error_percent", "untracked_percent", *scores
            heading = ["Group", "Behaviour", "Group's error", "Untracked", *SCORES.values()]
            tables.append([heading, *_cells(self.by_group(), *keys)])
        if by_recording:
            rows = _cells(self.by_recording(), "recording", "behaviour", *scores)
            tables.append([["Recording", "Behaviour", *SCORES.values()], *rows])
        return "\n\n".join(["In percent:", *("\n".join(aligned(table)) for table in tables)])

    def _part(self, members: list[int]) -> Validation:
        return replace(self, counts=self.counts[members])


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, with its first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in table
    ]


def _cells(rows: list[Row], *keys: str) -> list[list[str]]:
    return [[_text(row[key]) for key in keys] for row in rows]


def _text(cell: str | float | None) -> str:
    return cell or "-" if cell is None or isinstance(cell, str) else f"{cell:.1f}"


def _percent(part: float, whole: float) -> float | None:
    return float(100 * part / whole) if whole else None
