"""What a dataset holds: what was read, paired and left out, and everything that is wrong."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from boutline.core.arguments import as_path
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.progress import with_progress
from boutline.data.benchmarks.mstcn import MstcnFolder, is_mstcn, read_label_lines
from boutline.data.benchmarks.prepared import INDEX
from boutline.data.dataset import Dataset
from boutline.data.formats.annotation import OTHER, UNSEEN
from boutline.data.labels import UNANNOTATED, Labels, find_bouts
from boutline.data.opening import description_of, open_dataset, open_tracks
from boutline.data.pose.extractor import mended_pose, surroundings
from boutline.data.reading import each_recording
from boutline.data.recipe import Recipe
from boutline.data.sources import kind_of
from boutline.data.study.description import natural
from boutline.data.study.draft import draft_description, draft_tracks
from boutline.data.study.folder import StudyFolder
from boutline.data.study.raters import Agreement, agreement
from boutline.data.video import is_video


@dataclass
class Found:
    """One recording. What could not be read stays None."""

    file: str = ""
    annotation: str = ""
    frames: int | None = None
    fps: float | None = None
    missing: Array | None = None
    """(animals, parts) the share of frames in which each point is missing or unsure."""
    labelled: dict[str, int] | None = None
    """Frames of each class."""
    bouts: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


@dataclass
class Inspection:
    """`str()` gives what the command prints."""

    dataset: Dataset | None = None
    recipe: Recipe | None = None
    recordings: dict[str, Found] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    draft: str | None = None
    """A dataset.yaml to start from, if the folder has none."""
    agreement: list[Agreement] = field(default_factory=list)
    """Between each two raters."""
    tracks: dict[str, Inspection] = field(default_factory=dict)
    """Each track's own, if there are several. The fields above are then of the first."""

    def __str__(self) -> str:
        if not self.dataset:
            return (self.draft or "").rstrip("\n")
        sections = []
        for name, track in (self.tracks or {"": self}).items():
            assert track.dataset
            sections += [[f"Track: {name}"] * bool(name), track._recordings(track.dataset)]
            sections += [track._behaviours(track.dataset), track._raters()]
        sections += [
            self._missing(),
            self._summary(self.dataset),
            ["Notes", *(f"- {note}" for note in self.notes)] if self.notes else [],
            ["Problems", *(f"- {problem}" for problem in self.problems)] if self.problems else [],
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines)

    def _recordings(self, dataset: Dataset) -> list[str]:
        rows = [["Recording", "Frames", "Time", "Missing", "Annotated", "Group", "Animal"]]
        rows[0] += ["Annotation", "File"]
        for name, found in self.recordings.items():
            frames, about = found.frames, dataset.metadata.get(name, {})
            row = [name, f"{frames:,}" if frames else "?", _clock(frames, found.fps)]
            row.append("" if found.missing is None else f"{found.missing.mean():.0%}")
            row.append(
                f"{sum(found.labelled.values()) / frames:.0%}" if found.labelled and frames else ""
            )
            rows.append(
                [
                    *row,
                    about.get("group", ""),
                    about.get("animal", ""),
                    found.annotation,
                    found.file,
                ]
            )
        return _columns(rows, numeric=range(1, 5))

    def _behaviours(self, dataset: Dataset) -> list[str]:
        counted = [(found.labelled, found) for found in self.recordings.values() if found.labelled]
        total = sum(sum(labelled.values()) for labelled, _ in counted)
        rows = [["Behaviour", "Frames", "Seconds", "Share", "Bouts", "Recordings"]]
        for name in dataset.classes if total else ():
            frames = [labelled[name] for labelled, _ in counted]
            seconds = [labelled[name] / found.fps for labelled, found in counted if found.fps]
            time = f"{sum(seconds):,.1f}" if len(seconds) == len(frames) else ""
            bouts = sum(found.bouts[name] for _, found in counted)
            row = [name, f"{sum(frames):,}", time, f"{sum(frames) / total:.1%}", f"{bouts:,}"]
            rows.append([*row, str(np.count_nonzero(frames))])
        return _columns(rows, numeric=range(1, 6)) if total else []

    def _raters(self) -> list[str]:
        rows = [["Raters", "Recordings", "Agreement", "Cohen's kappa"]]
        for raters, recordings, accuracy, kappa in self.agreement:
            rows.append([" and ".join(raters), str(recordings), f"{accuracy:.1f}%", f"{kappa:.2f}"])
        ceiling = (
            "A model cannot be expected to agree with a rater better than they do with each other."
        )
        return [*_columns(rows, numeric=range(1, 4)), ceiling] if self.agreement else []

    def _missing(self) -> list[str]:
        tracked = [found for found in self.recordings.values() if found.missing is not None]
        if not (tracked and self.recipe and (pose := self.recipe.pose)):
            return []
        shares = np.average([f.missing for f in tracked], 0, [f.frames or 0 for f in tracked])
        rows = [["Missing points", *pose.animals]]
        rows += [[part, *(f"{x:.0%}" for x in shares[:, i])] for i, part in enumerate(pose.parts)]
        return _columns(rows, numeric=range(1, len(rows[0])))

    def _summary(self, dataset: Dataset) -> list[str]:
        frames = sum(found.frames or 0 for found in self.recordings.values())
        counts = f"{len(dataset.names):,}, of which {len(dataset.annotated):,} annotated"
        lines = [f"Recordings: {counts}; {frames:,} frames"]
        if recipe := self.recipe:
            rate = f", {recipe.fps:g} rows a second" if recipe.fps else ""
            lines.append(f"Features: {recipe.width:,} wide{rate}")
            if recipe.pose and recipe.pose.axis:
                lines.append(f"Heading: from {recipe.pose.axis[1]} to {recipe.pose.axis[0]}")
            if recipe.pose and recipe.pose.objects:
                lines.append(f"Objects: {', '.join(recipe.pose.objects)}")
            if recipe.pose and recipe.pose.zones:
                lines.append(f"Zones: {', '.join(recipe.pose.zones)}")
        if dataset.ignore:
            lines.append(f"Left out of Edit and F1: {', '.join(dataset.ignore)}")
        for number, split in dataset.splits.items():
            lines.append(f"Split {number}: {len(split.train)} to train, {len(split.test)} to test")
        return lines


