"""What the pose files show with no label at all: distance, speed, time in zones and entries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boutline.analysis.groups import Comparison, Unit
from boutline.analysis.measures import mean_of_known, ratio
from boutline.analysis.movement import Movement, smoothed
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.progress import with_progress
from boutline.data.dataset import Dataset
from boutline.data.pose.features import Surroundings, centres
from boutline.data.reading import each_recording
from boutline.data.recipe import PoseRecipe
from boutline.report.design import Design, Effect, by_animal
from boutline.report.measures import Measure
from boutline.report.study import frames_of, measured_spans

if TYPE_CHECKING:
    from boutline.data.extractor import Source

ZONE_TIME = Measure("zone_percent", "Time in zone (%)")
ENTRIES = Measure("entries_per_minute", "Entries per minute")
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
    about: Mapping[str, str]
    """Its recording's row of the metadata."""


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
    interactions: list[Effect]


def analyse_arena(dataset: Dataset, design: Design, families: int) -> ArenaAnalysis:
    """For a dataset that `has_arena`. Its readers are imported on use, as they need pandas."""
    from boutline.data.study.folder import StudyFolder

    assert isinstance(dataset, StudyFolder) and dataset.recipe.pose
    stated = dataset.index.about.pose_recipe
    around = {"zones": stated.zones, "objects": dataset.recipe.pose.objects | stated.objects}
    recipe = dataset.recipe.pose.model_copy(update=around)
    sources = {name: dataset.source(name) for name in dataset.index.sources}
    unscaled = [name for name, source in sources.items() if not source.arena.pixels_per_cm]
    if 0 < len(unscaled) < len(sources):
        raise InputError(f"`pixels_per_cm` is given for some recordings, but not for {unscaled[0]}")
    spans = measured_spans(dataset)

    def measure(name: str) -> list[Walk]:
        row = dataset.metadata.get(name, {})
        return list(
            _walks(name, sources[name], recipe, row, design.group(row), spans.get(name, {}))
        )

    measured = each_recording(dataset, list(sources), measure)
    walks = list(chain(*with_progress(measured, "Measuring the arena", len(sources))))
    zones, unit = tuple(recipe.zones), "px" if unscaled else "cm"

    def values(members: list[int]) -> dict[Test, float]:
        """An animal's recordings are pooled. So are a pair's two, unless they are `subjects`."""
        found: dict[Test, float] = {}
        for subject in recipe.subjects or [""]:
            movements = [walks[i].movement for i in members if subject in ("", walks[i].individual)]
            found |= _values(movements, zones, unit, subject)
        return found

    def pooled(members: list[int]) -> tuple[Array, None]:
        return np.array(list(values(members).values())), None

    places = {i: design.place(walk.recording, walk.about) for i, walk in enumerate(walks)}
    animals = by_animal(places)
    units = [Unit(p.animal, walks[m[0]].group, pooled(m)[0]) for p, m in animals.items()]
    grouped = {i: place for i, place in places.items() if walks[i].group}
    tested = (
        design.compare(grouped, pooled, families),
        design.interactions(grouped, pooled, families),
    )
    return ArenaAnalysis(
        walks, zones, unit, units, list(values(next(iter(animals.values())))), *tested
    )


def _walks(
    name: str,
    source: Source,
    recipe: PoseRecipe,
    metadata: Mapping[str, str],
    group: str,
    span: Mapping[str, str],
) -> Iterator[Walk]:
    """Each animal's, between the `span`'s start and end."""
    from boutline.data.pose.extractor import mended_pose, surroundings

    pose = mended_pose(source, recipe)
    objects, zones = surroundings(pose, source, recipe)
    seen = (track for track in objects if not np.isnan(track).all())
    places = [np.nanmedian(track.real) + 1j * np.nanmedian(track.imag) for track in seen]
    seconds = len(pose.points) / (source.fps or 1)
    rows = max(1, min(len(pose.points), round(seconds * RATE)))
    fps, scale = rows / seconds, source.arena.pixels_per_cm or 1
    subjects = {animal: subject for subject, animal in recipe.subjects.items()}
    middles = centres(pose.chosen(recipe), rows, recipe)
    for animal, middle in zip(recipe.animals, middles, strict=True):
        path = smoothed(middle, fps)[frames_of(span, fps)]
        movement = Movement.of(path, fps, zones)
        yield Walk(
            recording=name,
            individual=subjects.get(animal, animal),
            animal=metadata.get("animal", ""),
            group=group,
            about=metadata,
            movement=movement._replace(distance=movement.distance / scale),
            path=path[:: 1 + len(path) // POINTS_DRAWN],
            around=Surroundings(places, zones),
        )


def _values(
    movements: list[Movement], zones: tuple[str, ...], unit: str, subject: str
) -> dict[Test, float]:
    observed, distance, seconds, entries = (np.sum(x, 0) for x in zip(*movements, strict=True))
    each = mean_of_known(np.array([m.distance if m.observed else np.nan for m in movements]))
    whole = subject or "whole arena"
    values = {
        (Measure(f"distance_{unit}", f"Distance per recording ({unit})"), whole): each,
        (Measure(f"speed_{unit}_per_s", f"Speed ({unit}/s)"), whole): ratio(distance, observed),
    }
    for i, zone in enumerate(zones):
        place = f"{subject} in {zone}" if subject else zone
        values[ZONE_TIME, place] = ratio(100 * seconds[i], observed)
        values[ENTRIES, place] = ratio(60 * entries[i], observed)
    return {(measure, place, ""): float(value) for (measure, place), value in values.items()}
