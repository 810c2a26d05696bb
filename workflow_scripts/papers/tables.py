"""The one builder of tables. A line and a column each fix a part of what their entry shows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from boutline.metrics.conclusions import CONCLUSIONS
from boutline.metrics.segments import METRICS
from workflow_scripts.datasets import title_of
from workflow_scripts.papers.layout import Gain, Layout, Row, title_of_row
from workflow_scripts.papers.quoted import quoted
from workflow_scripts.papers.rendering import NOT_RUN, Entry, Table, Value
from workflow_scripts.papers.results import Results


class Heading(NamedTuple):
    labels: Sequence[Entry]
    """A line has a label for each of the table's first columns, and a column has one."""
    fixes: Mapping[str, Any]
    """Some arguments of `entry`."""


METRIC_COLUMNS = [Heading([title], {"metric": metric}) for metric, title in METRICS.items()]


def entry(
    results: Results,
    row: Row | Gain,
    metric: str,
    dataset: str | None = None,
    fraction: int | None = None,
    source: Literal["ours", "quoted", "difference"] = "ours",
    printed: tuple[str, str, str | None] | None = None,
    over: Row | None = None,
    gains: bool = True,
    behaviour: str | None = None,
) -> Entry:
    """`printed` is a paper, its table and its dataset. `over` makes the entry a gain."""
    if over:
        if row == over or not (gains and isinstance(row, Row)):
            return None
        row = Gain(row, over)
    quote = quoted(*printed, row, fraction, metric) if printed else None
    if source == "quoted":
        return quote
    if not (dataset and row.sources[0].is_run):
        return None
    if behaviour and metric not in CONCLUSIONS:
        return None
    if metric == "runs":
        return min(len(results.scores(each.cell((dataset, fraction)))) for each in row.sources)
    ours = results.value((dataset, fraction), row, metric, behaviour)
    if source == "difference":
        return quote and ours and Value(ours.mean - quote.mean, signed=True, outdated=ours.outdated)
    return ours or NOT_RUN


def build_table(
    results: Results,
    title: str,
    labels: Sequence[str],
    lines: Iterable[Heading],
    columns: Sequence[Heading],
    notes: Sequence[str],
    constants: Mapping[str, str] | None = None,
) -> Table:
    rows = [
        [*line.labels, *(entry(results, **{**column.fixes, **line.fixes}) for column in columns)]
        for line in lines
    ]
    header = [*labels, *(str(column.labels[0]) for column in columns)]
    return Table(title, header, rows, len(labels), notes, constants or {})


def score_table(layout: Layout, results: Results) -> Table:
    """A column for each metric, and the layout's rows for each dataset and fraction."""
    config, probed, lines = results.config, layout.blocks[0][1] is None, []
    planner = results.planner
    for dataset, fraction in layout.blocks:
        for row in layout.rows:
            cells = [source.cell((dataset, fraction)) for source in row.sources]
            if not any(planner.limited_to(cell) or planner.is_left_out(cell) for cell in cells):
                share = [] if probed else [f"{fraction}%", results.labelled(cells[0])]
                labels = [title_of(config, dataset), *share, title_of_row(config, row)]
                lines.append(
                    Heading(labels, {"dataset": dataset, "fraction": fraction, "row": row})
                )
    names = ["Dataset", *([] if probed else ["Labelled", "Recordings"]), "Method"]
    columns = [*METRIC_COLUMNS, Heading(["Runs"], {"metric": "runs"})]
    protocols = results.protocols(layout)
    constants = {"Protocol": protocols[0]} if len(protocols) == 1 else {}
    return build_table(
        results, layout.title, names, lines, columns, results.notes(layout), constants
    )
