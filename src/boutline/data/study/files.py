"""Which files a dataset.yaml names, how they belong together, and every fault in that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path, PureWindowsPath

from boutline.core.errors import InputError, did_you_mean
from boutline.data.dataset import Split, view_name
from boutline.data.formats.annotation import Annotation
from boutline.data.formats.annotations import read_annotations
from boutline.data.formats.checks import is_checks
from boutline.data.formats.metadata import read_metadata
from boutline.data.formats.watched import read_watched
from boutline.data.labels import MAIN_TRACK
from boutline.data.study.description import Description, is_named, matching, natural
from boutline.data.study.journal import Journal, journal_file
from boutline.data.study.pairing import Matcher, name_files, recording_name
from boutline.data.video import is_video


class StudyFiles:
    """Reads the tables about the recordings, but no recording. Faults collect in `problems`."""

    def __init__(self, about: Description, root: Path, file: Path | None = None) -> None:
        self.about = about.model_copy(update={"video": about.video.located(root)})
        self.root, self.file = root, file or root
        self.files = [file] if file else []
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.sources: dict[str, Path] = {}
        self.metadata: dict[str, dict[str, str]] = {}
        self.watched: dict[str, list[tuple[float, float]]] = {}
        self.annotation_files: set[Path] = set()
        self.refused: dict[str, InputError] = {}
        """Recordings whose annotation cannot be used."""
        self.splits: dict[int, Split] = {}
        self.journal: Journal | None = None
        self.tracks = [MAIN_TRACK]
        """All the study's tracks, of which this index is of one."""

        self._find_recordings()
        self.matcher = Matcher(self.sources)
        pairs = product(self.sources, about.subjects or [""])
        self.views = {view_name(name, subject): (name, subject) for name, subject in pairs}
        """The dataset's names, each with its recording and its subject, if there are subjects."""
        with self._collecting(*self.sources):
            self._read_journal(file)
        with self._collecting():
            self._check_arenas()
        with self._collecting():
            self._read_metadata()
        with self._collecting(*self.sources):
            self._read_watched()
        with self._collecting():
            self._make_splits()

    def _read_journal(self, description: Path | None) -> None:
        if description:
            self.journal = Journal(journal_file(description))
            self.files += [self.journal.path] * bool(self.journal.actions)

    def videos(self) -> dict[str, Path]:
        """The video of each recording that has one: among `videos`, or else its own file."""
        found = {name: path for name, path in self.sources.items() if is_video(path)}
        for pattern in self.about.videos:
            for path in filter(is_video, matching(pattern, self.root)):
                if len(names := self.matcher.same(path.name) or self.matcher.near(path.name)) == 1:
                    found[names[0]] = path
        return found

    def _check_arenas(self) -> None:
        for pattern in self.about.arenas:
            if not any(is_named(name, pattern) for name in self.sources):
                advice = did_you_mean(pattern, self.sources)
                raise InputError(f"`arenas` has no recording '{pattern}'. {advice}", self.file)

    @contextmanager
    def _collecting(self, *recordings: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))
            self.refused |= dict.fromkeys(recordings, error)

    def _path(self, name: str) -> Path:
        return self.root / Path(name.replace("\\", "/")).expanduser()

    def _expand(self, key: str, patterns: Sequence[str]) -> list[Path]:
        paths = []
        for pattern in patterns:
            paths += (found := matching(pattern, self.root))
            if not found:
                self.problems.append(f"{self.file}: no file matches `{key}: {pattern}`")
        self.files += paths
        return list(dict.fromkeys(paths))

    def _find_recordings(self) -> None:
        named = name_files(self._expand("features", self.about.features))
        for name in sorted(named, key=natural):
            files = sorted(named[name], key=lambda path: path.suffix != ".h5")
            if len({path.with_suffix("") for path in files}) == 1 and files[0].suffix == ".h5":
                files = files[:1]  # DeepLabCut saves the same tracks as .h5 and .csv
            if len(files) > 1:
                listed = " and ".join(path.name for path in files)
                cause = (
                    f"{listed} are all the recording '{name}'. Narrow `features` to one of them."
                )
                self.problems.append(f"{self.file}: {cause}")
                self.sources |= {path.name: path for path in files}
            else:
                self.sources[name] = files[0]
        if not self.sources:
            raise InputError("\n".join(self.problems))

    def _read_metadata(self) -> None:
        if not self.about.metadata:
            return
        path = self._path(self.about.metadata)
        entries = read_metadata(path)
        self.files.append(path)
        strangers = []
        for entry in entries:
            names = self.matcher.same(entry.recording)
            if len(names) != 1:
                strangers.append(entry)
            elif self.metadata.setdefault(names[0], entry.values) != entry.values:
                raise InputError(f"'{entry.recording}' has another row above", path, entry.line)
        absent = [name for name in self.sources if name not in self.metadata]
        if strangers and absent:
            name, line = strangers[0].recording, strangers[0].line
            raise InputError(
                f"there is no recording '{name}'. {did_you_mean(name, absent)}", path, line
            )
        for what, names in [
            ("has no row for", absent),
            ("has rows with no recording:", [entry.recording for entry in strangers]),
        ]:
            if names:
                self.notes.append(f"{path.name} {what} {', '.join(names[:20])}")

    def _read_watched(self) -> None:
        if not self.about.watched or self.about.watched == "all":
            return
        self.files.append(path := self._path(self.about.watched))
        for recording, start, end, line in read_watched(path):
            if len(names := self.matcher.same(recording)) != 1:
                advice = did_you_mean(recording, self.sources)
                raise InputError(f"there is no recording '{recording}'. {advice}", path, line)
            self.watched.setdefault(names[0], []).append((start, end))

    def _paired(self) -> Iterator[tuple[Annotation, tuple[str, ...]]]:
        """Each observation with its recordings: those the metadata gives it, or its namesakes."""
        assigned = defaultdict(list)
        for name, row in self.metadata.items():
            if "annotation" in row:
                assigned[PureWindowsPath(row["annotation"]).name].append(name)
        tables = {self._path(name) for name in (self.about.metadata, self.about.watched) if name}
        tables |= {self.journal.path} if self.journal else set()
        met: set[str] = set()
        lists: list[Annotation] = []
        for path in self._expand("annotations", self.about.annotations):
            found = []
            self.annotation_files.add(path)
            with self._collecting(*self.matcher.same(path.name)):
                if not (path in tables or is_checks(path)):
                    found = read_annotations(path, self.about)
            lists += [
                a
                for a in found[:1]
                if a.format == "intervals" and a.title and not self.matcher.same(path.name)
            ]
            alone = len({annotation.title for annotation in found}) == 1 or all(
                a.rater for a in found
            )
            for annotation in found:
                keys = dict.fromkeys([annotation.title, path.name, recording_name(path.name)])
                pairs = [(annotation, (name,)) for key in keys for name in assigned[key]]
                with self._collecting():
                    for pair in pairs or self._namesakes(annotation, alone):
                        met.update(pair[1])
                        yield pair
        # In a table of all recordings' bouts, a watched recording with no row had none.
        for name in [name for name in self.watched if name not in met] if lists else ():
            yield replace(lists[0], bouts=[], title=name), (name,)

    def _namesakes(
        self, annotation: Annotation, alone: bool
    ) -> list[tuple[Annotation, tuple[str, ...]]]:
        """Where several cameras were played side by side, each has the times of its own video."""
        cameras = (annotation, *annotation.cameras) if annotation.cameras else ()
        if filmed := [c for c in cameras if any(map(self.matcher.same, c.media))]:
            return [(camera, self.matcher.pair(camera, alone=False)) for camera in filmed]
        titled = self.matcher.same(annotation.title) if annotation.rater else []
        names = self.matcher.pair(annotation, alone and len(titled) != 1)
        video = [name for media in annotation.media[:1] for name in self.matcher.same(media)]
        if video and names[0] not in video:
            self.notes.append(
                f"{annotation.file.name} pairs with {names[0]}, though its video is {video[0]}"
            )
        fps = self.about.fps or 0
        return [(min(cameras, key=lambda c: abs((c.fps or 0) - fps), default=annotation), names)]

    def _make_splits(self) -> None:
        wanted, names = self.about.splits, list(self.sources)
        animal = {name: self.metadata.get(name, {}).get("animal") or (name,) for name in names}
        tests: dict[int, set[str]] = {}
        if isinstance(wanted, int):
            units = {unit: i for i, unit in enumerate(dict.fromkeys(animal.values()))}
            if len(units) < wanted:
                cause = f"`splits: {wanted}` needs as many animals or recordings, not {len(units)}"
                raise InputError(cause, self.file)
            for name in names:
                tests.setdefault(units[animal[name]] % wanted + 1, set()).add(name)
        elif wanted:
            for number, listed in wanted.items():
                for name in listed:
                    if len(found := self.matcher.same(name)) != 1:
                        cause = f"split {number} lists '{name}'. {did_you_mean(name, names)}"
                        raise InputError(cause, self.file)
                    tests.setdefault(number, set()).update(found)
        for number, test in sorted(tests.items()):
            train = tuple(name for name in names if name not in test)
            sides = (
                [v for v, (name, _) in self.views.items() if (name in test) == tested]
                for tested in (False, True)
            )
            self.splits[number] = Split(*map(tuple, sides))
            if {animal[name] for name in test} & {animal[name] for name in train}:
                self.notes.append(f"split {number} has the same animal on both sides")
