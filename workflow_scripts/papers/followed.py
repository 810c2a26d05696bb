"""What DVC compares: one cell's scores, and a curve for each term of its loss."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import atomic_folder, write_bytes, write_json
from boutline.metrics.segments import METRICS
from boutline.predictions.tables import csv_bytes
from workflow_scripts.engine.boundary_variants import BOUNDARY_VARIANTS
from workflow_scripts.engine.config import Config, Followed
from workflow_scripts.engine.planner import Cell, Planner
from workflow_scripts.engine.runs import Product, Run, with_needs

if TYPE_CHECKING:
    from workflow_scripts.papers.results import Results

SCORES = (*METRICS, "time_error", "count_error", "correlation", "effect_kept")
SCORES += ("boundary_f1", "boundary_average_f1", "boundary_f1_frames")
NOT_LOSSES = {"stage", "epoch", "merit", "test_f1", *METRICS}
"""What else a row of a history may hold."""
POINTS = 200
"""A longer curve is thinned to about this many means."""


def products(planner: Planner) -> Iterator[Product]:
    if follow := planner.config.follow:
        cell = _cell(follow, planner.config)
        if not (runs := planner.runs(cell)):
            share = f" at {cell.fraction}%" if cell.fraction else ""
            raise InputError(f"'{cell.variant}' is not run on '{cell.dataset}'{share}", "follow")
        first = _trained(runs[0])
        runs = tuple(dict.fromkeys([*runs, *first]))
        yield Product("dvc", "metrics", "", f"{__name__}:write", cell, runs, opened=first)


def write(cell: Cell, results: Results, metrics: Path, curves: Path) -> None:
    """The scores are means over the cell's runs. The curves are its first run's, stage by stage."""
    rows = results.scores(cell)
    known = (key for key in SCORES if all(key in row for row in rows))
    write_json(metrics, {key: round(fmean(row[key] for row in rows), 2) for key in known})

    history = (r.result().get("history", ()) for r in _trained(results.planner.runs(cell)[0]))
    epochs = [row for rows in history for row in rows if row["epoch"]]
    block, terms = 1 + len(epochs) // POINTS, defaultdict[str, dict](lambda: defaultdict(list))
    for number, row in enumerate(epochs):
        for term in row.keys() - NOT_LOSSES:
            terms[term][row["stage"], number // block].append((number + 1, row[term]))
    with atomic_folder(curves) as draft:
        for term, blocks in terms.items():
            points = [
                (stage, values[-1][0], round(fmean(loss for _, loss in values), 5))
                for (stage, _), values in blocks.items()
            ]
            file = draft / f"{term.replace(' ', '-')}.csv"
            write_bytes(file, csv_bytes(["stage", "epoch", "loss"], points))


def _trained(run: Run) -> tuple[Run, ...]:
    """The run, after any pre-training that it starts from."""
    return tuple(each for each in with_needs([run]) if each.rule == "train")


def _cell(follow: Followed, config: Config) -> Cell:
    boundaries = follow.variant not in config.variants
    if boundaries and follow.variant not in BOUNDARY_VARIANTS:
        near = did_you_mean(follow.variant, [*config.variants, *BOUNDARY_VARIANTS])
        raise InputError(f"unknown variant '{follow.variant}'. {near}", "follow")
    usual = config.boundaries.datasets if boundaries else config.benchmarks
    dataset = follow.dataset or next(iter(usual), "")
    if dataset not in (known := [*config.datasets, *usual]):
        raise InputError(f"unknown dataset '{dataset}'. {did_you_mean(dataset, known)}", "follow")
    variant = config.variants.get(follow.variant)
    if not variant or not variant.method or variant.clips:
        return Cell(dataset, follow.variant, boundaries=boundaries)
    shares = config.behaviour_fractions if dataset == config.behaviour else config.fractions
    shares = config.datasets[dataset].fractions or config.further.get(dataset, shares)
    return Cell(dataset, follow.variant, follow.fraction or min(shares))
