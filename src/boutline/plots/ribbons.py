"""Labels along time as coloured bands, one under another."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import FigureBase
from matplotlib.legend import Legend
from matplotlib.patches import Patch

from boutline.core.arrays import resample
from boutline.data.labels import Labels

COLUMNS = 2400
"""Frames drawn across the longest band: more than a page or screen resolves."""


def draw_ribbons(
    ax: Axes,
    rows: Mapping[str, Labels],
    colours: Sequence[str],
    fps: float | Mapping[str, float] | None = None,
) -> None:
    """A named band per row, white where unannotated. `fps`, or one per row, gives seconds."""
    rates = fps if isinstance(fps, Mapping) else dict.fromkeys(rows, fps or 1.0)
    durations = [len(labels) / rates[name] for name, labels in rows.items()]
    palette = (255 * to_rgba_array([*colours, "white"])).round().astype(np.uint8)
    for place, (labels, duration) in enumerate(zip(rows.values(), durations, strict=True)):
        if len(labels):
            band = palette[resample(labels, min(len(labels), COLUMNS))][None]
            extent = (0, duration, place + 0.4, place - 0.4)
            ax.imshow(band, extent=extent, aspect="auto", interpolation="none")
    ax.set_yticks(range(len(rows)), list(rows), parse_math=False)
    ax.set(xlim=(0, max(durations, default=0) or 1), ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlabel("Time (s)" if fps else "Frame")
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)


def class_legend(
    figure: FigureBase, classes: Sequence[str], colours: Sequence[str], columns: int = 6
) -> Legend:
    """A legend under a figure that has `layout="constrained"`. Names appear exactly as given."""
    handles = [Patch(color=colour) for colour in colours]
    legend = figure.legend(
        handles, [" "] * len(classes), loc="outside lower center", ncols=columns, frameon=False
    )
    # Set afterwards, since older versions of matplotlib drop a label that starts with "_".
    for text, name in zip(legend.get_texts(), classes, strict=True):
        text.set(text=name, parse_math=False)
    return legend
