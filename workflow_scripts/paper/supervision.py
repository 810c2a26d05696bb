"""Table IX: our accuracy, among the figures that the paper prints for other methods."""

from collections.abc import Sequence
from pathlib import Path

from workflow_scripts.cells import Planner
from workflow_scripts.paper.layouts import supervision_layout, title_of_row
from workflow_scripts.paper.printed import BENCHMARKS, heading, printed_as
from workflow_scripts.paper.results import Results
from workflow_scripts.quoted import marked, quotes
from workflow_scripts.rendering import NOT_RUN, Entry, Table, write_table
from workflow_scripts.runs import Product

KINDS = ("Full", "Weak", "Semi")
QUOTED = (
    "Quoted rows are as Table IX of the SMC-NCA paper prints them, under their authors' protocols. "
    "They stand only under the dataset that they were measured on."
)


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    config, results = planner.config, Results(planner)
    layout = supervision_layout(config)
    columns = [
        (heading(planner, name), name, printed_as(planner, name)) for name in config.benchmarks
    ]
    covered = {printed for *_, printed in columns}
    columns += [(title, "", name) for name, title in BENCHMARKS.items() if name not in covered]

    others: dict[tuple[str, int | None], dict[str | None, float]] = {}
    for quote in quotes("smc-nca", "IX"):
        if quote.row not in ("icc", "smc-nca"):
            others.setdefault((quote.row, quote.fraction), {})[quote.dataset] = quote.value
    rows: list[list[Entry]] = []
    for (method, fraction), values in others.items():
        labels = "Full" if fraction == 100 else "Weak", f"{fraction}%" if fraction else "timestamps"
        rows.append([*labels, marked(method), *(values.get(printed) for *_, printed in columns)])

    for fraction in sorted({f for _, f in layout.blocks if f}, reverse=True):
        for row in layout.rows:
            labels = "Full" if fraction == 100 else "Semi", f"{fraction}%"
            ours = [
                results.values((name, fraction), row).get("accuracy", NOT_RUN) if name else None
                for _, name, _ in columns
            ]
            rows.append([*labels, title_of_row(config, row), *ours])
    rows.sort(key=lambda row: KINDS.index(str(row[0])))

    header = ["Supervision", "Labelled", "Method", *(title for title, *_ in columns)]
    notes = [QUOTED, *(n for n in results.notes(layout) if not n.startswith("Left out"))]
    notes.append(
        "Accuracy counts every class. Table VIII gives the numbers of labelled recordings."
    )
    constants = {"Protocol of the rows not quoted": config.protocol}
    write_table(Table(layout.title, header, rows, 3, notes, constants), config, files)
