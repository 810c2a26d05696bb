"""The report's figures, as SVG whose text stays text."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import wraps
from itertools import cycle
from math import ceil
from typing import Any, Concatenate

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from boutline.analysis.measures import mean_of_known, ratio
from boutline.analysis.transitions import transition_shares
from boutline.metrics.validation import Validation
from boutline.plots.ribbons import draw_ribbons
from boutline.plots.style import class_colours
from boutline.plots.transitions import draw_transitions
from boutline.report.analysis import Analysis, Animal, filled_bins
from boutline.report.arena import ArenaAnalysis
from boutline.report.measures import Measure, measures
from boutline.report.study import Session

WIDTH = 10.5
MOST_WALKS = 12
GROUP_COLOURS = ("#0b6e99", "#d1495b", "#3d8b52", "#e08e0b", "#7b5ea7", "#8c5e3c")
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "boutline",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "xtick.color": "#999999",
    "ytick.color": "#999999",
    "xtick.labelcolor": "#333333",
    "ytick.labelcolor": "#333333",
}


def svg[**P](draw: Callable[Concatenate[Figure, P], None]) -> Callable[P, Markup]:
    """Give `draw` a figure, and return what it drew as an element, with a link to download it."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Markup:
        with rc_context(STYLE), warnings.catch_warnings():
            # The browser draws the letters, so one that matplotlib's font lacks does no harm.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure, text = (
                Figure(layout=ConstrainedLayoutEngine(hspace=0.06, wspace=0.04)),
                io.StringIO(),
            )
            draw(figure, *args, **kwargs)
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=blank)
        element = "<svg" + text.getvalue().partition("<svg")[2]
        address = f"data:image/svg+xml;base64,{b64encode(element.encode()).decode()}"
        link = f'<a class="download" download="{draw.__name__}.svg" href="{address}">'
        return Markup(f"{element}{link}Download as SVG</a>")

    return drawn


def group_colours(analysis: Analysis) -> dict[str, str]:
    groups = list(analysis.groups)
    palette = GROUP_COLOURS if len(groups) <= len(GROUP_COLOURS) else class_colours(groups)
    return {
        name: colour if name or len(groups) == 1 else "#999999"
        for name, colour in zip(groups, palette, strict=False)
    }


def short(name: str, most: int = 32) -> str:
    """A long name without its middle, so that it leaves room for the figure."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


@svg
def ethogram(figure: Figure, sessions: list[Session], colours: list[str], longest: float) -> None:
    rows, rates = {}, {}
    names: list[str] = []
    for s in sessions:
        for labels, name in (s.labels, short(s.name)), (s.annotation, "annotation"):
            if labels is not None:
                key = str(len(names))
                rows[key], rates[key] = labels, s.rate
                names.append(name)
    figure.set_size_inches(WIDTH, 0.6 + 0.19 * len(rows))
    ax = figure.subplots()
    draw_ribbons(ax, rows, colours, rates if sessions[0].fps else None)
    for text in ax.set_yticklabels(names, size="small"):
        if text.get_text() == "annotation":
            text.set(color="#777777", style="italic")
    ax.set_xlim(0, longest)


@svg
def budgets(figure: Figure, analysis: Analysis) -> None:
    """A panel per measure: a dot per animal, and a stroke at each group's mean."""
    study, groups = analysis.study, analysis.groups
    places = np.arange(len(study.classes))
    figure.set_size_inches(WIDTH, 0.8 + len(places) * (0.2 + 0.16 * len(groups)))
    axes = figure.subplots(1, 4, sharey=True)
    lane = 0.8 / len(groups)
    for i, (group, colour) in enumerate(group_colours(analysis).items()):
        each = [measures(animal.tally.whole, study.timed) for animal in groups[group]]
        middle = places - 0.4 + (i + 0.5) * lane
        spread = middle + lane * np.linspace(-0.25, 0.25, len(each) + 2)[1:-1, None]
        for ax, measure in zip(axes, each[0], strict=True):
            values = np.concatenate([found[measure] for found in each])
            ax.plot(values.ravel(), spread.ravel(), "o", color=colour, ms=4, mew=0, alpha=0.55)
            ax.plot(mean_of_known(values), middle, "|", color="#111111", ms=10, mew=1.5)
            ax.set_title(measure.title)
    for ax in axes:
        ax.hlines(places[1:] - 0.5, 0, 1, "#e6e6e6", lw=0.8, transform=ax.get_yaxis_transform())
        ax.set_xlim(left=-0.03 * ax.get_xlim()[1])
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        ax.tick_params(axis="y", length=0)
    axes[0].set_yticks(places, map(short, study.classes))
    axes[0].set_ylim(len(places) - 0.5, -0.5)
    _legend(figure, analysis)


