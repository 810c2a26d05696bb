"""What a table or a figure shows: its rows, and the datasets and fractions that they are run on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from workflow_scripts.engine.config import Config, Protocol
from workflow_scripts.engine.planner import Cell, Planner
from workflow_scripts.engine.runs import Product, Run

Block = tuple[str, int | None]
"""A dataset and a labelled share in percent, which is None under the probe and for boundaries."""


@dataclass(frozen=True)
class Row:
    variant: str
    label: str | None = None
    """None stands for the variant's title."""
    protocol: Protocol | None = None
    boundaries: bool = False
    is_run: bool = True
    """It is false for another author's method, which is only quoted."""
    decoded: bool = False
    """Whether the variant's models are scored with a decoder."""

    @property
    def sources(self) -> tuple[Row, ...]:
        return (self,)

    def cell(self, block: Block) -> Cell:
        return Cell(block[0], self.variant, block[1], self.protocol, self.boundaries, self.decoded)


class Gain(NamedTuple):
    """One row less another, run by run on the same splits, selections and seeds."""

    of: Row
    over: Row
    label: str = "Gain"

    @property
    def sources(self) -> tuple[Row, ...]:
        return self.of, self.over


@dataclass(frozen=True)
class Layout:
    name: str
    title: str
    blocks: Sequence[Block]
    rows: Sequence[Row | Gain]
    printed: str | None = None
    """The number of the paper's table that holds the same cells."""
    notes: Sequence[str] = ()
    metric: str = "accuracy"
    """What a chart by the share of labels shows."""

    def cells(self) -> list[Cell]:
        rows = dict.fromkeys(s for row in self.rows for s in row.sources if s.is_run)
        return [row.cell(block) for block in self.blocks for row in rows]

    def runs(self, planner: Planner, most: int | None = None) -> tuple[Run, ...]:
        """The runs of every cell, or the first `most` of each."""
        return tuple(dict.fromkeys(r for cell in self.cells() for r in planner.runs(cell)[:most]))

    def features(self, planner: Planner) -> tuple[Run, ...]:
        """For a product that opens the datasets, which a store with only runs pulled would lack."""
        return tuple(dict.fromkeys(r for name, _ in self.blocks for r in planner.features(name)))


def title_of_row(config: Config, row: Row | Gain) -> str:
    first = row.sources[0]
    title = row.label or config.variants[first.variant].title or first.variant
    return f"{title}, decoded" if first.decoded and not row.label else title


def probed(datasets: Iterable[str | None]) -> list[Block]:
    return [(name, None) for name in dict.fromkeys(datasets) if name]


def labelled(
    config: Config, benchmarks: Sequence[str], behaviour: str | None = None, most: int | None = None
) -> list[Block]:
    """Each dataset at the `most` smallest of the fractions that it is run at."""
    places = [(name, config.fractions) for name in benchmarks]
    places += [(behaviour, config.behaviour_fractions)] if behaviour else []
    blocks: list[Block] = []
    for name, fractions in places:
        allowed = set(fractions) & set(config.datasets[name].fractions or fractions)
        blocks += [(name, fraction) for fraction in sorted(allowed)[:most]]
    return list(dict.fromkeys(blocks))


def available(config: Config, tables: Iterable[Layout]) -> Iterator[Layout]:
    """The tables that the config has a dataset for, with the rows that it has the variants for."""
    for table in tables:
        rows = [r for r in table.rows if all(s.variant in config.variants for s in r.sources)]
        if rows and table.blocks:
            yield replace(table, rows=rows)


def table_products(planner: Planner, tables: Iterable[Layout]) -> Iterator[Product]:
    for table in available(planner.config, tables):
        maker = f"{__package__}.tables:score_table"
        yield Product("table", table.name, f"{table.title}.", maker, table, table.runs(planner))


def figure_products(planner: Planner, layouts: Iterable[tuple[str, Layout]]) -> Iterator[Product]:
    """A chart shows scores. Any other figure reads the files of each cell's first run."""
    for maker, layout in layouts:
        if layout.blocks and all(c.variant in planner.config.variants for c in layout.cells()):
            chart = maker.startswith("charts")
            runs = layout.runs(planner, None if chart else 1)
            runs += layout.features(planner) if maker.startswith("ribbons") else ()
            place = f"{__package__}.{maker}"
            yield Product("figure", layout.name, layout.title, place, layout, runs, not chart)
