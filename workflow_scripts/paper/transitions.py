"""Figure S2: which behaviour follows which, in the annotations of each group."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from boutline.behaviour.transitions import INTERVAL, transition_counts, transition_shares
from boutline.data.prepared import PreparedFolder
from boutline.data.recording import Array
from boutline.plots.transitions import draw_transitions
from workflow_scripts.cells import Planner
from workflow_scripts.drawing import COLUMN, not_run_panel, paper_style, write_figure
from workflow_scripts.provenance import not_run, title_of
from workflow_scripts.runs import Product

PANELS_TO_A_ROW = 2
NOTE = f"The behaviour {INTERVAL} frames after each frame, in the annotations of n recordings."


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    config, name = planner.config, str(planner.config.behaviour)
    with paper_style():
        figure = Figure(figsize=(COLUMN, 2), layout="constrained")
        figure.suptitle(title_of(config, name))
        if reason := not_run(config, name):
            not_run_panel(figure.add_subplot(), reason)
            write_figure(figure, config, files)
            return
        dataset = PreparedFolder.open(planner.prepared(name).folder)
        groups = counts_by_group(dataset)
        across = min(len(groups), PANELS_TO_A_ROW)
        down = -(-len(groups) // across)
        side = max(COLUMN, 1.8 + 0.2 * len(dataset.classes))
        figure.set_size_inches(side * across + 0.4, side * down)
        for place, (group, counts) in enumerate(groups.items(), 1):
            ax = figure.add_subplot(down, across, place, title=f"{group} (n = {len(counts)})")
            shares = transition_shares(np.sum(counts, axis=0))
            image = draw_transitions(ax, shares, dataset.classes)
        figure.colorbar(image, ax=figure.axes, shrink=0.7 / down, label="% of the column")
        write_figure(figure, config, files, [NOTE])


def counts_by_group(dataset: PreparedFolder) -> dict[str, list[Array]]:
    """The (before, after) counts of each annotated recording."""
    groups = {name: dataset.metadata.get(name, {}).get("group") for name in dataset.annotated}
    rest = "No group" if any(groups.values()) else "All recordings"
    counts = defaultdict(list)
    for name, group in groups.items():
        if (labels := dataset.labels(name)) is not None:
            counts[group or rest].append(transition_counts(labels, len(dataset.classes)))
    return dict(sorted(counts.items()))
