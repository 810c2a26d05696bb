"""Reporting the clips of Kinetics-GEBD that gave no features."""

from collections.abc import Sequence
from pathlib import Path

from boutline.data.kinetics import PARTS
from boutline.files import write_text
from workflow_scripts.boundaries.kinetics import KINETICS
from workflow_scripts.boundaries.planning import BoundaryPlanner
from workflow_scripts.cells import Planner
from workflow_scripts.provenance import stamp
from workflow_scripts.rendering import Table, as_markdown
from workflow_scripts.runs import Product, Run


def tally(shards: Sequence[Run]) -> str:
    """How many annotated clips were read, missing and broken."""
    results, sentences = [shard.result() for shard in shards], []
    for part in PARTS:
        read, missing, broken = (
            sum(len(result[part][key]) for result in results)
            for key in ("clips", "missing", "broken")
        )
        total = read + missing + broken
        sentences.append(
            f"{read:,} of {total:,} {part} clips read ({missing:,} missing, {broken:,} broken)"
        )
    return "; ".join(sentences)


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    own, sections = BoundaryPlanner(planner), []
    for dataset in own.datasets:
        if dataset in KINETICS and (shards := own.features(dataset)):
            rows = sorted(
                (part, name, cause)
                for shard in shards
                for part, index in shard.result().items()
                for name, cause in (
                    dict.fromkeys(index["missing"], "missing") | index["broken"]
                ).items()
            )
            table = Table(
                f"{own.title(dataset)}: {tally(shards)}", ("Part", "Video", "Cause"), rows, 3
            )
            sections.append(as_markdown(table, stamp(planner.config)))
    write_text(files[0], "\n".join(sections))
