"""A lab's dataset: the files that a dataset.yaml names, paired and checked."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.progress import note
from boutline.data.arrays import stored_array
from boutline.data.dataset import Dataset
from boutline.data.extractor import Source
from boutline.data.formats.annotation import GAP, OTHER, to_frame
from boutline.data.formats.npy import commonest_sizes
from boutline.data.labels import MAIN_TRACK, UNANNOTATED, Labels, Track
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.sources import EXTRACTORS, kind_of, read_source
from boutline.data.study.index import StudyIndex
from boutline.data.study.labelling import Placing
from boutline.data.video import is_video, video_timeline

LONGEST_GUESS = 10_000_000
"""Up to this many frames, an annotation's own length serves to look for gaps in it."""


@dataclass(kw_only=True, eq=False)
class StudyFolder(Dataset):
    index: StudyIndex
    wanted: Recipe | None = None
    quiet: bool = True
    """Whether notes are only collected, in `index.notes`, rather than shown too."""
    lengths: dict[str, int] = field(default_factory=dict)
    """Source frames, of the recordings that were read."""

    @classmethod
    def open(cls, index: StudyIndex, recipe: Recipe | None = None) -> "StudyFolder":
        """The dataset, with whatever is wrong in it left in `index.problems`."""
        about = index.about
        folder = cls(
            root=index.root,
            names=tuple(index.sources),
            annotated=tuple(name for name in index.sources if name in index.annotations),
            tracks={MAIN_TRACK: Track(index.behaviours)},
            splits=index.splits,
            metadata=index.metadata,
            index=index,
            wanted=recipe,
        )
        usable = [name for name in folder.annotated if name not in index.refused]
        classes = index.behaviours
        if OTHER not in classes and about.gaps == "other" and any(map(folder._has_gaps, usable)):
            classes += (OTHER,)
        index.check_classes("ignore", about.ignore or (), (*classes, OTHER))
        ignored = (OTHER,) if about.ignore is None else about.ignore
        ignore = tuple(name for name in classes if name in ignored)
        folder.tracks = {MAIN_TRACK: Track(classes, ignore)}
        return folder

    @property
    def recipe(self) -> Recipe:
        return self.wanted or self._recipe_of_the_files

    @cached_property
    def _recipe_of_the_files(self) -> Recipe:
        """Taken from the names and shapes in the first readable file, never from its values."""
        about, errors = self.index.about, []
        behaviours = (*self.index.labels_found, *about.classes, "label", "background")
        for name in self.names:
            source = self.source(name)
            try:
                kind = kind_of(source.path)
                recipe = EXTRACTORS[kind].recipe(source, about, behaviours)
            except InputError as error:
                errors.append(error)
                continue
            if kind == "array":
                recipe = recipe.changed({"width": self._array_width()})
            return recipe
        raise errors[0]

    def source(self, name: str) -> Source:
        if name not in self.index.sources:
            raise InputError(f"there is no recording '{name}'", self.root)
        stated = self.metadata.get(name, {}).get("fps")
        return Source(self.index.sources[name], float(stated or 0) or self.index.about.fps)

    def fps(self, name: str) -> float | None:
        source = self.source(name)
        return video_timeline(source.path).fps if is_video(source.path) else source.fps

    def files(self) -> list[Path]:
        """Every file that the dataset's content depends on."""
        return list(dict.fromkeys(self.index.files))

    def _read_features(self, name: str) -> Recording:
        recording = read_source(self.source(name), name, self.recipe)
        self.lengths[name] = recording.frames
        return recording

    def _read_labels(self, name: str, track: str) -> Labels | None:
        if name in self.index.refused:
            raise self.index.refused[name]
        if name not in self.index.annotations:
            return None
        annotation, played = self.index.annotations[name]
        lengths = [self.frames(part) for part in played]
        first = sum(lengths[: played.index(name)])
        placing = self._placing(name)
        placing.check_length(sum(lengths), " + ".join(played), self.tell)
        for message in annotation.notes:
            self.tell(f"{annotation.file.name}: {message}")
        labels = placing.labels(sum(lengths), self.classes)[first : first + self.frames(name)]
        labels[labels == GAP] = UNANNOTATED  # a moment past the length that the file states
        row = self.metadata.get(name, {})
        if "start" in row or "end" in row:
            if not placing.fps:
                raise InputError("the metadata's start and end are seconds. Set `fps`.", self.root)
            start, end = (
                float(row.get("start", 0)),
                float(row.get("end", len(labels) / placing.fps)),
            )
            if to_frame(start * placing.fps) >= len(labels):
                raise InputError(f"the metadata's start of {name}, {start:g} s, is past its end")
            labels[: to_frame(start * placing.fps)] = UNANNOTATED
            labels[to_frame(end * placing.fps) :] = UNANNOTATED
        return labels

    def frames(self, name: str) -> int:
        if name not in self.lengths:
            source = self.source(name)
            kind = kind_of(source.path)
            recipe = self.recipe if kind in ("array", "table") else None
            self.lengths[name] = EXTRACTORS[kind].frames(source, recipe)
        return self.lengths[name]

    def tell(self, message: str) -> None:
        """Say something about the data, once."""
        if message not in self.index.notes:
            self.index.notes.append(message)
            if not self.quiet:
                note(message)

    def _placing(self, name: str) -> Placing:
        annotation = self.index.annotations[name][0]
        partial = "end" in self.metadata.get(name, {})
        return Placing(annotation, self.index.about, self.fps(name), partial)

    def _has_gaps(self, name: str) -> bool:
        """Whether an observed frame is in no bout. Faults wait until the labels are asked for."""
        with suppress(InputError):
            placing = self._placing(name)
            frames = placing.stated_frames
            if not frames or frames > LONGEST_GUESS:
                frames = sum(map(self.frames, self.index.annotations[name][1]))
            return bool((placing.labels(frames, self.classes) == GAP).any())
        return False

    def _array_width(self) -> int:
        """The size that most arrays share, unless that is a length which their labels match."""
        shapes = {}
        for name in self.names:
            with suppress(InputError):
                shapes[name] = stored_array(self.source(name).path).shape
        widths = commonest_sizes(shape[::-1] for shape in shapes.values())
        for name in self.annotated if len(widths) > 1 else ():
            with suppress(InputError):
                placing = self._placing(name)
                end = placing.stated_frames or placing.annotation.end * placing.scale
                unlike = [size for size in widths if abs(size - end) > 0.1 * end + 2]
                if len(unlike) == 1 and (placing.stated_frames or unlike[0] < end):
                    return unlike[0]
        return widths[0]
