"""A lab's dataset: the files that a dataset.yaml names, paired and checked."""

from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from boutline.core.errors import InputError
from boutline.core.progress import note
from boutline.data.arrays import stored_array
from boutline.data.audio import is_audio
from boutline.data.dataset import Dataset
from boutline.data.extractor import Source
from boutline.data.formats.annotation import GAP, OTHER, to_frame, within
from boutline.data.formats.npy import commonest_sizes
from boutline.data.labels import UNANNOTATED, Labels, Track, bout_lengths, find_bouts, joined_bouts
from boutline.data.pose.extractor import read_pose
from boutline.data.reading import SAMPLE_BYTES, memory_of
from boutline.data.recipe import AudioRecipe, PoseRecipe, Recipe
from boutline.data.recording import Recording
from boutline.data.sources import EXTRACTORS, kind_of, read_source
from boutline.data.study.index import Observed, StudyIndex
from boutline.data.study.journal import Journal, Labelling, Naming
from boutline.data.study.labelling import renamed, spelled_as
from boutline.data.study.placing import Placing, slack
from boutline.data.study.playlists import Playlist, is_playlist
from boutline.data.video import is_video, video_timeline

ROWS_PER_BOUT = 5
"""A typical bout of each behaviour is to have this many rows of pose features, if it can."""
LONGEST_GUESS = 10_000_000
"""Up to this many frames, an annotation's own length serves to look for gaps in it."""


