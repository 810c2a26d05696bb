"""A lab's dataset: the files that a dataset.yaml names, paired and checked."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from boutline.data.annotation import GAP, OTHER, to_frame
from boutline.data.catalogue import Catalogue
from boutline.data.dataset import Dataset
from boutline.data.labelling import Placing
from boutline.data.recipe import Recipe
from boutline.data.recording import UNANNOTATED, Labels, Recording, resample
from boutline.data.sources import Source, kind_of
from boutline.data.video import is_video, video_timeline
from boutline.errors import InputError
from boutline.progress import note

LONGEST_GUESS = 10_000_000
"""Up to this many frames, an annotation's own length serves to look for gaps in it."""


@dataclass(kw_only=True, eq=False)
class LabFolder(Dataset):
    catalogue: Catalogue
    wanted: Recipe | None = None
    quiet: bool = True
    """Whether notes are only collected, in `catalogue.notes`, rather than shown too."""
    lengths: dict[str, int] = field(default_factory=dict)
    """Source frames, of the recordings that were read."""

    @classmethod
    def open(cls, catalogue: Catalogue, recipe: Recipe | None = None) -> "LabFolder":
        """The dataset, with whatever is wrong in it left in `catalogue.problems`."""
        about = catalogue.about
        folder = cls(
            root=catalogue.root,
            names=tuple(catalogue.sources),
            annotated=tuple(name for name in catalogue.sources if name in catalogue.annotations),
            classes=catalogue.behaviours,
            splits=catalogue.splits,
            metadata=catalogue.metadata,
            catalogue=catalogue,
            wanted=recipe,
        )
        usable = [name for name in folder.annotated if name not in catalogue.refused]
        if OTHER not in folder.classes and about.gaps == "other":
            folder.classes += (OTHER,) * any(map(folder._has_gaps, usable))
        catalogue.check_classes("ignore", about.ignore or (), (*folder.classes, OTHER))
        ignored = (OTHER,) if about.ignore is None else about.ignore
        folder.ignore = tuple(name for name in folder.classes if name in ignored)
        return folder

    @property
    def recipe(self) -> Recipe:
        return self.wanted or self.own_recipe

    @cached_property
    def own_recipe(self) -> Recipe:
        """Taken from the names and shapes in the first readable file, never from its values."""
        about, errors = self.catalogue.about, []
        behaviours = (*self.catalogue.labels_found, *about.classes, "label", "background")
        for name in self.names:
            try:
                recipe = self.source(name).own_recipe(about, behaviours)
            except InputError as error:
                errors.append(error)
                continue
            if kind_of(self.source(name).path) == "array":
                recipe = recipe.changed({"width": self._array_width()})
            return recipe
        raise errors[0]

    def source(self, name: str) -> Source:
        if name not in self.catalogue.sources:
            raise InputError(f"there is no recording '{name}'", self.root)
        stated = self.metadata.get(name, {}).get("fps")
        return Source(self.catalogue.sources[name], float(stated or 0) or self.catalogue.about.fps)

    def fps(self, name: str) -> float | None:
        source = self.source(name)
        return video_timeline(source.path).fps if is_video(source.path) else source.fps

    def files(self) -> list[Path]:
        """Every file that the dataset's content depends on."""
        return list(dict.fromkeys(self.catalogue.files))

    def read(self, name: str, *, labels: bool = True) -> Recording:
        recording = self.source(name).read(name, self.recipe)
        self.lengths[name] = recording.frames
        known = self.labels(name) if labels else None
        return (
            recording
            if known is None
            else replace(recording, labels=resample(known, len(recording)))
        )

    def labels(self, name: str) -> Labels | None:
        if name in self.catalogue.refused:
            raise self.catalogue.refused[name]
        if name not in self.catalogue.annotations:
            return None
        annotation, played = self.catalogue.annotations[name]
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
            plain = kind_of(source.path) in ("array", "table")
            self.lengths[name] = source.frames(self.recipe if plain else None)
        return self.lengths[name]

    def tell(self, message: str) -> None:
        """Say something about the data, once."""
        if message not in self.catalogue.notes:
            self.catalogue.notes.append(message)
            if not self.quiet:
                note(message)

    def _placing(self, name: str) -> Placing:
        annotation = self.catalogue.annotations[name][0]
        partial = "end" in self.metadata.get(name, {})
        return Placing(annotation, self.catalogue.about, self.fps(name), partial)

    def _has_gaps(self, name: str) -> bool:
        """Whether an observed frame is in no bout. Faults wait until the labels are asked for."""
        with suppress(InputError):
            placing = self._placing(name)
            frames = placing.stated_frames
            if not frames or frames > LONGEST_GUESS:
                frames = sum(map(self.frames, self.catalogue.annotations[name][1]))
            return bool((placing.labels(frames, self.classes) == GAP).any())
        return False

    def _array_width(self) -> int:
        """The size that most arrays share, unless that is a length which their labels match."""
        shapes = {}
        for name in self.names:
            with suppress(InputError):
                shapes[name] = self.source(name).array().shape
        votes = Counter(size for shape in shapes.values() for size in dict.fromkeys(shape[::-1]))
        widths = [size for size in votes if votes[size] == max(votes.values())]
        for name in self.annotated if len(widths) > 1 else ():
            with suppress(InputError):
                placing = self._placing(name)
                end = placing.stated_frames or placing.annotation.end * placing.scale
                unlike = [size for size in widths if abs(size - end) > 0.1 * end + 2]
                if len(unlike) == 1 and (placing.stated_frames or unlike[0] < end):
                    return unlike[0]
        return widths[0]
