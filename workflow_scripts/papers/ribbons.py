"""Figure 5 and its like: one test recording's annotation, over each row's prediction."""

import numpy as np
from matplotlib.figure import Figure, SubFigure

from boutline.data.benchmarks.prepared import PreparedFolder
from boutline.data.labels import Labels
from boutline.metrics.segments import score
from boutline.plots.ribbons import class_legend, draw_ribbons
from boutline.plots.style import class_colours
from workflow_scripts.datasets import not_run, title_of
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import Run
from workflow_scripts.papers.drawing import PAGE, Drawn, legend_shape, not_run_panel
from workflow_scripts.papers.layout import Block, Layout, title_of_row
from workflow_scripts.papers.results import Results

RULE = (
    "Of the first split and selection, the test recording with the median gain in Edit of the last "
    "row over the one above (the lower of two)"
)


def draw(layout: Layout, results: Results) -> Drawn:
    figure, tallest = Figure(layout="constrained"), 0.0
    panels = figure.subfigures(len(layout.blocks), squeeze=False)[:, 0]
    for panel, block in zip(panels, layout.blocks, strict=True):
        if reason := not_run(results.config, block[0]):
            not_run_panel(panel.add_subplot(), reason)
        else:
            tallest = max(tallest, _draw(panel, layout, block, results.planner))
    figure.set_size_inches(PAGE, (1.1 + 0.25 * len(layout.rows) + tallest) * len(panels))
    return figure, [f"{RULE}; {results.config.protocol} protocol."]


def _draw(panel: SubFigure, layout: Layout, block: Block, planner: Planner) -> float:
    """Returns the height of the legend."""
    config, (name, fraction) = planner.config, block
    dataset = PreparedFolder.open(planner.features(name)[0].folder)
    ignore = [dataset.classes.index(ignored) for ignored in dataset.ignore]
    runs = [planner.runs(row.sources[0].cell(block))[0] for row in layout.rows]
    truth, predictions = _read(runs[0], "truth/"), [_read(run, "predicted/") for run in runs]
    edits = {n: [score([(truth[n], p[n])], ignore)["edit"] for p in predictions] for n in truth}
    chosen = sorted(edits, key=lambda n: (edits[n][-1] - edits[n][-2], n))[(len(edits) - 1) // 2]

    rows = {"Annotation": truth[chosen]}
    for row, predicted, edit in zip(layout.rows, predictions, edits[chosen], strict=True):
        rows[f"{title_of_row(config, row)} (Edit {edit:.0f})"] = predicted[chosen]
    ax = panel.add_subplot(title=f"{title_of(config, name)}, {fraction}% labelled: {chosen}")
    colours = class_colours(dataset.classes, dataset.ignore)
    draw_ribbons(ax, rows, colours, dataset.fps(chosen))
    seen = [i for i in np.unique(np.concatenate(list(rows.values()))) if i >= 0]
    names = [dataset.classes[i] for i in seen]
    columns, height = legend_shape(names)
    class_legend(panel, names, [colours[i] for i in seen], columns)
    return height


def _read(run: Run, prefix: str) -> dict[str, Labels]:
    with np.load(run.folder / "predictions.npz") as arrays:
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
