"""Tracked points, and choosing among them by name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.recipe import PoseRecipe

MAX_COORDINATES = 2_000_000_000
"""Two weeks of two animals with ten parts each at 30 fps, and 8 GB."""
MAX_ANIMALS = 50
LANDMARKS = "single"
"""The individual under which DeepLabCut files the points that belong to no animal."""
STILL = 0.03
"""A point is taken not to move if it travels less than this share of what another does."""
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
    landmarks: Mapping[str, Array] = field(default_factory=dict)
    """(frames,) points that belong to no animal."""
    depths: Array | None = None
    """The z of the `points`, if they are 3-D."""
    fps: float | None = None
    """Where the file has a clock."""

    def __post_init__(self) -> None:
        if twice := [part for part, count in Counter(self.parts).items() if count > 1]:
            raise InputError(f"it has the body part '{twice[0]}' twice", self.file)

    def completing(self, recipe: PoseRecipe) -> PoseRecipe:
        """`recipe`, with the names that it leaves open taken from this file."""
        animals, objects = recipe.animals or self.animals, recipe.objects
        if LANDMARKS in animals and self.landmarks:
            animals = tuple(name for name in animals if name != LANDMARKS) or self.animals
            objects = dict.fromkeys(self.landmarks) | objects
        taken = _find(list(objects), self.parts).values()
        parts = recipe.parts or tuple(p for i, p in enumerate(self.parts) if i not in taken)
        if not parts:
            raise InputError("`pose.objects` leaves no body part", self.file)
        if len(animals) > MAX_ANIMALS:
            cause = f"{len(self.animals)} animals is past the limit of {MAX_ANIMALS}. "
            raise InputError(cause + "Join broken tracks, or set `pose.animals`.", self.file)
        front = _first_match(parts, FRONT) or parts[0]
        others = [part for part in parts if part != front] or [front]
        axis = recipe.axis or (front, _first_match(others, REAR) or others[-1])
        if unknown := [part for part in axis if part not in parts]:
            cause = f"`pose.axis` names '{unknown[0]}', which is not among {', '.join(parts)}"
            raise InputError(cause, self.file)
        names = {"animals": animals, "parts": parts, "axis": axis, "objects": objects}
        subjects = self._subjects(recipe.subjects, animals)
        return recipe.model_copy(
            update=names | {"subjects": subjects, "depth": self.depths is not None}
        )

    def _subjects(self, subjects: Mapping[str, str], animals: Sequence[str]) -> dict[str, str]:
        found = _find(list(subjects.values()), animals)
        if lacking := [subject for subject, animal in subjects.items() if animal not in found]:
            spare = (animal for i, animal in enumerate(animals) if i not in found.values())
            pairs = ((s, a if a in found else next(spare, "?")) for s, a in subjects.items())
            example = ", ".join(f"{subject}: {animal}" for subject, animal in pairs)
            cause = (
                f"the subject '{lacking[0]}' is none of its animals ({', '.join(animals)}). "
                f"Say which animal each subject is, as in `subjects: {{{example}}}`."
            )
            raise InputError(cause, self.file)
        return {subject: animals[found[animal]] for subject, animal in subjects.items()}

    def track_of(self, name: str) -> Array:
        """(frames,) places of a tracked object: a landmark, or a point that is listed as a part."""
        if found := _find([name], list(self.landmarks)):
            return list(self.landmarks.values())[found[name]]
        if found := _find([name], self.parts):
            places = self.points[:, :, found[name]]
            first: Array = places[np.arange(len(places)), np.isnan(places).argmin(1)]
            return first
        cause = (
            f"it tracks no point '{name}', only {', '.join([*self.landmarks, *self.parts])}. "
            "If the object is fixed, give its place under `pose.objects` or `arenas`."
        )
        raise InputError(cause, self.file)

    def unmoving(self) -> list[str]:
        """The points that stay in place while the others travel."""
        step = max(1, len(self.points) // 2000)
        tracks = {part: self.points[::step, :, i] for i, part in enumerate(self.parts)}
        tracks |= {name: track[::step, None] for name, track in self.landmarks.items()}
        travel = {name: _travel(track) for name, track in tracks.items()}
        most = max(travel.values(), key=lambda distance: np.nan_to_num(distance))
        return [name for name, distance in travel.items() if distance < STILL * most]

    def chosen(self, recipe: PoseRecipe) -> Array:
        """The points that `recipe` names, in its order."""
        return self._select(self.points, recipe)

    def chosen_depths(self, recipe: PoseRecipe) -> Array | None:
        if recipe.depth != (self.depths is not None):
            has, wanted = ("2-D", "3-D") if recipe.depth else ("3-D", "2-D")
            raise InputError(f"it holds {has} points, and {wanted} ones are expected", self.file)
        return None if self.depths is None else self._select(self.depths, recipe)

    def _select(self, values: Array, recipe: PoseRecipe) -> Array:
        """Animals with other names are taken in the file's order, if there are as many."""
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
            return values
        return values[:, np.array(rows)[:, None], columns]


def _travel(track: Array) -> float:
    """How far (frames, animals) points stray from their usual places, bar the odd mistake."""
    seen = [places[~np.isnan(places)] for places in track.T]
    offsets = [np.abs(p - np.median(p.real) - 1j * np.median(p.imag)) for p in seen if len(p)]
    return max((float(np.quantile(offset, 0.9)) for offset in offsets), default=np.nan)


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
