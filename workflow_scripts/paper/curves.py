"""Figure 4: the linear probe on the test list, as pre-training goes on."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from workflow_scripts.cells import Planner
from workflow_scripts.drawing import PAGE, not_run_panel, paper_style, write_figure
from workflow_scripts.paper.layouts import figure_layouts, title_of_row, variant_notes
from workflow_scripts.provenance import not_run, title_of
from workflow_scripts.runs import Product

PANELS = {"f1_50": "F1@50 (%)", "edit": "Edit (%)", "accuracy": "Accuracy (%)"}
STYLES = (("#009e73", "s"), ("#cc79a7", "^"), ("#d55e00", "D"), ("#0072b2", "o"))
NO_CURVES = "Curves are recorded on split 1, when curve_points is above 0."


def make(product: Product, planner: Planner, files: Sequence[Path]) -> None:
    config = planner.config
    layout = figure_layouts(config)[product.name]
    dataset = layout.blocks[0][0]
    firsts = [run for cell in layout.cells() for run in planner.runs(cell)[:1]]
    curves = [[row for row in run.result()["history"] if "accuracy" in row] for run in firsts]
    with paper_style():
        figure = Figure(figsize=(PAGE, 2.4), layout="constrained")
        figure.suptitle(title_of(config, dataset))
        if not any(curves):
            not_run_panel(figure.add_subplot(), not_run(config, dataset) or NO_CURVES)
            write_figure(figure, config, files)
            return
        for ax, (metric, label) in zip(figure.subplots(1, 3), PANELS.items(), strict=True):
            for curve, (colour, marker) in zip(curves, STYLES, strict=True):
                epochs, scores = ([row[key] for row in curve] for key in ("epoch", metric))
                ax.plot(epochs, scores, color=colour, marker=marker, markevery=1 + len(curve) // 12)
            ax.set(xlabel="Epoch", ylabel=label)
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        labels = [title_of_row(config, row) for row in layout.rows]
        figure.legend(ax.lines, labels, loc="outside lower center", ncols=len(labels))
        split = firsts[0].about["split"]
        notes = [f"Linear probe on the test list of split {split}; {config.protocol} protocol."]
        write_figure(figure, config, files, notes + variant_notes(config, layout))
