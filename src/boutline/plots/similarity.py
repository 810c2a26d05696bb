"""The temporal self-similarity matrix, with its boundaries."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from boutline.boundaries.events import Boundaries
from boutline.core.arrays import Array

SQUARE = 120
"""Up to this many steps, the matrix is drawn whole. Past it, as a strip along the diagonal."""
ROW, ROWS = 600, 8
"""Steps in a row of a figure, until it has this many rows."""
COLUMNS = 2000
LINES = 100
"""The most boundaries that one panel shows."""
FOUND, TRUE = "#e8112d", "black"


def draw_similarity(
    ax: Axes,
    band: Array,
    step: float,
    boundaries: Boundaries | None = None,
    truth: Sequence[float] = (),
    span: tuple[int, int] | None = None,
) -> AxesImage:
    """Draw `band[t, d]`, the similarity of steps t and t + d, each `step` seconds long.

    Boundaries are lines under their levels, and true ones are triangles along the lower edge.
    `span` keeps to some of the steps.
    """
    length, width = band.shape
    start, stop = span or (0, length)
    times = np.linspace(start, stop - 1, min(stop - start, COLUMNS)).round().astype(int)
    extent: tuple[float, ...]
    if length <= SQUARE:
        cells = _cells(band, np.minimum.outer(times, times), abs(times[:, None] - times))
        extent, aspect = (start, stop, stop, start), "equal"
        ax.set_ylabel("Time (s)")
    else:
        # At longer lags than these, a model's windows leave gaps.
        width = int(np.isfinite(band[: max(length - width, 1)][:COLUMNS]).all(0).sum())
        lags = np.arange(1 - width, width)[:, None]
        cells = _cells(band, times - abs(lags) // 2, abs(lags))
        extent, aspect = (start, stop, 0.5 - width, width - 0.5), "auto"
        ax.set_ylabel("Lag (s)")
    left, right, bottom, top = (edge * step for edge in extent)
    image = ax.imshow(cells, extent=(left, right, bottom, top), interpolation="nearest")
    ax.set(xlabel="Time (s)", xlim=(left, right), aspect=aspect)

    marks = [time for time in truth if left <= time <= right]
    ax.plot(
        marks, [0.02] * len(marks), "^", color=TRUE, mec="white", transform=ax.get_xaxis_transform()
    )
    if boundaries is not None:
        within = boundaries[(boundaries.times >= left) & (boundaries.times < right)]
        _mark(ax, within, levels=bool((boundaries.levels > 1).any()))
    return image


def similarity_figure(title: str, band: Array, step: float, boundaries: Boundaries) -> Figure:
    """One recording: a square if it is short, and otherwise rows of strips."""
    length = len(band)
    rows = min(-(-length // ROW), ROWS)
    size = (6.4, 5.6) if length <= SQUARE else (12, 1.2 + 1.5 * rows)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, squeeze=False)[:, 0]
    edges = np.linspace(0, length, rows + 1).astype(int)
    limits = np.nanpercentile(band[:: length // COLUMNS + 1], [0.5, 99.5])
    for ax, span in zip(axes, pairwise(edges.tolist()), strict=True):
        image = draw_similarity(ax, band, step, boundaries, span=span)
        image.set_clim(*limits)
        ax.set_xlabel("Time (s)" if ax is axes[-1] else "")
    figure.colorbar(image, ax=axes, label="Similarity", aspect=20 + 4 * rows, pad=0.015)
    caption = f"{len(boundaries):,} {'boundary' if len(boundaries) == 1 else 'boundaries'}"
    if any(ax.texts for ax in axes):
        caption += ", numbered by level"
    if np.histogram(boundaries.times, edges * step)[0].max() > LINES:
        caption += ", the strongest shown"
    figure.suptitle(f"{title}: {caption}", parse_math=False)
    return figure


def _mark(ax: Axes, boundaries: Boundaries, levels: bool) -> None:
    """Lines for the strongest boundaries, and their levels where there is room."""
    shown = boundaries[np.argsort(-boundaries.strengths)[:LINES]]
    along, room = ax.get_xaxis_transform(), np.ptp(ax.get_xlim()) / 70
    ax.vlines(shown.times, 0, 1, FOUND, transform=along, lw=1)
    numbered: list[float] = []
    for time, level in zip(shown.times, shown.levels, strict=True):
        if levels and all(abs(time - other) > room for other in numbered):
            ax.text(time, 1.01, level, ha="center", size=7, color=FOUND, transform=along)
            numbered.append(time)


def _cells(band: Array, rows: Array, lags: Array) -> Array:
    """`band[rows, lags]`, and NaN outside the band or the matrix."""
    inside = (rows >= 0) & (rows + lags < len(band)) & (lags < band.shape[1])
    return np.where(inside, band[rows * inside, lags * inside], np.nan)
