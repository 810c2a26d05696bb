"""Making UBoCo's tables: our columns for each dataset, then the paper's."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from workflow_scripts.boundaries.clips import tally
from workflow_scripts.boundaries.kinetics import KINETICS
from workflow_scripts.boundaries.layouts import CLIPS, EVEN, TABLES
from workflow_scripts.boundaries.planning import BoundaryPlanner
from workflow_scripts.boundaries.variants import VARIANTS
from workflow_scripts.cells import Planner
from workflow_scripts.quoted import marked, quotes
from workflow_scripts.rendering import NOT_RUN, Entry, Table, Value, write_table
from workflow_scripts.runs import Product

Scores = dict[str, list[float]]
"""A column: by row, one score per run. A row that was not run has none."""


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    number = product.name.removeprefix("uboco-")
    own, layout = BoundaryPlanner(planner), TABLES[number]
    columns: list[tuple[str, list[Entry]]] = []

    def add(source: str, measure: str, scores: Scores, *, quoted: bool = False) -> None:
        shown = {f"{source} {measure}": scores}
        if layout.gain_over:
            shown[f"{source} gain"] = _gains(scores, layout.gain_over)
        for heading, column in shown.items():
            entries = [_entry(column.get(row), signed=column is not scores) for row in layout.rows]
            columns.append((marked(heading) if quoted else heading, entries))

    for dataset in own.datasets:
        runs = {row: own.runs(dataset, row) for row in layout.rows if row in VARIANTS}
        results = {row: [planner.scores(run) for run in runs[row]] for row in runs}
        for key, measure in _measures(own, dataset, number).items():
            scores = {row: [s[key] for s in results[row]] for row in results}
            add(own.title(dataset), measure, scores)
    printed = quotes("uboco", number)
    for dataset in KINETICS:
        for key, measure in _measures(own, dataset, number).items():
            scores = {q.row: [q.value] for q in printed if (q.dataset, q.metric) == (dataset, key)}
            add(own.title(dataset), measure, scores, quoted=True)

    header = [*layout.labels, *(heading for heading, _ in columns)]
    rows = [
        [*labels, *(entries[place] for _, entries in columns)]
        for place, labels in enumerate(layout.rows.values())
    ]
    notes = [*layout.notes, *_notes(own)]
    table = Table(f"UBoCo, Table {number}: {layout.title}", header, rows, len(layout.labels), notes)
    write_table(table, planner.config, files)


def _measures(own: BoundaryPlanner, dataset: str, number: str) -> dict[str, str]:
    """Headings by score. Only Table 1 has more than a dataset's main one."""
    relative = {"boundary_f1": "F1@0.05", "boundary_average_f1": "Average F1"}
    return dict([own.headline(dataset), *(relative.items() if number == "1" else ())])


def _gains(scores: Scores, base: str) -> Scores:
    """Differences between runs of the same split and seed."""
    return {
        row: [value - other for value, other in zip(values, scores[base], strict=True)]
        for row, values in scores.items()
        if row not in (base, *EVEN)
    }


def _entry(values: list[float] | None, signed: bool) -> Entry:
    if values is None:
        return None
    return (Value.with_interval if signed else Value.of)(values) if values else NOT_RUN


def _notes(own: BoundaryPlanner) -> Iterator[str]:
    settings = own.config.boundaries
    changes = ", ".join(f"{key} = {value}" for key, value in settings.settings.items())
    yield (
        f"Networks of the {settings.preset} preset{changes and ', with ' + changes}. "
        "Scores are in percent; ± is the standard deviation over splits and seeds. "
        "A gain is taken run by run, and has its 95% t interval in brackets. "
        "No test label steered training, an epoch or a threshold."
    )
    yield "The mean rate is that of the true boundaries in the training recordings."
    for dataset in own.datasets:
        if reason := own.not_run(dataset):
            yield reason
        elif dataset in KINETICS:
            yield (
                f"{own.title(dataset)}: {tally(own.features(dataset))}. Scores cover the val "
                f"clips that were read; {CLIPS}.md lists the others."
            )
        else:
            splits = ", ".join(map(str, own.splits(dataset)))
            yield f"{own.title(dataset)}: every change of label is a boundary. Splits: {splits}."
    yield "Quoted columns are the paper's, on Kinetics-GEBD."
