"""Which of the paper's figures may stand beside which of our datasets."""

from boutline.data.prepared import PreparedFolder
from workflow_scripts.cells import Planner
from workflow_scripts.datasets import absent
from workflow_scripts.paper.layouts import Block, Gain, Row
from workflow_scripts.provenance import title_of
from workflow_scripts.quoted import quotes
from workflow_scripts.rendering import Value

BENCHMARKS = {"50salads": "50Salads", "gtea": "GTEA", "breakfast": "Breakfast"}
I3D_WIDTH = 2048


def printed_as(planner: Planner, dataset: str) -> str | None:
    """The paper's dataset that this one is. A benchmark with other features is not it."""
    own = planner.config.datasets[dataset]
    name: str = {"official": own.options.get("part"), "folder": dataset}.get(own.source) or ""
    if name not in BENCHMARKS or absent(planner.config, dataset):
        return name if name in (*BENCHMARKS, "pdmb") else None
    prepared = planner.prepared(dataset)  # unfinished only if nothing is run on it
    other = prepared.finished() and PreparedFolder.open(prepared.folder).recipe.width != I3D_WIDTH
    return None if other else name


def heading(planner: Planner, dataset: str) -> str:
    """The dataset's title, which says so where it only takes the place of one of the paper's."""
    title = title_of(planner.config, dataset)
    return title if printed_as(planner, dataset) else f"{title} (stand-in)"


def printed_values(planner: Planner, table: str, block: Block, row: Row | Gain) -> dict[str, Value]:
    """By metric. A gain is computed from the printed rows, since the printed gains have slips."""
    dataset = printed_as(planner, block[0])
    ours, *base = (
        {
            quote.metric: quote.value
            for quote in quotes("smc-nca", table)
            if (quote.dataset, quote.row, quote.fraction) == (dataset, source.variant, block[1])
        }
        for source in row.sources
    )
    if not base:
        return {metric: Value(value) for metric, value in ours.items()}
    return {m: Value(ours[m] - base[0][m], signed=True) for m in ours if m in base[0]}
