"""What surrounds the animals: objects, zones and a scale, in the units of the pose files."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from boutline.core.arrays import Array
from boutline.core.settings import Section, is_unset

Point = tuple[float, float]


def _by_name(objects: Any) -> Any:
    """A list may mix names, which are tracked points, with entries such as `{cup: [10, 20]}`."""
    objects = [objects] if isinstance(objects, str) else objects
    if isinstance(objects, list | tuple):
        entries = (entry if isinstance(entry, Mapping) else {str(entry): ""} for entry in objects)
        objects = {name: place for entry in entries for name, place in entry.items()}
    if isinstance(objects, Mapping):
        return {name: None if at in ("", "null", "~") else at for name, at in objects.items()}
    return objects


class Arena(Section):
    objects: Annotated[dict[str, Point | None], BeforeValidator(_by_name)] = Field(
        default_factory=dict, exclude_if=is_unset
    )
    """Each object's fixed place, or None if it is a tracked point of the pose file."""
    zones: dict[str, tuple[Point, ...]] = Field(default_factory=dict, exclude_if=is_unset)
    """Each zone's corners, in order. Two corners are the opposite ones of a rectangle."""
    pixels_per_cm: float | None = Field(default=None, gt=0, exclude_if=is_unset)
    """The scale, by which the report gives distances in centimetres."""

    @field_validator("zones")
    @classmethod
    def _have_an_area(cls, zones: dict[str, tuple[Point, ...]]) -> dict[str, tuple[Point, ...]]:
        for name, corners in zones.items():
            if corners and _is_degenerate(outline(corners)):
                raise ValueError(f"list the corners of '{name}' in order, round an area")
        return zones

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def overlaid(self, other: Arena) -> Self:
        """This arena, with whatever `other` states in place of its own."""
        changes = {
            "objects": self.objects | other.objects,
            "zones": self.zones | {name: zone for name, zone in other.zones.items() if zone},
            "pixels_per_cm": other.pixels_per_cm or self.pixels_per_cm,
        }
        return self.model_copy(update=changes)


def outline(corners: tuple[Point, ...]) -> Array:
    """(corners,) as x + iy."""
    if len(corners) == 2:
        (left, top), (right, bottom) = corners
        corners = (left, top), (right, top), (right, bottom), (left, bottom)
    points = np.array([complex(x, y) for x, y in corners])
    return points[points != np.roll(points, 1)]


def depth_inside(points: Array, corners: Array) -> Array:
    """How far each point, as x + iy, lies inside a polygon. It is negative outside."""
    distance, turned = np.full(points.shape, np.inf), np.zeros(points.shape)
    for start, end in zip(corners, np.roll(corners, -1), strict=True):
        along = ((points - start) / (end - start)).real.clip(0, 1)
        distance = np.minimum(distance, np.abs(points - start - along * (end - start)))
        turned += np.angle((end - points) * (start - points).conj())
    return np.where(np.abs(turned) > np.pi, distance, -distance)


def _is_degenerate(corners: Array) -> bool:
    """Whether the polygon has no area, or two of its sides cross."""
    sides = np.roll(corners, -1) - corners
    left = (sides.conj()[:, None] * (corners - corners[:, None])).imag  # of side i, corner j
    parted = left * np.roll(left, -1, axis=1) < 0
    return not left.any() or bool((parted & parted.T).any())
