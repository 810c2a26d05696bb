"""Pose as features that no shift, turn or zoom of the camera changes.

Points are complex numbers, so a difference is a vector, and a product with another's conjugate
turns it into that one's frame. NaN marks what is missing until the very end.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.data.arena import depth_inside
from boutline.data.recipe import PoseRecipe

REVISION = 1
"""Raise it when the same points and recipe give other features."""
ANCHORS = 7
"""At most this many parts of an animal enter features in pairs, which bounds the width."""
SAMPLE = 20_000
"""Rows from which a body's length is taken."""
BLOCK = 1 << 20
"""Points handled at a time."""
MOST_IN_FULL = 1 << 25
"""A recording with more feature values than this keeps them in half precision, as models do."""
NEAR = 0.05
"""Added to a distance, in body lengths, before its logarithm is taken."""
SLOW = 0.1
"""Likewise for a speed, in body lengths per second."""
MIDDLE = r"(body.?)?(cent(er|re|roid)|mid(dle)?)(.?body)?|body|thorax"


class Surroundings(NamedTuple):
    objects: Sequence[Array] = ()
    """The (frames,) places of each."""
    zones: Sequence[Array] = ()
    """The (corners,) of each."""


class Scene(NamedTuple):
    """A recording row by row, in body lengths."""

    paths: Array
    """(parts, animals, rows) positions."""
    seen: Array
    """(parts, animals, rows): the share of frames that have the point."""
    heights: Array | None
    """(parts, animals, rows) z, if the points are 3-D."""
    around: Surroundings


def pose_features(points: Array, rows: int, seconds: float, recipe: PoseRecipe) -> Array:
    """(frames, animals, parts) complex points that last `seconds`, as (rows, width) features."""
    return features_of(scene_of(points, rows, recipe), seconds, recipe)


@np.errstate(all="ignore")
def scene_of(
    points: Array,
    rows: int,
    recipe: PoseRecipe,
    around: Surroundings | None = None,
    depths: Array | None = None,
) -> Scene:
    """It holds nothing of the frames, so those of a long recording can be let go."""
    objects, zones = around or Surroundings()
    paths, seen = _paths(points, rows)
    length = _body_length(paths[_anchors(recipe)])
    paths /= length
    heights = None
    if depths is not None:
        known = np.where(np.isnan(points) | np.isinf(depths), np.nan, depths)
        heights = _paths(known.astype(np.complex64), rows)[0].real / length
    places = [_paths(track[:, None, None], rows)[0][0, 0] / length for track in objects]
    places = [place if np.isnan(place).all() else _bridged(place) for place in places]
    return Scene(paths, seen, heights, Surroundings(places, [zone / length for zone in zones]))


@np.errstate(all="ignore")
def features_of(scene: Scene, seconds: float, recipe: PoseRecipe, focal: int = 0) -> Array:
    """If the recipe has subjects, the features are from the point of view of the animal `focal`."""
    width, rows = pose_width(recipe), scene.paths.shape[2]
    features = np.empty((width, rows), np.float32 if width * rows <= MOST_IN_FULL else np.float16)
    for i, column in enumerate(_columns(scene, rows / seconds, recipe, focal)):
        features[i] = column
    return features.T


def centres(points: Array, rows: int, recipe: PoseRecipe) -> Array:
    """(animals, rows) places of the part that is named as the middle, or else of the trunk's."""
    middle = [i for i, part in enumerate(recipe.parts) if re.fullmatch(MIDDLE, part, re.IGNORECASE)]
    parts = middle[:1] or [recipe.parts.index(part) for part in recipe.axis or recipe.parts[:1]]
    with np.errstate(all="ignore"):
        places: Array = _paths(points[:, :, parts], rows)[0].mean(0)
    return places


@cache
def pose_width(recipe: PoseRecipe) -> int:
    zeros = np.zeros((len(recipe.parts), len(recipe.animals), 1))
    around = Surroundings(
        [np.zeros(1)] * len(recipe.objects), [np.array([0, 1, 1j])] * len(recipe.zones)
    )
    scene = Scene(zeros.astype(complex), zeros, zeros if recipe.depth else None, around)
    with np.errstate(all="ignore"):
        return sum(1 for _ in _columns(scene, 1, recipe, 0))


