"""What the pose files show with no label at all: distance, speed, time in zones and entries."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boutline.analysis.groups import Comparison, Unit
from boutline.analysis.measures import mean_of_known, ratio
from boutline.analysis.movement import Movement, smoothed
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.progress import with_progress
from boutline.data.arena import Arena
from boutline.data.dataset import Dataset
from boutline.data.formats.annotation import to_frame
from boutline.data.pose.extractor import mended_pose, surroundings
from boutline.data.pose.features import Surroundings, centres
from boutline.data.study.folder import StudyFolder
from boutline.report.analysis import Measure, compared, group_order
from boutline.report.study import measured_spans

RATE = 10.0
"""Places per second, at most. A tracker's jitter would add to the distance at a higher rate."""
POINTS_DRAWN = 1500

Test = tuple[Measure, str, str]


class Walk(NamedTuple):
    """One animal in one recording."""

    recording: str
    individual: str
    animal: str
    """The metadata's unit, which may be a pair."""
    group: str
    movement: Movement
    path: Array
    """A sample of its places, to be drawn."""
    around: Surroundings


@dataclass(frozen=True, eq=False)
class ArenaAnalysis:
    walks: list[Walk]
    zones: tuple[str, ...]
    unit: str
    """Of distance: cm, or px where there is no scale."""
    units: list[Unit]
    """Each animal's values, in the order of `tests`."""
    tests: list[Test]
    comparisons: list[Comparison]


def has_arena(dataset: Dataset) -> bool:
    """Whether the dataset is of pose, and states objects, zones or a scale."""
    if not isinstance(dataset, StudyFolder):
        return False
    about = dataset.index.about
    return bool(about.arenas or Arena().overlaid(about.pose) != Arena()) and bool(
        dataset.recipe.pose
    )


def analyse_arena(dataset: Dataset, families: int) -> ArenaAnalysis:
    assert isinstance(dataset, StudyFolder) and dataset.recipe.pose
    pose, about = dataset.recipe.pose, dataset.index.about
    recipe = pose.model_copy(
        update={
            "zones": about.pose_recipe.zones,
            "objects": pose.objects | about.pose_recipe.objects,
        }
    )
    sources = {name: dataset.source(name) for name in dataset.index.sources}
    unscaled = [name for name, source in sources.items() if not source.arena.pixels_per_cm]
    if 0 < len(unscaled) < len(sources):
        raise InputError(f"`pixels_per_cm` is given for some recordings, but not for {unscaled[0]}")
    spans, subjects = measured_spans(dataset), {a: s for s, a in recipe.subjects.items()}
    walks = []
    for name in with_progress(list(sources), "Measuring the arena"):
        source, row = sources[name], dataset.metadata.get(name, {})
        found = mended_pose(source, recipe)
        around, scale = surroundings(found, source, recipe), source.arena.pixels_per_cm or 1
        seconds = len(found.points) / (source.fps or 1)
        rows = max(1, min(len(found.points), round(seconds * RATE)))
        fps, span = rows / seconds, spans.get(name, {})
        part = slice(
            *(to_frame(float(span[key]) * fps) if key in span else None for key in ("start", "end"))
        )
        places = [
            np.nanmedian(p.real) + 1j * np.nanmedian(p.imag)
            for p in around.objects
            if not np.isnan(p).all()
        ]
        for animal, centre in zip(
            recipe.animals, centres(found.chosen(recipe), rows, recipe), strict=True
        ):
            path = smoothed(centre, fps)[part]
            movement = Movement.of(path, fps, around.zones)
            walk = Walk(
                recording=name,
                individual=subjects.get(animal, animal),
                animal=row.get("animal", ""),
                group=row.get("group", ""),
                movement=movement._replace(distance=movement.distance / scale),
                path=path[:: 1 + len(path) // POINTS_DRAWN],
                around=around._replace(objects=places),
            )
            walks.append(walk)
    zones, unit = tuple(recipe.zones), "px" if unscaled else "cm"
    units, tests = _units(walks, zones, unit, list(recipe.subjects))
    comparisons = compared([one for one in units if one.group], families)
    return ArenaAnalysis(walks, zones, unit, units, tests, comparisons)


def _units(
    walks: list[Walk], zones: tuple[str, ...], unit: str, subjects: list[str]
) -> tuple[list[Unit], list[Test]]:
    """An animal's recordings are pooled. So are a pair's two, unless they are `subjects`."""
    members: dict[tuple[str, str], list[Walk]] = {}
    for walk in sorted(walks, key=lambda walk: group_order(walk.group)):
        members.setdefault((walk.animal or f"({walk.recording})", walk.group), []).append(walk)
    units = []
    for (animal, group), found in members.items():
        values: dict[Test, float] = {}
        for subject in subjects or [""]:
            movements = [walk.movement for walk in found if subject in ("", walk.individual)]
            values |= _values(movements, zones, unit, subject)
        units.append(Unit(animal, group, np.array(list(values.values()))))
    return units, list(values)


def _values(
    movements: list[Movement], zones: tuple[str, ...], unit: str, subject: str
) -> dict[Test, float]:
    observed, distance, seconds, entries = (
        np.sum(part, 0) for part in zip(*movements, strict=True)
    )
    each = np.array([m.distance if m.observed else np.nan for m in movements])
    whole = subject or "whole arena"
    values = {
        (Measure(f"distance_{unit}", f"Distance per recording ({unit})"), whole, ""): mean_of_known(
            each
        ),
        (Measure(f"speed_{unit}_per_s", f"Speed ({unit}/s)"), whole, ""): ratio(distance, observed),
    }
    for i, zone in enumerate(zones):
        name = f"{subject} in {zone}" if subject else zone
        values[Measure("zone_percent", "Time in zone (%)"), name, ""] = ratio(
            100 * seconds[i], observed
        )
        values[Measure("entries_per_minute", "Entries per minute"), name, ""] = ratio(
            60 * entries[i], observed
        )
    return {test: float(value) for test, value in values.items()}
