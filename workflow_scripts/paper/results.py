"""From the tidy score table to the entries of a row, and the notes that must go with them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pandas as pd

from boutline.metrics.segments import METRICS
from workflow_scripts.cells import Cell, Planner
from workflow_scripts.paper.layouts import (
    Block,
    Gain,
    Layout,
    Row,
    left_out,
    title_of_row,
    variant_notes,
)
from workflow_scripts.provenance import not_run, title_of
from workflow_scripts.rendering import Value
from workflow_scripts.scores import score_table

PROTOCOLS = {
    "strict": "Protocol strict: training saw no test recording, and the last checkpoint is scored.",
    "published": "Protocol published: training saw the test recordings without their labels, and "
    "their scores chose the checkpoint. This overstates the score on new recordings.",
}
PROBE = "Scores are those of a linear probe, fitted on all the labels of the training list."
SPREAD = "Mean ± standard deviation over the runs: one per split and labelled selection."
PAIRED = "A difference is taken run by run, on the same split and selection."
INTERVAL = (
    "In brackets is its 95% t interval over the splits' means, or over the selections of a single "
    "split. Splits share training recordings, so it is approximate."
)


@dataclass
class Results:
    planner: Planner
    _scores: dict[Cell, pd.DataFrame] = field(default_factory=dict)

    def scores(self, cell: Cell) -> pd.DataFrame:
        """Every planned run of the cell. One that the store lacks is an error."""
        if cell not in self._scores:
            self._scores[cell] = score_table(self.planner.runs(cell), self.planner)
        return self._scores[cell]

    def values(self, block: Block, row: Row | Gain) -> dict[str, Value]:
        """By metric. Empty if the row was not run."""
        first, *others = (self.scores(source.cell(block)) for source in row.sources)
        if first.empty or any(other.empty for other in others):
            return {}
        if isinstance(row, Row):
            return {metric: Value.of(first[metric]) for metric in METRICS}
        pairing = ["split"] if block[1] is None else ["split", "selection"]
        ours, base = (table.set_index(pairing)[list(METRICS)] for table in (first, *others))
        gains = (ours - base).dropna()
        return {metric: _with_interval(gains[metric]) for metric in METRICS}

    def labelled(self, cell: Cell) -> str:
        """The number of labelled recordings, which may differ among splits."""
        counts = self.scores(cell).get("labelled")
        return "" if counts is None else "–".join(map(str, sorted({counts.min(), counts.max()})))

    def protocols(self, cells: Iterable[Cell]) -> list[str]:
        return list(dict.fromkeys(cell.protocol or self.planner.config.protocol for cell in cells))

    def notes(self, table: Layout) -> list[str]:
        cells, gains = table.cells(), [row for row in table.rows if isinstance(row, Gain)]
        return [
            *table.notes,
            *variant_notes(self.planner.config, table),
            *[PROBE] * any(cell.fraction is None for cell in cells),
            SPREAD,
            *[PAIRED, INTERVAL] * bool(gains),
            *(PROTOCOLS[protocol] for protocol in self.protocols(cells)),
            *dict.fromkeys(self._on_datasets(cells)),
        ]

    def _on_datasets(self, cells: Iterable[Cell]) -> Iterator[str]:
        config, ignored = self.planner.config, {}
        for cell in cells:
            title, scores = title_of(config, cell.dataset), self.scores(cell)
            if limits := left_out(config, cell):
                yield f"{title_of_row(config, Row(cell.variant))} is run only at {_listed(limits)}."
                continue
            if scores.empty:
                yield not_run(config, cell.dataset) or f"{title} was not run: it lists no splits."
                continue
            ignored[title] = scores["ignored"].iloc[0] or "no class"
            if cell.fraction and (only := config.datasets[cell.dataset].fractions):
                yield f"{title} is run only at {_listed(only)}."
            if "unseen_classes" in scores and scores["unseen_classes"].any():
                yield f"At {cell.fraction}% of {title}, some selections lack a class."
        if ignored:
            each = "; ".join(f"{classes} on {title}" for title, classes in ignored.items())
            yield f"Left out of Edit and F1: {each}."


def _listed(fractions: Iterable[int]) -> str:
    return ", ".join(f"{fraction}%" for fraction in fractions)


def _with_interval(gains: pd.Series) -> Value:
    """The selections of a split share its test recordings, so they count as one."""
    by_split = gains.groupby("split").mean()
    return Value.with_interval(by_split if len(by_split) > 1 else gains)
