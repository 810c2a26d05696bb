"""Choosing which recordings count as labelled."""

import re
from collections.abc import Mapping

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.labels import UNANNOTATED, Labels

REVISION = 1
"""Raise it when the same selection draws other recordings."""
DRAWS = 2000


def activity_of(name: str) -> str:
    """Breakfast's label of a whole video: the last word of its name."""
    return name.rpartition("_")[2]


def labelled_count(amount: str | int, available: int) -> int:
    """Recordings meant by a count, or by a share: at least 3 from 5% on, and 5 from 10% on."""
    match = re.fullmatch(r"(\d+)|(\d+(?:\.\d+)?) ?%", str(amount).strip())
    if not match or not 0 < float(match[1] or match[2]) <= (available if match[1] else 100):
        raise InputError(
            f"cannot take '{amount}' labelled recordings: give a share such as 5%, "
            f"or a count from 1 to {available}"
        )
    if match[1]:
        return int(match[1])
    percent = float(match[2])
    least = 5 if percent >= 10 else 3 if percent >= 5 else 1
    return min(available, max(least, round(available * percent / 100)))


def choose_labelled(
    labels: Mapping[str, Labels], count: int, selection: int, *, by_activity: bool = False
) -> list[str]:
    """A seeded subset that shows every class, or as many as could be found together.

    It is redrawn until it does; failing that, the best draw is improved by swaps.
    """
    names = sorted(labels)
    shown = [np.unique(labels[name][labels[name] != UNANNOTATED]) for name in names]
    classes = np.unique(np.concatenate(shown))
    present = np.array([np.isin(classes, found) for found in shown], dtype=int)
    strata = np.unique([activity_of(n) if by_activity else "" for n in names], return_inverse=True)
    rng = np.random.default_rng([selection, count])
    best, covered = np.arange(count), -1
    for _ in range(DRAWS):
        chosen = _draw(strata[1], count, rng)
        if (found := present[chosen].any(0).sum()) > covered:
            best, covered = chosen, found
        if covered == len(classes):
            break
    while covered < len(classes):
        rest = present[best].sum(0) - present[best]  # without each member in turn
        swapped = np.array([((row + present) > 0).sum(1) for row in rest])
        if swapped.max() <= covered:
            break
        out, new = np.unravel_index(swapped.argmax(), swapped.shape)
        best[out], covered = new, swapped.max()
    return sorted(names[i] for i in best)


def _draw(strata: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` indices at random, each stratum giving its share."""
    place = np.empty(len(strata))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        place[members] = (rng.permutation(len(members)) + rng.random()) / len(members)
    return np.argsort(place)[:count]
