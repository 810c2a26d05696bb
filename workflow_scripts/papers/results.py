"""From the ledger to the value of a cell, and to the notes that must go with a table."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean

from boutline.core.errors import InputError
from workflow_scripts.datasets import not_run, title_of
from workflow_scripts.engine.ledger import Ledger, Scores, is_outdated
from workflow_scripts.engine.planner import Cell, Planner
from workflow_scripts.papers.layout import Block, Gain, Layout, Row, title_of_row
from workflow_scripts.papers.rendering import OUTDATED, Value

PROTOCOLS = {
    "strict": "Protocol strict: training saw no test recording. The labelled recordings chose the "
    "epoch of any pre-training, and the last checkpoint is scored.",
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
    ledger: Ledger

    def __post_init__(self) -> None:
        self.config = self.planner.config

    def scores(self, cell: Cell) -> list[Scores]:
        """The ledger's row for each run of the cell. A missing one is an error, never a gap."""
        rows = []
        for run in self.planner.runs(cell):
            if not (row := self.ledger.find(run)):
                raise InputError(f"it has no scores for {run.folder}", self.ledger.file)
            rows.append({**row, **run.about, "outdated": is_outdated(row, run)})
        return rows

    def value(
        self, block: Block, row: Row | Gain, metric: str, behaviour: str | None = None
    ) -> Value | None:
        """None if the row was not run, or its runs lack the metric for that `behaviour`."""
        sources = [
            _having(self.scores(each.cell(block)), metric, behaviour) for each in row.sources
        ]
        if not all(sources):
            return None
        if isinstance(row, Row):
            value = Value.of(scores[metric] for scores in sources[0])
        else:
            value = Value.with_interval(_gains(sources[0], sources[1], metric))
        return replace(value, outdated=any(s["outdated"] for rows in sources for s in rows))

    def labelled(self, cell: Cell) -> str:
        """The number of labelled recordings, which may differ among splits."""
        counts = sorted(scores["labelled"] for scores in self.scores(cell))
        return "–".join(map(str, dict.fromkeys(counts[:1] + counts[-1:])))

    def protocols(self, layout: Layout) -> list[str]:
        return list(dict.fromkeys(cell.protocol or self.config.protocol for cell in layout.cells()))

    def variant_notes(self, layout: Layout) -> list[str]:
        variants = (self.config.variants[c.variant] for c in layout.cells() if not c.boundaries)
        return list(dict.fromkeys(variant.note for variant in variants if variant.note))

    def cautions(self, layout: Layout) -> list[str]:
        """What a table and a chart alike must say: the variants' notes, and older revisions."""
        older = {s["revision"] for c in layout.cells() for s in self.scores(c) if s["outdated"]}
        marked = f"{OUTDATED} marks scores of an older revision: {', '.join(sorted(older))}."
        return self.variant_notes(layout) + [marked] * bool(older)

    def notes(self, table: Layout) -> list[str]:
        """Those of a table of segmentation scores."""
        return [
            *table.notes,
            *self.cautions(table),
            *[PROBE] * any(not self.config.variants[cell.variant].method for cell in table.cells()),
            SPREAD,
            *[PAIRED, INTERVAL] * any(isinstance(row, Gain) for row in table.rows),
            *(PROTOCOLS[protocol] for protocol in self.protocols(table)),
            *dict.fromkeys(self._on_datasets(table.cells())),
        ]

    def _on_datasets(self, cells: Iterable[Cell]) -> Iterator[str]:
        config, ignored = self.config, {}
        for cell in cells:
            title, rows = title_of(config, cell.dataset), self.scores(cell)
            if not rows and config.variants[cell.variant].clips:
                continue
            if self.planner.is_left_out(cell):
                yield f"{title_of_row(config, Row(cell.variant))} is not run on {title}."
            elif limits := self.planner.limited_to(cell):
                name = title_of_row(config, Row(cell.variant, decoded=cell.decoded))
                yield f"{name} is run only at {_listed(limits)}."
            elif not rows:
                yield not_run(config, cell.dataset) or f"{title} was not run: it lists no splits."
            else:
                ignored[title] = rows[0].get("ignored", "no class")
                if cell.fraction and (only := config.datasets[cell.dataset].fractions):
                    yield f"{title} is run only at {_listed(only)}."
                if any(scores.get("unseen_classes") for scores in rows):
                    yield f"At {cell.fraction}% of {title}, some selections lack a class."
        if ignored:
            each = "; ".join(f"{classes} on {title}" for title, classes in ignored.items())
            yield f"Left out of Edit and F1: {each}."


def _having(rows: list[Scores], metric: str, behaviour: str | None) -> list[Scores]:
    if behaviour:
        each = ((row, json.loads(row.get("behaviours", "{}")).get(behaviour, {})) for row in rows)
        return [row | figures for row, figures in each if metric in figures]
    return [row for row in rows if metric in row]


def _listed(fractions: Iterable[int]) -> str:
    return ", ".join(f"{fraction}%" for fraction in fractions)


def _gains(ours: list[Scores], base: list[Scores], metric: str) -> list[float]:
    """The runs of a split share its test recordings, so with several splits they count as one."""
    pairing, by_split = ("split", "selection", "seed"), defaultdict(list)
    for first in ours:
        for second in base:
            if all(first[key] == second[key] for key in pairing):
                by_split[first["split"]].append(first[metric] - second[metric])
    splits = list(by_split.values())
    return [fmean(gains) for gains in splits] if len(splits) > 1 else splits[0]
