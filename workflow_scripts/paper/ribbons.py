"""Figure 5 and its like: one test recording's annotation, over each row's prediction."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from boutline.data.prepared import PreparedFolder
from boutline.data.recording import Labels
from boutline.metrics.segments import score
from boutline.plots.ribbons import class_legend, draw_ribbons
from boutline.plots.style import class_colours
from workflow_scripts.cells import Planner
from workflow_scripts.drawing import (
    PAGE,
    legend_columns,
    legend_height,
    not_run_panel,
    paper_style,
    write_figure,
)
from workflow_scripts.paper.layouts import Block, Layout, figure_layouts, title_of_row
from workflow_scripts.provenance import not_run, title_of
from workflow_scripts.runs import Product, Run

RULE = (
    "Of the first split and selection, the test recording with the median gain in Edit of the last "
    "row over the one above (the lower of two)"
)


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    config = planner.config
    layout = figure_layouts(config)[product.name]
    with paper_style():
        figure = Figure(layout="constrained")
        panels = figure.subfigures(len(layout.blocks), squeeze=False)[:, 0]
        tallest = 0.0
        for panel, block in zip(panels, layout.blocks, strict=True):
            if reason := not_run(config, block[0]):
                not_run_panel(panel.add_subplot(), reason)
            else:
                tallest = max(tallest, legend_height(_draw(panel, layout, block, planner)))
        figure.set_size_inches(PAGE, (1.1 + 0.25 * len(layout.rows) + tallest) * len(panels))
        write_figure(figure, config, files, [f"{RULE}; {config.protocol} protocol."])


def typical(gains: Mapping[str, float]) -> str:
    return sorted(gains, key=lambda name: (gains[name], name))[(len(gains) - 1) // 2]


def _draw(panel: SubFigure, layout: Layout, block: Block, planner: Planner) -> list[str]:
    """Returns the classes in the legend."""
    config, (name, fraction) = planner.config, block
    dataset = PreparedFolder.open(planner.prepared(name).folder)
    ignore = [dataset.classes.index(own) for own in dataset.ignore]
    runs = [planner.runs(row.sources[0].cell(block))[0] for row in layout.rows]
    truth, predictions = _read(runs[0], "truth/"), [_read(run, "predicted/") for run in runs]
    edits = {n: [score([(truth[n], p[n])], ignore)["edit"] for p in predictions] for n in truth}
    chosen = typical({n: last - above for n, (*_, above, last) in edits.items()})

    rows = {"Annotation": truth[chosen]}
    for row, predicted, edit in zip(layout.rows, predictions, edits[chosen], strict=True):
        rows[f"{title_of_row(config, row)} (Edit {edit:.0f})"] = predicted[chosen]
    ax = panel.add_subplot(title=f"{title_of(config, name)}, {fraction}% labelled: {chosen}")
    colours = class_colours(dataset.classes, dataset.ignore)
    draw_ribbons(ax, rows, colours, dataset.fps(chosen))
    seen = [i for i in np.unique(np.concatenate(list(rows.values()))) if i >= 0]
    names = [dataset.classes[i] for i in seen]
    class_legend(panel, names, [colours[i] for i in seen], legend_columns(names))
    return names


def _read(run: Run, prefix: str) -> dict[str, Labels]:
    with np.load(run.folder / "predictions.npz") as arrays:
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
