"""Tracked points, and choosing among them by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.recipe import PoseRecipe

MAX_COORDINATES = 2_000_000_000
"""Two weeks of two animals with ten parts each at 30 fps, and 8 GB."""
MAX_ANIMALS = 50
FRONT = ("nose|snout", "head")
REAR = ("tail.?(base|root|start)|base.*tail", "^tail$", "abdomen", "tail")
"""Patterns for the two ends of the trunk, best first."""


@dataclass(frozen=True, eq=False)
class Pose:
    file: Path
    format: str
    animals: tuple[str, ...]
    parts: tuple[str, ...]
    points: Array
    """(frames, animals, parts) complex64, as x + iy. NaN where missing or unsure."""
    landmarks: tuple[str, ...] = ()
    """Points of the arena that the file has, and that were left out."""

    def completing(self, recipe: PoseRecipe) -> PoseRecipe:
        """`recipe`, with the names that it leaves open taken from this file."""
        parts = recipe.parts or self.parts
        if len(recipe.animals or self.animals) > MAX_ANIMALS:
            cause = f"{len(self.animals)} animals is past the limit of {MAX_ANIMALS}. "
            raise InputError(cause + "Join broken tracks, or set `pose.animals`.", self.file)
        front = _first_match(parts, FRONT) or parts[0]
        others = [part for part in parts if part != front] or [front]
        axis = recipe.axis or (front, _first_match(others, REAR) or others[-1])
        if unknown := [part for part in axis if part not in parts]:
            cause = f"`pose.axis` names '{unknown[0]}', which is not among {', '.join(parts)}"
            raise InputError(cause, self.file)
        return recipe.changed(
            {"animals": recipe.animals or self.animals, "parts": parts, "axis": axis}
        )

    def chosen(self, recipe: PoseRecipe) -> Array:
        """The points that `recipe` names, in its order.

        Animals with other names are taken in the file's order, if there are as many.
        """
        parts, animals = _find(recipe.parts, self.parts), _find(recipe.animals, self.animals)
        if lacking := [name for name in recipe.parts if name not in parts]:
            cause = f"it lacks the body parts {', '.join(lacking)}. It has {', '.join(self.parts)}."
            raise InputError(cause, self.file)
        if len(animals) < len(recipe.animals):
            if len(self.animals) != len(recipe.animals):
                cause = (
                    f"expected {len(recipe.animals)} animals ({', '.join(recipe.animals)}), but it "
                    f"has {len(self.animals)} ({', '.join(self.animals[:20])}). "
                    "Join broken tracks in the tracker, or set `pose.animals`."
                )
                raise InputError(cause, self.file)
            spare = (i for i in range(len(self.animals)) if i not in animals.values())
            animals = {
                name: animals[name] if name in animals else next(spare) for name in recipe.animals
            }
        rows, columns = list(animals.values()), list(parts.values())
        if (rows, columns) == ([*range(len(self.animals))], [*range(len(self.parts))]):
            return self.points
        return self.points[:, np.array(rows)[:, None], columns]


def sure_points(x: Array, y: Array, likelihood: Array | None, confidence: float) -> Array:
    """x + iy, or NaN where unsure. A point with no likelihood was placed by a person."""
    points = np.empty(x.shape, np.complex64)
    with np.errstate(over="ignore"):
        points.real, points.imag = x, y
    missing = ~np.isfinite(points)
    points[missing if likelihood is None else missing | (likelihood < confidence)] = np.nan
    return points


def check_size(coordinates: float, file: Path) -> None:
    if coordinates > MAX_COORDINATES:
        cause = f"{coordinates:,.0f} coordinates is past the limit of {MAX_COORDINATES:,}"
        raise InputError(cause, file)


def _first_match(names: Sequence[str], patterns: Sequence[str]) -> str | None:
    return next((n for p in patterns for n in names if re.search(p, n, re.IGNORECASE)), None)


def _find(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name that is there, whatever its case and spacing."""

    def plain(name: str) -> str:
        return re.sub(r"[\s_-]", "", name.casefold())

    loose = {plain(name): i for i, name in enumerate(names) if name not in wanted}
    found = {n: names.index(n) if n in names else loose.get(plain(n)) for n in wanted}
    return {name: i for name, i in found.items() if i is not None}