def inspect(path: Path | str) -> Inspection:
    """Read every recording and annotation. A fault in one does not hide the others."""
    path = as_path("dataset", path)
    if _needs_description(path):
        return Inspection(draft=draft_description(path))
    if not description_of(path):
        return _inspect_track(open_dataset(path))
    tracks = {name: _inspect_track(part) for name, part in open_tracks(path).items()}
    first = next(iter(tracks.values()))
    if len(tracks) == 1:
        return first
    notes = dict.fromkeys(note for track in tracks.values() for note in track.notes)
    problems = dict.fromkeys(problem for track in tracks.values() for problem in track.problems)
    return replace(first, tracks=tracks, notes=list(notes), problems=list(problems))


def _inspect_track(dataset: Dataset) -> Inspection:
    result = Inspection(dataset)
    if isinstance(dataset, StudyFolder):
        result.notes, result.problems = dataset.index.notes, dataset.index.problems
    if isinstance(dataset, MstcnFolder) and not dataset.feature_files:
        result.notes.append("there are no features, so this serves `score` but not `train`")
    elif not (isinstance(dataset, StudyFolder) and is_video(dataset.source(dataset.names[0]).path)):
        with _collecting(result.problems):
            result.recipe = dataset.recipe
    for number in dataset.splits:
        with _collecting(result.problems):
            dataset.split(number)
    earlier = len(result.notes)
    each = each_recording(dataset, dataset.names, partial(_inspect_recording, dataset, result))
    for name, found in zip(with_progress(dataset.names, "Reading"), each, strict=True):
        result.recordings[name] = found
        result.problems += found.problems
    result.problems[:] = dict.fromkeys(result.problems)
    # Recordings are read side by side, so their notes come in any order.
    result.notes[earlier:] = sorted(set(result.notes[earlier:]), key=natural)
    if isinstance(dataset, StudyFolder):
        result.agreement = _agreement(dataset)
        if any("overlaps" in problem for problem in result.problems):
            _draft_tracks(dataset, result)
    return result


def _inspect_recording(dataset: Dataset, result: Inspection, name: str) -> Found:
    found = Found()
    with _collecting(found.problems):
        if isinstance(dataset, StudyFolder):
            _read_study(dataset, name, found, result.recipe)
        elif result.recipe:
            found.frames = dataset.read(name, labels=False).frames
        found.fps = dataset.fps(name)
    with _collecting(found.problems):
        if (labels := dataset.labels(name)) is not None:
            _count(labels, dataset.classes, found)
        if isinstance(dataset, MstcnFolder) and labels is not None:
            written = len(read_label_lines(dataset.label_files[name], dataset.classes))
            if written != len(labels):
                result.notes.append(
                    f"{name}: {written:,} labels were fitted to {len(labels):,} frames"
                )
    return found


@contextmanager
def _collecting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(str(error))


