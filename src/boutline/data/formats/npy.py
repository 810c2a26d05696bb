"""Feature arrays in .npy files, mapped rather than loaded."""

import sys
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array, blocks
from boutline.core.errors import InputError


def open_array(path: Path, ndim: int = 2) -> Array:
    """The numbers in a .npy file. An array of objects is refused, never unpickled."""
    _allow_many_files()
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error
    except Exception as error:  # numpy passes on whatever Python's parser makes of the header
        raise InputError(f"not a whole .npy array of numbers ({error})", path) from error
    if array.dtype.kind not in "fiub" or array.ndim != ndim or not array.size:
        found = f"{array.dtype} of shape {array.shape}"
        raise InputError(f"expected a {ndim}-D array of numbers, found {found}", path)
    return np.asarray(array)


def commonest_sizes(shapes: Iterable[tuple[int, ...]]) -> list[int]:
    """The sizes that the most arrays have on some axis, in the order met. One is their width."""
    counts = Counter(size for shape in shapes for size in dict.fromkeys(shape))
    most = max(counts.values())
    return [size for size, count in counts.items() if count == most]


def check_finite(features: Array, path: Path | str) -> None:
    for block in blocks(features):
        finite = np.isfinite(features[block])
        if not finite.all():
            frame, column = np.argwhere(~finite)[0]
            what = "NaN" if np.isnan(features[block][frame, column]) else "infinite"
            raise InputError(f"feature {column} of frame {block.start + frame} is {what}", path)


@cache
def _allow_many_files() -> None:
    """Each map keeps its file open, and Breakfast has more than a shell allows by default."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if sys.platform == "darwin" else hard  # macOS refuses its stated limit
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
