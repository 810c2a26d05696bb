"""Any table of `layouts`: a column per metric, and its rows for each dataset and fraction."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from boutline.metrics.segments import METRICS
from workflow_scripts.cells import Planner
from workflow_scripts.paper.layouts import Layout, left_out, table_layouts, title_of_row
from workflow_scripts.paper.results import Results
from workflow_scripts.provenance import title_of
from workflow_scripts.rendering import NOT_RUN, Entry, Table, Value, write_table
from workflow_scripts.runs import Product


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    table = tabulate(table_layouts(planner.config)[product.name], Results(planner))
    write_table(table, planner.config, files)


def tabulate(layout: Layout, results: Results) -> Table:
    config, probed = results.planner.config, layout.blocks[0][1] is None
    rows: list[list[Entry]] = []
    for block in layout.blocks:
        dataset, fraction = block
        for row in layout.rows:
            if any(left_out(config, source.cell(block)) for source in row.sources):
                continue
            cell = row.sources[0].cell(block)
            share = [] if probed else [f"{fraction}%", results.labelled(cell)]
            labels = [title_of(config, dataset), *share, title_of_row(config, row)]
            runs = min(len(results.scores(source.cell(block))) for source in row.sources)
            rows.append([*labels, *entries(results.values(block, row)), runs])
    names = ["Dataset", *([] if probed else ["Labelled", "Recordings"]), "Method"]
    protocols = results.protocols(layout.cells())
    return Table(
        layout.title,
        [*names, *METRICS.values(), "Runs"],
        rows,
        len(names),
        results.notes(layout),
        {"Protocol": protocols[0]} if len(protocols) == 1 else {},
    )


def entries(values: Mapping[str, Value]) -> list[Entry]:
    return [values.get(metric, NOT_RUN) for metric in METRICS]
