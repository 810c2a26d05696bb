"""A matrix of transitions between behaviours."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from boutline.core.arrays import Array

MOST_CLASSES_WITH_NUMBERS = 20


def draw_transitions(ax: Axes, shares: Array, classes: Sequence[str]) -> AxesImage:
    """Draw (before, after) percentages as the paper does: before in columns, after in rows."""
    colours = colormaps["Blues"].with_extremes(bad="#f3f3f3")
    image = ax.imshow(shares.T, cmap=colours, vmin=0, vmax=100, interpolation="none")
    places = range(len(classes))
    ax.set_xticks(
        places, classes, parse_math=False, rotation=40, ha="right", rotation_mode="anchor"
    )
    ax.set_yticks(places, classes, parse_math=False)
    ax.set(xlabel="Before", ylabel="After")
    ax.tick_params(length=0, labelsize="small")
    ax.spines[:].set_visible(False)
    if len(classes) <= MOST_CLASSES_WITH_NUMBERS:
        size = "small" if len(classes) <= 10 else "xx-small"
        for before, after in np.argwhere(shares > 0):
            share = shares[before, after]
            text = f"{share:.0f}" if share >= 1 else "<1"
            colour = "white" if share > 55 else "black"
            ax.text(
                int(before),
                int(after),
                text,
                ha="center",
                va="center",
                color=colour,
                size=size,
                in_layout=False,
            )
    return image
