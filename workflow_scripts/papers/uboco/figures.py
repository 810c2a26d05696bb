"""Making UBoCo's figures, each with a row or a panel per dataset."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from boutline.boundaries.events import Boundaries
from boutline.plots.similarity import draw_similarity
from workflow_scripts.datasets import not_run, title_of
from workflow_scripts.engine.runs import Run
from workflow_scripts.papers.drawing import COLUMN, Drawn, not_run_panel
from workflow_scripts.papers.layout import Layout
from workflow_scripts.papers.results import Results
from workflow_scripts.papers.uboco import MARKS, headline

LEVELS = {"Level 1": 1, "Levels 1 and 2": 2, "Levels 1 to 3": 3, "All levels": np.inf}


def figure(layout: Layout, results: Results) -> Drawn:
    if layout.printed == "7":
        return _curves(layout, results), []
    return _matrices(layout, results), [MARKS] * bool(layout.runs(results.planner))


def _curves(layout: Layout, results: Results) -> Figure:
    config, count, legend = results.config, len(layout.blocks), {}
    uboco, *baselines = (row.sources[0] for row in layout.rows)
    figure = Figure(figsize=(max(5, COLUMN * count), 2.8), layout="constrained")
    for block, ax in zip(layout.blocks, figure.subplots(1, count, squeeze=False)[0], strict=True):
        ax.set_title(title_of(config, block[0]))
        if reason := not_run(config, block[0]):
            not_run_panel(ax, reason)
            continue
        key, measure = headline(config, block[0])
        ends = [run.result() for run in results.planner.runs(uboco.cell(block))]
        # With no epoch to train there is no history, and the score is that of epoch 0.
        curves = np.array(
            [[e["test_f1"] for e in r["history"]] or [r["scores"][key]] for r in ends]
        )
        epochs, mean = np.arange(curves.shape[1]), curves.mean(0)
        (legend[str(uboco.label)],) = ax.plot(epochs, mean, marker=".", markersize=3)
        if len(curves) > 1:
            spread = curves.std(0, ddof=1)
            ax.fill_between(epochs, mean - spread, mean + spread, alpha=0.2, linewidth=0)
        for row, style in zip(baselines, (":", "--"), strict=True):
            level = np.mean([scores[key] for scores in results.scores(row.cell(block))])
            legend[str(row.label)] = ax.axhline(level, color="grey", linestyle=style)
        ax.set(xlabel="Epoch", ylabel=measure, ylim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if legend:
        figure.legend(legend.values(), legend, loc="outside upper center", ncols=3)
    return figure


def _matrices(layout: Layout, results: Results) -> Figure:
    """Figures 3 and 9 compare variants on one excerpt. Figure 8 shows one variant, by level."""
    panels = [(row.label, row.sources[0], np.inf) for row in layout.rows]
    if layout.printed == "8":
        panels = [(label, panels[0][1], level) for label, level in LEVELS.items()]
    figure = Figure(figsize=(2 * len(panels) + 0.9, 2.6 * len(layout.blocks)), layout="constrained")
    strips = figure.subfigures(len(layout.blocks), squeeze=False)[:, 0]
    for block, strip in zip(layout.blocks, strips, strict=True):
        strip.suptitle(title := title_of(results.config, block[0]))
        if reason := not_run(results.config, block[0]):
            not_run_panel(strip.subplots(), reason)
            continue
        axes = strip.subplots(1, len(panels), sharey=True)
        for ax, (label, row, level) in zip(axes, panels, strict=True):
            _draw_excerpt(ax, run := results.planner.runs(row.cell(block))[0], level)
            ax.set_title(label, pad=12)
            ax.label_outer()
        limits = [limit for ax in axes for limit in ax.images[0].get_clim()]
        for ax in axes:
            ax.images[0].set_clim(min(limits), max(limits))
        strip.colorbar(axes[0].images[0], ax=axes, label="Standardised similarity", shrink=0.8)
        excerpt = run.result()["excerpt"]
        strip.suptitle(f"{title}: {excerpt['recording']}, from {excerpt['start']:.0f} s")
    return figure


def _draw_excerpt(ax: Axes, run: Run, level: float) -> None:
    excerpt = run.result()["excerpt"]
    found = Boundaries(**{key: np.array(values) for key, values in excerpt["found"].items()})
    band = np.load(run.folder / "excerpt.npy")
    draw_similarity(ax, band, excerpt["step"], found[found.levels <= level], excerpt["truth"])