def _agreement(dataset: StudyFolder) -> list[Agreement]:
    versions = [v for found in dataset.index.raters.values() for v in found.values()]
    classes = sorted(
        {bout.label for v in versions for bout in v.annotation.bouts} - {UNSEEN} | {OTHER}
    )
    pairs = defaultdict(list)
    for name, found in dataset.index.raters.items():
        labels = {}
        for rater, observed in sorted(found.items()):
            with suppress(InputError):  # a fault is shown once that rater is chosen
                labels[rater] = dataset.placed(name, observed, classes)
        for a, b in combinations(labels, 2):
            if ((labels[a] != UNANNOTATED) & (labels[b] != UNANNOTATED)).any():
                pairs[a, b].append((labels[a], labels[b]))
    return [agreement(raters, found) for raters, found in pairs.items()]


def _draft_tracks(dataset: StudyFolder, result: Inspection) -> None:
    annotations = [observed.annotation for observed in dataset.index.annotations.values()]
    animals = result.recipe.pose.animals if result.recipe and result.recipe.pose else ()
    if lines := draft_tracks(annotations, animals, ()):
        result.notes.append(
            "\n".join(["to keep what overlaps apart, add to dataset.yaml:", *lines])
        )


def _needs_description(path: Path) -> bool:
    """An empty dataset.yaml is one that the shell has just made for this command's output."""
    if file := description_of(path):
        return path.is_dir() and not file.stat().st_size
    laid_out = is_mstcn(path) and {"groundtruth", "mapping.txt"} & {
        p.name.lower() for p in path.iterdir()
    }
    return path.is_dir() and not laid_out and not (path / INDEX).is_file()


def _read_study(dataset: StudyFolder, name: str, found: Found, recipe: Recipe | None) -> None:
    source = dataset.source(name)
    found.file = source.path.name
    if name in dataset.index.annotations:
        annotation = dataset.index.annotations[name].annotation
        title = f", '{annotation.title}'" if annotation.title else ""
        found.annotation = f"{annotation.file.name} ({annotation.format}{title})"
    if name in dataset.reviewed and dataset.journal:
        found.annotation = ", ".join(filter(None, [found.annotation, dataset.journal.path.name]))
    if not recipe:
        found.frames = dataset.frames(name)
    elif recipe.pose and kind_of(source.path) == "pose":
        pose = mended_pose(source, recipe.pose)
        found.frames = dataset.lengths[dataset.recording_of(name)] = len(pose.points)
        found.missing = np.isnan(pose.chosen(recipe.pose)).mean(axis=0)
        source.rows(found.frames, recipe)
        if (found.missing == 1).all(axis=1).any():
            dataset.tell(f"{name}: an animal has no tracked point")
        pose.chosen_depths(recipe.pose), surroundings(pose, source, recipe.pose)  # for their checks
        if unused := [point for point in pose.landmarks if point not in recipe.pose.objects]:
            dataset.tell(
                f"left out the arena's points: {', '.join(unused)}. `pose.objects` can list them"
            )
        if name == dataset.names[0] and (
            still := [p for p in pose.unmoving() if p in recipe.pose.parts]
        ):
            listed = ", ".join(still)
            dataset.tell(
                f"{listed} never move. If they are objects, set `pose: {{objects: [{listed}]}}`"
            )
        about = dataset.index.about.pose
        more_parts = (
            len(set(pose.parts) - set(recipe.pose.objects)) > len(recipe.pose.parts)
            and not about.parts
        )
        if more_parts or (len(pose.animals) > len(recipe.pose.animals) and not about.animals):
            dataset.tell(f"{name}: left out the animals and parts that the first file lacks")
    else:
        found.frames = dataset.read(name, labels=False).frames


def _count(labels: Labels, classes: Sequence[str], found: Found) -> None:
    def per_class(values: Labels) -> dict[str, int]:
        counts = np.bincount(values[values != UNANNOTATED], minlength=len(classes))
        return dict(zip(classes, counts.tolist(), strict=True))

    found.frames, found.labelled = len(labels), per_class(labels)
    found.bouts = per_class(find_bouts(labels).labels)


def _clock(frames: int | None, fps: float | None) -> str:
    if not frames or not fps:
        return ""
    minutes, seconds = divmod(round(frames / fps), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _columns(rows: list[list[str]], numeric: range) -> list[str]:
    """Rows under a header as aligned lines, without the columns that are empty."""
    widths = {i: max(len(row[i]) for row in rows) for i in range(len(rows[0]))}
    shown = [i for i in widths if any(row[i] for row in rows[1:])]
    return [
        "  ".join(f"{row[i]:{'>' if i in numeric else '<'}{widths[i]}}" for i in shown).rstrip()
        for row in rows
    ]