@svg
def time_course(figure: Figure, analysis: Analysis, measure: Measure) -> None:
    """A panel per behaviour: each group's mean over animals, and its standard error."""
    classes = analysis.study.classes
    axes = _grid(figure, len(classes), 3 if len(classes) in (5, 6, 9) else 4, 1.9)
    bins = max(len(animal.tally.binned.time) for animal in analysis.animals)
    middles = (np.arange(bins) + 0.5) * analysis.width
    for group, colour in group_colours(analysis).items():
        values = np.full((len(analysis.groups[group]), bins, len(classes)), np.nan)
        for row, animal in zip(values, analysis.groups[group], strict=True):
            binned = animal.tally.binned
            filled = np.flatnonzero(filled_bins(binned))
            row[filled] = measures(binned, analysis.study.timed)[measure][filled]
        mean = mean_of_known(values)
        others = np.isfinite(values).sum(0) - 1
        error = np.sqrt(mean_of_known((values - mean) ** 2) / others.clip(1))
        # A bin that few animals reach is a mean over other animals than its neighbours are.
        few = 2 * (others + 1) <= len(values)
        for ax, points, band, apart in zip(axes, mean.T, error.T, few.T, strict=True):
            line = np.where(apart, np.nan, points)
            ax.plot(middles[apart], points[apart], "o", color=colour, ms=3.5, mfc="none")
            ax.fill_between(middles, line - band, line + band, color=colour, alpha=0.16, lw=0)
            ax.plot(middles, line, "o-", color=colour, lw=1.4, ms=3 * (bins < 30))
    for ax, name in zip(axes, classes, strict=True):
        ax.set_title(short(name), y=1)
        ax.set(xlim=(0, bins * analysis.width), ylim=(0, None))
        ax.locator_params(nbins=4)
    figure.supxlabel("Time (s)" if analysis.study.timed else "Frame", size="medium")
    figure.supylabel(measure.title, size="medium")
    _legend(figure, analysis)


@svg
def corrected_times(figure: Figure, analysis: Analysis) -> None:
    """A panel per behaviour: each group's corrected time and interval, and a cross as predicted."""
    assert analysis.correction
    classes, colours = analysis.correction.classes, group_colours(analysis)
    axes = _grid(
        figure, len(classes), 3 if len(classes) in (5, 6, 9) else 4, 0.9 + 0.3 * len(colours)
    )
    for time in analysis.correction.times:
        ax, place = axes[classes.index(time.behaviour)], list(colours).index(time.group)
        ax.hlines(place, time.low, time.high, colours[time.group], lw=2)
        ax.plot(time.value, place, "o", color=colours[time.group], ms=6)
        ax.plot(time.predicted, place, "x", color="#555555", ms=6)
    for ax, name in zip(axes, classes, strict=True):
        ax.set_yticks(range(len(colours)), [short(group, 18) or "All" for group in colours])
        ax.set(title=short(name), ylim=(len(colours) - 0.5, -0.5), xlim=(0, None))
        ax.tick_params(axis="y", length=0)
    figure.supxlabel("Time (%)", size="medium")


@svg
def confusion(figure: Figure, validation: Validation) -> None:
    classes = [short(name, 24) for name in validation.classes]
    side = min(WIDTH, 2.4 + 0.3 * len(classes))
    (ax,) = _grid(figure, 1, 1, side - 0.2, side + 0.6)
    matrix = validation.matrix
    draw_transitions(ax, 100 * ratio(matrix, matrix.sum(1, keepdims=True)), classes)
    ax.set(xlabel="Annotated", ylabel="Predicted")


