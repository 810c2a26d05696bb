"""Pose as features that no shift, turn or zoom of the camera changes.

Points are complex numbers, so a difference is a vector, and a product with another's conjugate
turns it into that one's frame. NaN marks what is missing until the last step.
"""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement

import numpy as np

from boutline.data.recipe import PoseRecipe
from boutline.data.recording import Array

ANCHORS = 7
"""At most this many parts of an animal enter features in pairs, which bounds the width."""
SAMPLE = 20_000
"""Rows from which a body's length is taken."""
BLOCK = 1 << 20
"""Points handled at a time."""
NEAR = 0.05
"""Added to a distance, in body lengths, before its logarithm is taken."""
SLOW = 0.1
"""Likewise for a speed, in body lengths per second."""


def pose_features(points: Array, rows: int, seconds: float, recipe: PoseRecipe) -> Array:
    """(frames, animals, parts) complex points that last `seconds`, as (rows, width) float32."""
    features = np.empty((rows, pose_width(recipe)), np.float32, order="F")
    with np.errstate(all="ignore"):
        tracks, seen = _tracks(points, rows)
        tracks /= _body_length(tracks[:, _anchors(recipe)])
        for i, column in enumerate(_columns(tracks, seen, rows / seconds, recipe)):
            features[:, i] = _bridged(column)
    return np.ascontiguousarray(features)


def pose_width(recipe: PoseRecipe) -> int:
    shape = len(recipe.animals), len(recipe.parts), 1
    with np.errstate(all="ignore"):
        return sum(1 for _ in _columns(np.zeros(shape, complex), np.zeros(shape), 1, recipe))


def _columns(tracks: Array, seen: Array, fps: float, recipe: PoseRecipe) -> Iterator[Array]:
    """Each feature in turn, from (animals, parts, rows) positions in body lengths."""
    anchors = _anchors(recipe)
    front, rear = (recipe.parts.index(part) for part in recipe.axis or recipe.parts[:1] * 2)
    centres = _mean(tracks[:, sorted({front, rear})], axis=1)
    headings = _direction(tracks[:, front] - tracks[:, rear])
    for animal, (body, heading) in enumerate(zip(tracks, headings, strict=True)):
        yield from seen[animal]
        for a, b in _pairs(len(body), anchors, front, rear):
            yield _log(body[a] - body[b], NEAR)
        for part in body:
            yield _log(_change(part) * fps, SLOW)
        if front != rear:
            velocity = _mean(_change(body[anchors]), axis=0) * fps * heading.conj()
            yield np.arcsinh(velocity.real)
            yield np.arcsinh(np.abs(velocity.imag))
            yield np.arcsinh(np.abs(_change(heading)) * fps)
            for part in (part for part in anchors if part not in (front, rear)):
                yield (
                    _direction(body[front] - body[part])
                    * _direction(body[part] - body[rear]).conj()
                ).real
        if len(tracks) == 1:
            continue

        nearest = _nearest(centres, animal)
        rows = np.arange(len(nearest))
        other = tracks[nearest, np.array(anchors)[:, None], rows]
        for a, b in combinations_with_replacement(range(len(anchors)), 2):
            yield _log(body[anchors[a]] - other[b], NEAR)
        gaps = np.stack([np.fmin.reduce(np.abs(other - body[part])) for part in anchors])
        yield from _log(gaps, NEAR)
        yield _log(np.fmin.reduce(gaps), NEAR)
        yield np.arcsinh(_change(_mean(gaps, axis=0)) * fps)
        if front != rear:
            yield (_direction(centres[nearest, rows] - centres[animal]) * heading.conj()).real
            yield (headings[nearest, rows] * heading.conj()).real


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


def _tracks(points: Array, rows: int) -> tuple[Array, Array]:
    """Each point's mean position within each row, and the share of frames that have it.

    Both are (animals, parts, rows).
    """
    frames, steps = len(points), min(rows, len(points))
    edges = np.arange(steps + 1) * frames // steps
    tracks = np.empty((*points.shape[1:], steps), np.complex64)
    seen = np.empty(tracks.shape, np.float32)
    stride = max(1, BLOCK * steps // points.size)
    for first in range(0, steps, stride):
        cuts = edges[first : first + stride + 1]
        block = points[cuts[0] : cuts[-1]].transpose(1, 2, 0).copy()
        present = ~np.isnan(block)
        block[~present] = 0
        counts = np.add.reduceat(present, cuts[:-1] - cuts[0], axis=2, dtype=np.float32)
        sums = np.add.reduceat(block, cuts[:-1] - cuts[0], axis=2)
        tracks[..., first : first + stride] = sums / counts
        seen[..., first : first + stride] = counts / np.diff(cuts)
    if rows > frames:  # a slow camera: move in straight lines between its frames
        times = np.clip((np.arange(rows) + 0.5) * frames / rows - 0.5, 0, frames - 1)
        before, after, share = times.astype(int), np.ceil(times).astype(int), times % 1
        tracks = tracks[..., before] * (1 - share) + tracks[..., after] * share
        seen = seen[..., times.round().astype(int)]
    return tracks, seen


def _body_length(tracks: Array) -> float:
    """The recording's own unit of length: the mean of the usual distances within an animal.

    With a single point per animal, it is how far the points usually are from their middle.
    """
    sample = tracks[..., :: max(1, tracks.shape[2] // SAMPLE)]
    spans = [
        np.abs(sample[:, a] - sample[:, b]) for a, b in combinations(range(sample.shape[1]), 2)
    ]
    for candidates in (spans, [np.abs(sample - _mean(sample.ravel(), axis=0))]):
        usual = [np.median(span[span > 0]) for span in candidates if (span > 0).any()]
        if usual:
            return float(np.mean(usual))
    return 1.0


def _nearest(centres: Array, animal: int) -> Array:
    """(rows,) the other animal that is closest to this one."""
    others = np.delete(np.arange(len(centres)), animal)
    distances = np.nan_to_num(np.abs(centres[others] - centres[animal]), nan=np.inf)
    nearest: Array = others[distances.argmin(axis=0)]
    return nearest


def _change(values: Array) -> Array:
    """The change per row along the last axis: the mean of the steps into and out of it."""
    steps = np.diff(values, prepend=np.nan, append=np.nan).astype(values.dtype)
    return _mean(np.stack([steps[..., :-1], steps[..., 1:]]), axis=0)


def _mean(values: Array, axis: int) -> Array:
    """The mean of what is not missing."""
    present = ~np.isnan(values)
    mean: Array = np.where(present, values, 0).sum(axis) / present.sum(axis, np.float32)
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