@dataclass(kw_only=True, eq=False)
class StudyFolder(Dataset):
    index: StudyIndex
    wanted: Recipe | None = None
    quiet: bool = True
    """Whether notes are only collected, in `index.notes`, rather than shown too."""
    lengths: dict[str, int]
    """Source frames, of the recordings that were read. A study's tracks share them."""
    reviewed: dict[str, list[tuple[int, int, str]]] = field(default_factory=dict)
    """By recording: the spans of frames that were labelled in `boutline review`, in order."""
    remembered: dict[Hashable, Recording] | None = None
    """If it is given, a file that has not changed is read once, as far as memory allows."""

    @classmethod
    def open(
        cls, index: StudyIndex, recipe: Recipe | None, track: str, lengths: dict[str, int]
    ) -> StudyFolder:
        """The dataset, with whatever is wrong in it left in `index.problems`."""
        about = index.about
        views = {
            view: index.metadata.get(name, {}) | {"recording": name, "subject": subject}
            for view, (name, subject) in index.views.items()
            if subject
        }
        folder = cls(
            root=index.root,
            names=tuple(index.views),
            annotated=tuple(name for name in index.views if name in index.annotations),
            tracks={track: Track(index.behaviours)},
            splits=index.splits,
            metadata=index.metadata | views,
            index=index,
            wanted=recipe,
            lengths=lengths,
        )
        usable = [name for name in folder.annotated if index.views[name][0] not in index.refused]
        classes = index.behaviours
        if OTHER not in classes and about.gaps == "other" and any(map(folder._has_gaps, usable)):
            classes += (OTHER,)
        classes = folder._take_in_the_journal(track, classes)
        index.check_classes("ignore", about.ignore or (), (*classes, OTHER))
        ignored = (OTHER,) if about.ignore is None else about.ignore
        ignore = tuple(name for name in classes if name in ignored)
        folder.tracks = {track: Track(classes, ignore)}
        return folder

    def _take_in_the_journal(self, track: str, classes: tuple[str, ...]) -> tuple[str, ...]:
        """Fill `reviewed` and `annotated`, and return the `classes` with those that were added."""
        if not (journal := self.journal):
            return classes
        known = list(classes)

        def entered(typed: str) -> str:
            if (label := self.label_named(typed, known)) and label not in known:
                known.append(label)
            return label

        for naming in journal.of(Naming, track):
            entered(naming.label)
        for action in journal.of(Labelling):
            if action.track not in self.index.tracks:
                self.tell(f"{journal.path.name}: left out the labels of the track '{action.track}'")
            elif action.track == track and action.recording not in self.index.views:
                self.tell(f"{journal.path.name}: there is no recording '{action.recording}'")
            elif action.track == track:
                spans = [(start, end, entered(typed)) for start, end, typed in action.spans]
                self.reviewed.setdefault(action.recording, []).extend(spans)
        labelled = {name for name, spans in self.reviewed.items() if any(s[2] for s in spans)}
        self.annotated = tuple(
            n for n in self.names if n in labelled or n in self.index.annotations
        )
        added = known[len(classes) :]
        return tuple(sorted(known, key=lambda name: name == OTHER)) if added else classes

    @property
    def journal(self) -> Journal | None:
        return self.index.journal

    def label_named(self, typed: str, known: Sequence[str]) -> str:
        label = spelled_as(renamed(typed, self.index.about), known)
        dropped = self.index.about.drop
        return OTHER if spelled_as(label, dropped) in dropped else label

    @property
    def recipe(self) -> Recipe:
        return self.wanted or self._recipe_of_the_files

    @cached_property
    def _recipe_of_the_files(self) -> Recipe:
        """The first readable file gives the columns, parts and animals. No statistic enters."""
        about, errors = self.index.about, []
        behaviours = (*self.index.labels_found, *about.classes, "label", "background")
        for name in self.names:
            source = self.source(name)
            try:
                kind = kind_of(source.path, about.columns)
                recipe = EXTRACTORS[kind].recipe(source, about, behaviours)
            except InputError as error:
                errors.append(error)
                continue
            if about.subjects and kind != "pose":
                cause = "`subjects` needs pose files. Give each subject a track instead."
                raise InputError(cause, self.index.file)
            if kind == "array":
                recipe = recipe.changed({"width": self._array_width()})
            return recipe
        raise errors[0]

    @property
    def has_arena(self) -> bool:
        about = self.index.about
        stated = about.arenas or about.pose.objects or about.pose.zones or about.pose.pixels_per_cm
        return bool(stated and self.recipe.pose)

    def source(self, name: str) -> Source:
        index = self.index
        name, subject = index.views.get(name, (name, ""))
        if name not in index.sources:
            raise InputError(f"there is no recording '{name}'", self.root)
        path, stated = index.sources[name], index.metadata.get(name, {}).get("fps")
        fps, arena = float(stated or 0) or index.about.fps, index.about.arena_of(name)
        return Source(path, fps, arena, subject, path in index.annotation_files, self.tell)

    def watched(self, name: str) -> Sequence[tuple[float, float]]:
        return self.index.watched.get(self.recording_of(name), ())

    def fine_enough_for(self, labels: Collection[Labels]) -> Dataset:
        """Pose is averaged to ten rows a second, unless that blurs the briefest behaviour."""
        recipe, stated = self.recipe, self.index.about.pose.fps != PoseRecipe().fps
        if self.wanted or stated or not (recipe.pose and recipe.fps and recipe.source_fps):
            return self
        kinds, _ = joined_bouts([find_bouts(known) for known in labels])
        lengths = bout_lengths(labels)
        briefest = min(np.median(lengths[kinds == kind]) for kind in np.unique(kinds))
        rate = recipe.source_fps / max(1, int(briefest) // ROWS_PER_BOUT)
        if rate <= recipe.fps:
            return self
        self.tell(
            f"A behaviour lasts about {briefest:.0f} frames, so pose is read at {rate:g} fps."
        )
        finer = recipe.pose.model_copy(update={"fps": rate})
        return replace(self, wanted=recipe.model_copy(update={"fps": rate, "pose": finer}))

    def file(self, name: str) -> Path:
        return self.source(name).path

    def fps(self, name: str) -> float | None:
        source = self.source(name)
        if is_video(source.path):
            return video_timeline(source.path).fps
        return source.fps or (self._sound.fps if is_audio(source.path) else None)

    @property
    def _sound(self) -> AudioRecipe:
        return (self.wanted and self.wanted.audio) or self.index.about.audio

    def files(self) -> list[Path]:
        """Every file that the dataset's content depends on."""
        return list(dict.fromkeys(self.index.files))

    def _read_features(self, name: str) -> Recording:
        source, memory = self.source(name), {} if self.remembered is None else self.remembered
        key = name, self.recipe.model_dump_json(), source.fps, self._version(source.path)
        if (recording := memory.get(key)) is None:
            recording = read_source(source, name, self.recipe)
            if sum(map(memory_of, list(memory.values()))) < 1.5 * SAMPLE_BYTES:
                memory[key] = recording
        self.lengths[self.recording_of(name)] = recording.frames
        return recording

    def _read_labels(self, name: str, track: str) -> Labels | None:
        if error := self.index.refused.get(self.recording_of(name)):
            raise error
        if name not in self.annotated:
            return None
        labels = self.labels_in_files(name)
        for start, end, label in self.reviewed.get(name, ()):
            if end > len(labels):
                cause = f"it labels {name} up to frame {end:,}, and that now has {len(labels):,}"
                raise InputError(cause, self.journal.path if self.journal else None)
            labels[start:end] = self.classes.index(label) if label else UNANNOTATED
        return labels

    def labels_in_files(self, name: str) -> Labels:
        """(frames,) from the user's own annotations, without what was done in `review`."""
        if name not in self.index.annotations:
            return np.full(self.frames(name), UNANNOTATED, np.int16)
        labels = self.placed(name, self.index.annotations[name], self.classes)
        labels[labels == GAP] = UNANNOTATED  # a moment past the length that the file states
        return labels

    def _version(self, path: Path) -> object:
        return self.remembered is not None and path.exists() and path.stat().st_mtime_ns

    def placed(self, name: str, observed: Observed, classes: Sequence[str]) -> Labels:
        """An annotation on the recording's frames, checked, and kept to what was watched."""
        recording, frames = self.recording_of(name), self.frames(name)
        row, fps = self.metadata.get(name, {}), self.fps(name)
        stretches = self.index.watched.get(recording, [])
        if not fps and (stretches or {"start", "end"} & set(row)):
            raise InputError("the metadata's start and end are seconds. Set `fps`.", self.root)
        first = to_frame(float(row.get("start", 0)) * (fps or 0))
        if first >= frames:
            raise InputError(
                f"the metadata's start of {name}, {float(row['start']):g} s, is past its end"
            )

        placing = self._placing(name, observed)
        stops_early = placing.length > frames + slack(frames, fps) and self._is_sleap(name)
        placing.check_length(frames, recording, self.tell, stops_early)
        whole = replace(placing, annotation=observed.whole)
        total = whole.stated_frames if is_playlist(observed.whole) else None
        whole.check_tail(first, total or sum(map(self.frames, observed.played)), recording)
        for message in placing.annotation.notes:
            self.tell(f"{placing.annotation.file.name}: {message}")
        labels = placing.labels(frames, classes)
        labels[:first] = UNANNOTATED
        if fps and "end" in row:
            labels[to_frame(float(row["end"]) * fps) :] = UNANNOTATED
        if stretches:
            return placing.keep_watched(labels, stretches, classes, recording, self.tell)
        return labels

    def _is_sleap(self, name: str) -> bool:
        return (
            kind_of(self.file(name)) == "pose"
            and read_pose(self.file(name), 0, 1).format == "SLEAP"
        )

    def frames(self, name: str) -> int:
        name = self.recording_of(name)
        if name not in self.lengths:
            source = self.source(name)
            kind = kind_of(
                source.path, self.wanted.columns if self.wanted else self.index.about.columns
            )
            recipe = self.recipe if kind in ("array", "table", "audio") else None
            self.lengths[name] = EXTRACTORS[kind].frames(source, recipe)
        return self.lengths[name]

    def tell(self, message: str) -> None:
        """Say something about the data, once."""
        if message not in self.index.notes:
            self.index.notes.append(message)
            if not self.quiet:
                note(message)

    def _placing(self, name: str, observed: Observed) -> Placing:
        recording, annotation = self.recording_of(name), observed.annotation
        ends = [end for _, end in self.index.watched.get(recording, ())]
        end = float(self.metadata.get(name, {}).get("end", 0)) or max(ends, default=None)
        placing = Placing(annotation, self.index.about, self.fps(name), end)
        if annotation.timed:
            return placing.by_its_clock(self.frames(name))
        if is_playlist(annotation):
            playlist = Playlist(placing, observed.played, self.index, self.frames, self.fps)
            return replace(placing, annotation=playlist.part(recording, self.tell))
        return placing

    def _has_gaps(self, name: str) -> bool:
        """Whether an observed frame is in no bout. Faults wait until the labels are asked for."""
        with suppress(InputError):
            placing = self._placing(name, self.index.annotations[name])
            frames = placing.stated_frames
            if not frames or frames > LONGEST_GUESS:
                frames = self.frames(name)
            labels = placing.labels(frames, self.classes)
            if placing.fps and (stretches := self.index.watched.get(self.recording_of(name))):
                labels = within(labels, stretches, placing.fps)
            return bool((labels == GAP).any())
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
                placing = Placing(
                    self.index.annotations[name].annotation, self.index.about, self.fps(name)
                )
                end = placing.stated_frames or placing.annotation.end * placing.scale
                unlike = [size for size in widths if abs(size - end) > 0.1 * end + 2]
                if len(unlike) == 1 and (placing.stated_frames or unlike[0] < end):
                    return unlike[0]
        return widths[0]
