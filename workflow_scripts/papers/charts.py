"""Figures 1c and 7, and their like: scores, with their standard deviations."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boutline.metrics.segments import METRICS
from workflow_scripts.datasets import not_run, title_of
from workflow_scripts.papers.drawing import COLUMN, PAGE, Drawn, not_run_panel
from workflow_scripts.papers.layout import Block, Layout, title_of_row
from workflow_scripts.papers.rendering import OUTDATED, Value
from workflow_scripts.papers.results import Results

COLOURS = ("#8c8c8c", "#e69f00", "#0072b2")
"""The baseline, the rival and the method that a figure is about."""
MARKERS = "s^o"
PANELS_TO_A_ROW = 3


def draw(layout: Layout, results: Results) -> Drawn:
    config, datasets = results.config, list(dict.fromkeys(name for name, _ in layout.blocks))
    across = min(len(datasets), PANELS_TO_A_ROW)
    down = -(-len(datasets) // across)
    figure = Figure(
        figsize=(COLUMN if across == 1 else PAGE, 0.4 + 2.2 * down), layout="constrained"
    )
    for place, dataset in enumerate(datasets, 1):
        ax = figure.add_subplot(down, across, place, title=title_of(config, dataset))
        blocks = [block for block in layout.blocks if block[0] == dataset]
        if reason := not_run(config, dataset):
            not_run_panel(ax, reason)
        elif blocks[0][1] is None:
            _bars(ax, layout, blocks[0], results)
        else:
            _lines(ax, layout, blocks, results)
    if drawn := [ax for ax in figure.axes if ax.containers]:
        labels = []
        for row in layout.rows:
            values = filter(None, (results.value(b, row, layout.metric) for b in layout.blocks))
            labels.append(title_of_row(config, row) + OUTDATED * any(v.outdated for v in values))
        handles = [parts[0] for parts in drawn[0].containers]
        figure.legend(handles, labels, loc="outside lower center", ncols=3)
    spread = f"Mean and standard deviation over the runs; {config.protocol} protocol."
    return figure, [spread, *results.cautions(layout)]


def _bars(ax: Axes, layout: Layout, block: Block, results: Results) -> None:
    places, width = np.arange(len(METRICS)), 0.8 / len(layout.rows)
    for i, row in enumerate(layout.rows):
        values = [results.value(block, row, metric) or Value(np.nan) for metric in METRICS]
        x, means = places + width * (i + 0.5) - 0.4, [value.mean for value in values]
        ax.bar(x, means, width, color=COLOURS[i])
        spreads = np.array([value.spread or 0 for value in values])
        ax.vlines(x, means - spreads, means + spreads, color="black", linewidth=0.7)
    ax.set_xticks(places, list(METRICS.values()))
    ax.set(ylabel="Linear probe (%)", ylim=(0, 100))


def _lines(ax: Axes, layout: Layout, blocks: Sequence[Block], results: Results) -> None:
    places = np.arange(len(blocks))
    for i, row in enumerate(layout.rows):
        values = [results.value(b, row, layout.metric) or Value(np.nan) for b in blocks]
        means, spreads = [v.mean for v in values], [v.spread or 0 for v in values]
        x = places + 0.05 * (i - 1)
        ax.errorbar(x, means, spreads, color=COLOURS[i], marker=MARKERS[i], elinewidth=0.7)
    counts = [results.labelled(layout.rows[0].sources[0].cell(block)) for block in blocks]
    ax.set_xticks(places, [f"{f}%\n({n})" for (_, f), n in zip(blocks, counts, strict=True)])
    ax.set(xlabel="Labelled (recordings)", ylabel=f"{METRICS[layout.metric]} (%)")
    ax.set_xlim(-0.4, len(blocks) - 0.6)
