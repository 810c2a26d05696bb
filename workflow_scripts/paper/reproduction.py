"""The reproduction report: each of our cells, the printed one, and the difference."""

from collections.abc import Sequence
from pathlib import Path

from boutline.files import write_text
from boutline.metrics.segments import METRICS
from workflow_scripts.cells import Planner
from workflow_scripts.paper.layouts import Layout, reproduced, title_of_row
from workflow_scripts.paper.printed import heading, printed_values
from workflow_scripts.paper.results import Results
from workflow_scripts.paper.tables import entries
from workflow_scripts.provenance import stamp
from workflow_scripts.quoted import marked
from workflow_scripts.rendering import Entry, Table, Value, as_markdown, bullets, write_table
from workflow_scripts.runs import Product

TITLE = "SMC-NCA, reproduced"
LABELS = ("Dataset", "Labelled", "Method", "Source")
NOTES = (
    "Quoted rows are as the paper (Zhou et al.) prints them, but their gains are computed here.",
    "A difference is our mean less the printed figure.",
    "The authors' code trains on the test videos and chooses checkpoints by them. Expect strict "
    "scores to be lower than the printed ones.",
    "A stand-in is not the data that the paper measured on, so no printed figure is set beside it.",
)


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    config, results = planner.config, Results(planner)
    tables = [(layout, _compared(layout, results)) for layout in reproduced(config)]
    if product.kind == "page":
        opening = f"# {TITLE}\n\n{bullets([*stamp(config), *NOTES])}\n"
        write_text(files[0], "\n".join([opening, *(as_markdown(table) for _, table in tables)]))
        return
    rows = [[layout.printed, *row] for layout, table in tables for row in table.rows]
    notes = dict.fromkeys([*NOTES, *(note for _, table in tables for note in table.notes)])
    header = ["Table", *LABELS, *METRICS.values()]
    write_table(Table(TITLE, header, rows, 1 + len(LABELS), list(notes)), config, files)


def _compared(layout: Layout, results: Results) -> Table:
    planner = results.planner
    (protocol,) = results.protocols(layout.cells())
    rows: list[list[Entry]] = []
    for block in layout.blocks:
        dataset, share = heading(planner, block[0]), f"{block[1]}%" if block[1] else "probe"
        for row in layout.rows:
            labels = dataset, share, title_of_row(planner.config, row)
            ours = results.values(block, row)
            rows.append([*labels, f"Ours ({protocol})", *entries(ours)])
            if printed := printed_values(planner, str(layout.printed), block, row):
                rows.append([*labels, marked("Printed"), *map(printed.get, METRICS)])
            if printed and ours:
                gaps = {m: Value(ours[m].mean - printed[m].mean, signed=True) for m in printed}
                rows.append([*labels, "Difference", *map(gaps.get, METRICS)])
    header = [*LABELS, *METRICS.values()]
    return Table(layout.title, header, rows, len(LABELS), results.notes(layout))
