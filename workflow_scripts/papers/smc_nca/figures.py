"""The figures that only SMC-NCA has. Each shows one dataset."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from boutline.analysis.transitions import INTERVAL, transition_counts, transition_shares
from boutline.data.benchmarks.prepared import PreparedFolder
from boutline.plots.ribbons import class_legend
from boutline.plots.style import class_colours
from boutline.plots.transitions import draw_transitions
from workflow_scripts.datasets import not_run, title_of
from workflow_scripts.papers.drawing import COLUMN, PAGE, Drawn, legend_shape, not_run_panel
from workflow_scripts.papers.layout import Layout, title_of_row
from workflow_scripts.papers.results import Results

PANELS = {"f1_50": "F1@50 (%)", "edit": "Edit (%)", "accuracy": "Accuracy (%)"}
STYLES = (("#009e73", "s"), ("#cc79a7", "^"), ("#d55e00", "D"), ("#0072b2", "o"))
PERPLEXITY = 30


def of_one_dataset(draw: Callable[[Figure, Layout, Results], list[str]]) -> Callable[..., Drawn]:
    """Hands `draw` a figure under the dataset's title, unless that dataset is absent."""

    def maker(layout: Layout, results: Results) -> Drawn:
        figure, (dataset, _) = Figure(figsize=(PAGE, 2.4), layout="constrained"), layout.blocks[0]
        figure.suptitle(title_of(results.config, dataset))
        if reason := not_run(results.config, dataset):
            return figure, not_run_panel(figure.add_subplot(), reason)
        return figure, draw(figure, layout, results) + results.variant_notes(layout)

    return maker


@of_one_dataset
def curves(figure: Figure, layout: Layout, results: Results) -> list[str]:
    """Figure 4: the linear probe on the test list, as pre-training goes on."""
    runs = [run for cell in layout.cells() for run in results.planner.runs(cell)[:1]]
    histories = [[row for row in run.result()["history"] if "accuracy" in row] for run in runs]
    if not any(histories):
        reason = "Curves are recorded on split 1, when curve_points is above 0."
        return not_run_panel(figure.add_subplot(), reason)
    for ax, (metric, label) in zip(figure.subplots(1, 3), PANELS.items(), strict=True):
        for history, (colour, marker) in zip(histories, STYLES, strict=True):
            epochs, scores = ([row[key] for row in history] for key in ("epoch", metric))
            ax.plot(epochs, scores, color=colour, marker=marker, markevery=1 + len(history) // 12)
        ax.set(xlabel="Epoch", ylabel=label)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    labels = [title_of_row(results.config, row) for row in layout.rows]
    figure.legend(ax.lines, labels, loc="outside lower center", ncols=len(labels))
    about = runs[0].about
    return [
        f"Linear probe on the test list of split {about['split']}; {about['protocol']} protocol."
    ]


@of_one_dataset
def embeddings(figure: Figure, layout: Layout, results: Results) -> list[str]:
    """Figures 6 and S1: t-SNE of the same test steps, as input and as each network has them."""
    from sklearn.manifold import TSNE

    runs = [results.planner.runs(cell)[0] for cell in layout.cells()]
    result = runs[0].result()
    classes, colours = result["classes"], class_colours(result["classes"], result["ignored"])
    for ax, row, run in zip(figure.subplots(1, len(runs)), layout.rows, runs, strict=True):
        with np.load(run.folder / "embedding.npz") as arrays:
            points, labels = arrays["points"], arrays["labels"]
        perplexity = min(PERPLEXITY, (len(points) - 1) / 3)
        x, y = TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(points).T
        ax.scatter(x, y, s=5, c=[colours[label] for label in labels], linewidths=0)
        ax.set(title=title_of_row(results.config, row), xticks=[], yticks=[])
        ax.spines[:].set(visible=True, color="0.8")
    columns, height = legend_shape(classes)
    class_legend(figure, classes, colours, columns)
    figure.set_figheight(2.7 + height)
    split, protocol = runs[0].about["split"], results.config.protocol
    return [f"t-SNE of {len(points):,} test steps of split {split}; {protocol} protocol."]


@of_one_dataset
def transitions(figure: Figure, layout: Layout, results: Results) -> list[str]:
    """Figure S2: which behaviour follows which, in the annotations of each group."""
    dataset = PreparedFolder.open(layout.features(results.planner)[0].folder)
    groups = {name: dataset.metadata.get(name, {}).get("group") for name in dataset.annotated}
    rest, counts = "No group" if any(groups.values()) else "All recordings", defaultdict(list)
    for name, group in groups.items():
        if (labels := dataset.labels(name)) is not None:
            counts[group or rest].append(transition_counts(labels, len(dataset.classes)))
    across, side = min(len(counts), 2), max(COLUMN, 1.8 + 0.2 * len(dataset.classes))
    down = -(-len(counts) // across)
    figure.set_size_inches(side * across + 0.4, side * down)
    for place, (title, found) in enumerate(sorted(counts.items()), 1):
        ax = figure.add_subplot(down, across, place, title=f"{title} (n = {len(found)})")
        image = draw_transitions(ax, transition_shares(np.sum(found, axis=0)), dataset.classes)
    figure.colorbar(image, ax=figure.axes, shrink=0.7 / down, label="% of the column")
    return [
        f"The behaviour {INTERVAL} frames after each frame, in the annotations of n recordings."
    ]
