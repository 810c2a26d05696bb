"""Figures 6 and S1: t-SNE of the same test steps, as input and as each network represents them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from boutline.plots.ribbons import class_legend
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
from workflow_scripts.paper.layouts import figure_layouts, title_of_row, variant_notes
from workflow_scripts.provenance import not_run, title_of
from workflow_scripts.runs import Product

PERPLEXITY = 30


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    config = planner.config
    layout = figure_layouts(config)[product.name]
    dataset = layout.blocks[0][0]
    with paper_style():
        figure = Figure(figsize=(PAGE, 2.7), layout="constrained")
        figure.suptitle(title_of(config, dataset))
        if reason := not_run(config, dataset):
            not_run_panel(figure.add_subplot(), reason)
            write_figure(figure, config, files)
            return
        runs = [planner.runs(cell)[0] for cell in layout.cells()]
        result = runs[0].result()
        classes, colours = result["classes"], class_colours(result["classes"], result["ignored"])
        for ax, row, run in zip(figure.subplots(1, len(runs)), layout.rows, runs, strict=True):
            with np.load(run.folder / "embedding.npz") as arrays:
                points, labels = arrays["points"], arrays["labels"]
            perplexity = min(PERPLEXITY, (len(points) - 1) / 3)
            x, y = (
                TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(points).T
            )
            ax.scatter(x, y, s=5, c=[colours[label] for label in labels], linewidths=0)
            ax.set(title=title_of_row(config, row), xticks=[], yticks=[])
            ax.spines[:].set(visible=True, color="0.8")
        class_legend(figure, classes, colours, legend_columns(classes))
        figure.set_figheight(2.7 + legend_height(classes))
        split = runs[0].about["split"]
        notes = [
            f"t-SNE of {len(points):,} test steps of split {split}; {config.protocol} protocol."
        ]
        write_figure(figure, config, files, notes + variant_notes(config, layout))