def _columns(scene: Scene, fps: float, recipe: PoseRecipe, focal: int) -> Iterator[Array]:
    """Each feature in turn.

    A tracker's identities are often arbitrary, and swap. So most measures are also, or only,
    given as their least and greatest value among the animals. From a subject's point of view,
    each is given for that animal and for its nearest neighbour instead.
    """
    paths, seen, anchors = scene.paths, scene.seen, _anchors(recipe)
    front, rear = (recipe.parts.index(part) for part in recipe.axis or recipe.parts[:1] * 2)
    heading, centre = _direction(paths[front] - paths[rear]), _mean(paths[[front, rear]])
    social = len(recipe.animals) > 1
    neighbour = (
        _nearest(centre) if social else np.zeros(centre.shape, int),
        np.arange(paths.shape[2]),
    )

    def given(measure: Array, per_animal: bool = True, pooled: bool = social) -> Iterator[Array]:
        values = np.stack([_bridged(column) for column in measure])
        if recipe.subjects and social:
            yield from (values[focal], values[neighbour[0][focal], neighbour[1]])
        else:
            yield from values if per_animal else ()
            yield from (values.min(axis=0), values.max(axis=0)) if pooled else ()

    for part, path in enumerate(paths):
        pooled = social and part in anchors
        yield from given(seen[part], pooled=pooled)
        yield from given(_log(_change(path) * fps, SLOW), pooled=pooled)
    for a, b in _pairs(len(paths), anchors, front, rear):
        yield from given(_log(paths[a] - paths[b], NEAR), pooled=False)
    if front != rear:
        velocity = _mean(np.stack([_change(paths[a]) for a in anchors])) * fps * heading.conj()
        for speed in (velocity.real, np.abs(velocity.imag), np.abs(_change(heading)) * fps):
            yield from given(np.arcsinh(speed))
        for part in sorted(set(anchors) - {front, rear}):
            bend = (paths[front] - paths[part]) * (paths[part] - paths[rear]).conj()
            yield from given(_direction(bend).real, pooled=False)
    for place in scene.around.objects:
        for part in anchors:
            yield from given(_log(paths[part] - place, NEAR))
        yield from given(np.arcsinh(_change(np.abs(paths[front] - place)) * fps))
        if front != rear:
            yield from given((_direction(place - paths[front]) * heading.conj()).real)
    for zone in scene.around.zones:
        for point in (paths[front], centre):
            yield from given(np.arcsinh(depth_inside(point, zone) / NEAR))
    if (heights := scene.heights) is not None:
        level = _mean(heights.ravel())
        for height in heights:
            yield from given(height - level)
            yield from given(np.arcsinh(_change(height) * fps))
        for a, b in combinations(anchors, 2):
            span = np.hypot(np.abs(paths[a] - paths[b]), heights[a] - heights[b])
            yield from given(_log(span, NEAR), pooled=False)
    if not social:
        return

    other = np.stack([paths[part][neighbour] for part in anchors])
    for a, b in combinations_with_replacement(range(len(anchors)), 2):
        yield from given(_log(paths[anchors[a]] - other[b], NEAR), per_animal=False)
    gaps = np.stack([reduce(np.fmin, (np.abs(o - paths[a]) for o in other)) for a in anchors])
    del other
    for gap in gaps:
        yield from given(_log(gap, NEAR))
    yield from given(_log(np.fmin.reduce(gaps), NEAR), per_animal=False)
    yield from given(np.arcsinh(_change(_mean(gaps)) * fps), per_animal=False)
    if front != rear:
        yield from given((_direction(centre[neighbour] - centre) * heading.conj()).real)
        yield from given((heading[neighbour] * heading.conj()).real, per_animal=False)


