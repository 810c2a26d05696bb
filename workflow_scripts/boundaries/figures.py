"""Making UBoCo's figures, each with a row or a panel per dataset."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from boutline.boundaries.events import Boundaries
from boutline.plots.similarity import draw_similarity
from workflow_scripts.boundaries.layouts import EVEN, FIGURES, MARKS
from workflow_scripts.boundaries.planning import BoundaryPlanner
from workflow_scripts.cells import Planner
from workflow_scripts.drawing import COLUMN, not_run_panel, paper_style, write_figure
from workflow_scripts.runs import Product, Run

LEVELS = {"Level 1": 1, "Levels 1 and 2": 2, "Levels 1 to 3": 3, "All levels": np.inf}


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    number, own = product.name.removeprefix("uboco-"), BoundaryPlanner(planner)
    with paper_style():
        figure = _curves(own) if number == "7" else _matrices(own, number)
        drawn = number != "7" and product.runs
        write_figure(figure, planner.config, files, [MARKS] if drawn else [])


def _curves(own: BoundaryPlanner) -> Figure:
    figure = Figure(figsize=(max(5, COLUMN * len(own.datasets)), 2.8), layout="constrained")
    legend = {}
    for dataset, ax in zip(
        own.datasets, figure.subplots(1, len(own.datasets), squeeze=False)[0], strict=True
    ):
        ax.set_title(own.title(dataset))
        if reason := own.not_run(dataset):
            not_run_panel(ax, reason)
            continue
        key, measure = own.headline(dataset)
        results = [run.result() for run in own.runs(dataset, "uboco")]
        # With no epoch to train there is no history, and the score is that of epoch 0.
        curves = np.array(
            [[e["test_f1"] for e in r["history"]] or [r["scores"][key]] for r in results]
        )
        epochs, mean = np.arange(curves.shape[1]), curves.mean(0)
        (legend["UBoCo"],) = ax.plot(epochs, mean, marker=".", markersize=3)
        if len(curves) > 1:
            spread = curves.std(0, ddof=1)
            ax.fill_between(epochs, mean - spread, mean + spread, alpha=0.2, linewidth=0)
        for (variant, label), style in zip(EVEN.items(), (":", "--"), strict=True):
            level = np.mean([run.result()["scores"][key] for run in own.runs(dataset, variant)])
            legend[label] = ax.axhline(level, color="grey", linestyle=style)
        ax.set(xlabel="Epoch", ylabel=measure, ylim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if legend:
        figure.legend(legend.values(), legend, loc="outside upper center", ncols=3)
    return figure


def _matrices(own: BoundaryPlanner, number: str) -> Figure:
    """Figures 3 and 9 compare variants on one excerpt. Figure 8 shows one variant, by level."""
    if number == "8":
        panels = [(label, "uboco", level) for label, level in LEVELS.items()]
    else:
        panels = [(label, variant, np.inf) for variant, label in FIGURES[number].variants.items()]
    size = (2 * len(panels) + 0.9, 2.6 * len(own.datasets))
    figure = Figure(figsize=size, layout="constrained")
    rows = figure.subfigures(len(own.datasets), squeeze=False)[:, 0]
    for dataset, row in zip(own.datasets, rows, strict=True):
        if reason := own.not_run(dataset):
            row.suptitle(own.title(dataset))
            not_run_panel(row.subplots(), reason)
            continue
        axes = row.subplots(1, len(panels), sharey=True)
        runs = [own.runs(dataset, variant)[0] for _, variant, _ in panels]
        for ax, run, (label, _, level) in zip(axes, runs, panels, strict=True):
            _draw_excerpt(ax, run, level)
            ax.set_title(label, pad=12)
            ax.label_outer()
        limits = [limit for ax in axes for limit in ax.images[0].get_clim()]
        for ax in axes:
            ax.images[0].set_clim(min(limits), max(limits))
        row.colorbar(axes[0].images[0], ax=axes, label="Standardised similarity", shrink=0.8)
        excerpt = runs[0].result()["excerpt"]
        place = f"{excerpt['recording']}, from {excerpt['start']:.0f} s"
        row.suptitle(f"{own.title(dataset)}: {place}")
    return figure


def _draw_excerpt(ax: Axes, run: Run, level: float) -> None:
    excerpt = run.result()["excerpt"]
    found = Boundaries(**{key: np.array(values) for key, values in excerpt["found"].items()})
    band = np.load(run.folder / "excerpt.npy")
    draw_similarity(ax, band, excerpt["step"], found[found.levels <= level], excerpt["truth"])