@svg
def predicted_against_annotated(figure: Figure, analysis: Analysis) -> None:
    """A panel per behaviour, with a dot for each recording."""
    assert analysis.agreement
    classes, rows = analysis.study.classes, analysis.agreement.frames["annotations"].by_recording()
    axes = _grid(figure, len(classes), 4, 2.3, WIDTH / 4)
    for ax, name in zip(axes, classes, strict=True):
        for group, colour in group_colours(analysis).items():
            own = [row for row in rows if (row["behaviour"], row["group"]) == (name, group)]
            x, y = ([row[f"{side}_percent"] for row in own] for side in ("annotated", "predicted"))
            dots: dict[str, Any] = {
                "ms": 4,
                "mew": 0,
                "alpha": 0.7,
                "clip_on": False,
                "in_layout": False,
            }
            ax.plot(x, y, "o", color=colour, **dots)
        most = max(1, ax.get_xlim()[1], ax.get_ylim()[1])
        ax.plot([0, most], [0, most], color="#bbbbbb", lw=1, zorder=1)
        ax.set(title=short(name), xlim=(0, most), ylim=(0, most))
        ax.locator_params(nbins=4)
    figure.supxlabel("Annotated time (%)", size="medium")
    figure.supylabel("Predicted time (%)", size="medium")
    _legend(figure, analysis)


def _legend(figure: Figure, analysis: Analysis) -> None:
    """Within the figure, so that a download has it too."""
    if len(colours := group_colours(analysis)) > 1:
        dots = [Line2D([], [], marker="o", lw=0, color=colour) for colour in colours.values()]
        names = [short(group, 24) or "No group" for group in colours]
        figure.legend(dots, names, loc="outside upper left", ncols=min(5, len(dots)), frameon=False)
        figure.set_figheight(figure.get_figheight() + 0.25 * ceil(len(dots) / 5))


@svg
def transitions(figure: Figure, analysis: Analysis, changes_only: bool) -> None:
    """A matrix per group: the mean of its animals' percentages."""
    groups, classes = analysis.groups, [short(name, 24) for name in analysis.study.classes]
    side = min(WIDTH, 2.4 + 0.25 * len(classes))
    axes = _grid(figure, len(groups), int(WIDTH // side), side - 0.2, side + 0.6)
    for ax, (group, animals) in zip(axes, groups.items(), strict=True):
        counts = np.array([animal.tally.transitions for animal in animals])
        shares = transition_shares(counts, changes_only=changes_only)
        draw_transitions(ax, mean_of_known(shares), classes)
        ax.set_title(_group_title(group, animals, len(groups)))


@svg
def walks(figure: Figure, arena: ArenaAnalysis) -> None:
    """A panel for each of the first recordings, as the camera sees it."""
    names = list(dict.fromkeys(walk.recording for walk in arena.walks))[:MOST_WALKS]
    for ax, name in zip(_grid(figure, len(names), 4, 2.3, WIDTH / 4), names, strict=True):
        found = [walk for walk in arena.walks if walk.recording == name]
        for walk, colour in zip(found, cycle(GROUP_COLOURS)):
            ax.plot(walk.path.real, walk.path.imag, color=colour, lw=0.5, alpha=0.6)
        objects, zones = found[0].around
        for zone, corners in zip(arena.zones, zones, strict=True):
            ax.fill(corners.real, corners.imag, fill=False, edgecolor="#111111", lw=1, zorder=3)
            ax.text(
                corners.real.min(), corners.imag.min(), short(zone, 16), va="bottom", size="small"
            )
        ax.plot(np.real(objects), np.imag(objects), "o", color="#e08e0b", mec="#111111", zorder=4)
        ax.set(aspect="equal", title=short(name, 28))
        ax.invert_yaxis()
        ax.locator_params(nbins=3)


def _group_title(group: str, animals: list[Animal], groups: int) -> str:
    return f"{short(group) or ('No group' if groups > 1 else 'All')} (n = {len(animals)})"


def _grid(
    figure: Figure, count: int, across: int, height: float, width: float = WIDTH
) -> list[Axes]:
    across = min(across, count)
    down = ceil(count / across)
    figure.set_size_inches(min(WIDTH, across * width), 0.3 + down * height)
    grid = figure.add_gridspec(down, across)
    return [figure.add_subplot(grid[i]) for i in range(count)]
