"""One look for every figure, and one colour per class."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from boutline.core.files import atomic_file

NEUTRAL = "#d9d9d9"


def class_colours(classes: Sequence[str], ignore: Sequence[str] = ()) -> list[str]:
    """A colour per class, fixed by its place in the list. The first ignored class is grey."""
    paired = [to_hex(colormaps["tab20"](i)) for i in range(20) if i // 2 != 7]
    more = [to_hex(colormaps[name](i)) for name in ("tab20b", "tab20c") for i in range(20)]
    palette = paired[::2] + paired[1::2] + more
    grey = ignore[0] if ignore else None
    return [NEUTRAL if c == grey else palette[i % len(palette)] for i, c in enumerate(classes)]


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=200, bbox_inches="tight")
