"""The look of the papers' figures, and writing them."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boutline.plots.style import save_figure
from workflow_scripts.engine.config import Config

COLUMN, PAGE = 3.5, 7.2
"""Widths in inches."""
Drawn = tuple[Figure, list[str]]
"""A figure, and the notes that go under it."""


def paper_style() -> AbstractContextManager[None]:
    """Draw and write within this. Text is never taken for a formula, and stays text in a PDF."""
    return matplotlib.rc_context(
        {
            "font.size": 8,
            "axes.titlesize": 8.5,
            "figure.titlesize": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "lines.linewidth": 1.3,
            "lines.markersize": 3.5,
            "pdf.fonttype": 42,
            "text.parse_math": False,
        }
    )


def legend_shape(names: Sequence[str]) -> tuple[int, float]:
    """As many columns as fit across a page, and the legend's height in inches."""
    columns = max(1, 130 // (max(map(len, names), default=0) + 8))
    return columns, 0.17 * math.ceil(len(names) / columns)


def not_run_panel(ax: Axes, text: str) -> list[str]:
    """Say why there is nothing to draw. Such a panel needs no notes."""
    ax.set_axis_off()
    lines = textwrap.fill(text, 40)
    ax.text(0.5, 0.5, lines, ha="center", va="center", color="0.35", transform=ax.transAxes)
    return []


def write_figure(
    figure: Figure, notes: Sequence[str], config: Config, files: Sequence[Path]
) -> None:
    """Write each file, with `notes` and the experiment's own in small print underneath."""
    said = textwrap.fill(" ".join([*notes, config.note]), int(20 * figure.get_figwidth()))
    figure.text(0.5, -0.01, said, ha="center", va="top", size=6.5, color="0.35")
    # Fix the layout, or a legend would follow the cropped page's edge down onto the notes.
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    for file in files:
        save_figure(figure, file)