def _anchors(recipe: PoseRecipe) -> list[int]:
    """The two ends of the trunk, and parts spread evenly over the list of the others."""
    ends = sorted({recipe.parts.index(part) for part in recipe.axis or ()})
    rest = [i for i in range(len(recipe.parts)) if i not in ends]
    count = min(len(rest), ANCHORS - len(ends))
    return sorted(ends + [rest[i * len(rest) // count] for i in range(count)])


def _pairs(parts: int, anchors: list[int], front: int, rear: int) -> list[tuple[int, int]]:
    """Anchors with each other, and every other part with the two ends of the trunk."""
    rest = [(part, end) for part in range(parts) if part not in anchors for end in (front, rear)]
    return [*combinations(anchors, 2), *rest]


def _paths(points: Array, rows: int) -> tuple[Array, Array]:
    """Each point's mean position within each row, and the share of frames that have it.

    Both are (parts, animals, rows).
    """
    frames, steps = len(points), min(rows, len(points))
    edges = np.arange(steps + 1) * frames // steps
    paths = np.empty((*points.shape[:0:-1], steps), np.complex64)
    seen = np.empty(paths.shape, np.float32)
    stride = max(1, BLOCK * steps // points.size)
    for first in range(0, steps, stride):
        cuts = edges[first : first + stride + 1]
        block = points[cuts[0] : cuts[-1]].T.copy()
        present = ~np.isnan(block)
        block[~present] = 0
        counts = np.add.reduceat(present, cuts[:-1] - cuts[0], axis=2, dtype=np.float32)
        sums = np.add.reduceat(block, cuts[:-1] - cuts[0], axis=2)
        paths[..., first : first + stride] = sums / counts
        seen[..., first : first + stride] = counts / np.diff(cuts)
    if rows > frames:  # a slow camera: move in straight lines between its frames
        times = np.clip((np.arange(rows) + 0.5) * frames / rows - 0.5, 0, frames - 1)
        before, after, share = times.astype(int), np.ceil(times).astype(int), times % 1
        paths = paths[..., before] * (1 - share) + paths[..., after] * share
        seen = seen[..., times.round().astype(int)]
    return paths, seen


def _body_length(paths: Array) -> float:
    """The recording's own unit of length: the mean of the usual distances within an animal.

    With a single point per animal, it is how far the points usually are from their middle.
    """
    sample = paths[..., :: max(1, paths.shape[2] // SAMPLE)]
    spans = [np.abs(a - b) for a, b in combinations(sample, 2)]
    for candidates in (spans, [np.abs(sample - _mean(sample.ravel()))]):
        usual = [np.median(span[span > 0]) for span in candidates if (span > 0).any()]
        if usual:
            return float(np.mean(usual))
    return 1.0


def _nearest(centres: Array) -> Array:
    """(animals, rows) the other animal that is closest to each."""
    nearest = np.empty(centres.shape, np.intp)
    for animal, centre in enumerate(centres):
        others = np.delete(np.arange(len(centres)), animal)
        distances = np.nan_to_num(np.abs(centres[others] - centre), nan=np.inf)
        nearest[animal] = others[distances.argmin(axis=0)]
    return nearest


def _change(values: Array) -> Array:
    """The change per row along the last axis: the mean of the steps into and out of it."""
    steps = np.full((2, *values.shape), np.nan, values.dtype)
    steps[0, ..., 1:] = steps[1, ..., :-1] = np.diff(values)
    return _mean(steps)


def _mean(values: Array) -> Array:
    """The mean along the first axis of what is not missing."""
    present = ~np.isnan(values)
    mean: Array = np.where(present, values, 0).sum(0) / present.sum(0, np.float32)
    return mean


def _direction(vectors: Array) -> Array:
    return vectors / np.abs(vectors)


def _log(vectors: Array, floor: float) -> Array:
    return np.log(np.abs(vectors) + floor)


def _bridged(column: Array) -> Array:
    """`column` with straight lines across its gaps, or zeros if it is missing throughout."""
    known = np.isfinite(column)
    if known.all():
        return column
    filled = np.where(known, column, 0)
    if known.any():
        filled[~known] = np.interp(np.flatnonzero(~known), np.flatnonzero(known), column[known])
    return filled
