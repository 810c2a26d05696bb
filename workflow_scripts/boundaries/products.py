"""UBoCo's tables and figures as products of the workflow."""

from collections.abc import Iterable

from workflow_scripts.boundaries.kinetics import KINETICS
from workflow_scripts.boundaries.layouts import CLIPS, FIGURES, TABLES
from workflow_scripts.boundaries.planning import BoundaryPlanner
from workflow_scripts.boundaries.variants import VARIANTS
from workflow_scripts.cells import Planner
from workflow_scripts.runs import Product, Run


def products(planner: Planner) -> list[Product]:
    own = BoundaryPlanner(planner)
    if not own.datasets:
        return []

    def runs(variants: Iterable[str]) -> tuple[Run, ...]:
        cells = [(dataset, v) for v in variants if v in VARIANTS for dataset in own.datasets]
        return tuple(run for cell in cells for run in own.runs(*cell))

    tables = [
        Product("table", f"uboco-{n}", f"{__package__}.tables", runs(table.rows), table.title)
        for n, table in TABLES.items()
    ]
    maker = f"{__package__}.figures"
    figures = [
        Product("figure", f"uboco-{n}", maker, runs(f.variants), f.caption, reads_files=True)
        for n, f in FIGURES.items()
    ]
    shards = tuple(run for name in own.datasets if name in KINETICS for run in own.features(name))
    caption = "The clips of Kinetics-GEBD that are missing or broken."
    pages = [Product("page", CLIPS, f"{__package__}.clips", shards, caption)] if shards else []
    return tables + figures + pages
