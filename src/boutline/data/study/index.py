"""Which files a dataset.yaml names, how they belong together, and every fault in that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from boutline.core.errors import InputError, did_you_mean
from boutline.core.limits import check_limit
from boutline.data.dataset import Split
from boutline.data.formats.annotation import OTHER, UNSEEN, Annotation
from boutline.data.formats.annotations import read_annotations
from boutline.data.formats.metadata import read_metadata
from boutline.data.formats.table import spelling
from boutline.data.study.description import Description, matching, natural
from boutline.data.study.labelling import interpreted
from boutline.data.study.pairing import Matcher, name_files, recording_name


class StudyIndex:
    """Reads the metadata and annotations, but no recording. Faults collect in `problems`."""

    def __init__(self, about: Description, root: Path, file: Path | None = None) -> None:
        self.about = about.model_copy(update={"video": about.video.located(root)})
        self.root, self.file = root, file or root
        self.files = [file] if file else []
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.sources: dict[str, Path] = {}
        self.metadata: dict[str, dict[str, str]] = {}
        self.annotations: dict[str, tuple[Annotation, tuple[str, ...]]] = {}
        """By recording: its annotation, and all the recordings that this runs through."""
        self.refused: dict[str, InputError] = {}
        """Recordings whose annotation cannot be used."""
        self.labels_found: set[str] = set()
        self.splits: dict[int, Split] = {}

        self._find_recordings()
        self._matcher = Matcher(self.sources)
        with self._collecting():
            self._read_metadata()
        self._read_annotations()
        self.behaviours = self._behaviours()
        with self._collecting():
            self._make_splits()

    def check_classes(self, key: str, names: Sequence[str], known: Sequence[str]) -> None:
        """A name that no annotation has may be a slip, or a behaviour that is yet to be seen."""
        for name in names if self.annotations else ():
            if name.casefold() not in map(str.casefold, known):
                self.notes.append(
                    f"no annotation has `{key}`'s '{name}'. {did_you_mean(name, known)}"
                )

    @contextmanager
    def _collecting(self, *recordings: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))
            self.refused |= dict.fromkeys(recordings, error)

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
        path = self.root / Path(self.about.metadata.replace("\\", "/")).expanduser()
        entries, unused = read_metadata(path)
        self.files.append(path)
        strangers = []
        for entry in entries:
            names = self._matcher.same(entry.recording)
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
            ("has columns that are not used:", unused),
        ]:
            if names:
                self.notes.append(f"{path.name} {what} {', '.join(names[:20])}")

    def _read_annotations(self) -> None:
        streams: dict[str, None] = {}
        lacking: list[str] = []
        for annotation, names in self._paired():
            streams |= dict.fromkeys(filter(None, annotation.streams))
            self.labels_found |= {bout.label for bout in annotation.bouts} - {UNSEEN}
            row = self.metadata.get(names[0], {})
            chosen = interpreted(annotation, self.about, float(row.get("fps", 0)) or self.about.fps)
            if "end" in row or not chosen.is_blank:
                self._add(chosen, names)
            else:
                lacking += names
                self.notes += [f"{chosen.file.name}: {message}" for message in chosen.notes]
        for stream in self.about.stream if streams else ():
            if stream.casefold() not in map(str.casefold, streams):
                cause = f"no annotation has the stream '{stream}'. {did_you_mean(stream, streams)}"
                self.problems.append(f"{self.file}: {cause}")
        if lacking := sorted(set(lacking) - set(self.annotations), key=natural):
            where = f" in {' or '.join(self.about.stream)}" if self.about.stream else ""
            self.notes.append(f"not annotated, for lack of any bout{where}: {', '.join(lacking)}")
        for name, row in self.metadata.items():
            if "annotation" in row and name not in {*self.annotations, *self.refused, *lacking}:
                cause = f"the annotation '{row['annotation']}' of {name} is not among `annotations`"
                self.problems.append(f"{self.about.metadata}: {cause}")
        self.check_classes("unannotated", self.about.unannotated, sorted(self.labels_found))
        self.check_classes("rename", list(self.about.rename), sorted(self.labels_found))

    def _paired(self) -> Iterator[tuple[Annotation, tuple[str, ...]]]:
        """Each observation with its recordings: those the metadata gives it, or its namesakes."""
        assigned = defaultdict(list)
        for name, row in self.metadata.items():
            if "annotation" in row:
                assigned[PureWindowsPath(row["annotation"]).name].append(name)
        for path in self._expand("annotations", self.about.annotations):
            found = []
            with self._collecting(*self._matcher.same(path.name)):
                if path != self.root / (self.about.metadata or ""):
                    found = read_annotations(path, self.about)
            for annotation in found:
                keys = dict.fromkeys([annotation.title, path.name, recording_name(path.name)])
                groups: list[tuple[str, ...]] = [(n,) for key in keys for n in assigned[key]]
                with self._collecting():
                    groups = groups or [self._matcher.pair(annotation, len(found) == 1)]
                video = [
                    name for media in annotation.media[:1] for name in self._matcher.same(media)
                ]
                if video and groups and groups[0][0] not in video:
                    self.notes.append(
                        f"{path.name} pairs with {groups[0][0]}, though its video is {video[0]}"
                    )
                yield from ((annotation, names) for names in groups)

    def _add(self, annotation: Annotation, names: tuple[str, ...]) -> None:
        with self._collecting(*names):
            for name in names:
                if name in self.annotations:
                    first = self.annotations[name][0]
                    which = f"{first.file}" + (f" ('{first.title}')" if first.title else "")
                    cause = f"{name} has an annotation already, in {which}. Keep one of the two."
                    raise InputError(cause, annotation.file)
                self.annotations[name] = annotation, names
            known = (*self.about.classes, OTHER, UNSEEN)
            if self.about.classes and (
                odd := [b for b in annotation.bouts if b.label not in known]
            ):
                found = sorted({bout.label for bout in annotation.bouts} - {UNSEEN})
                cause = (
                    f"'{odd[0].label}' is not among `classes` ({', '.join(self.about.classes)}). "
                    f"Names found: {', '.join(found[:50])}. "
                    "Add it there, or to `rename` or `unannotated`."
                )
                raise InputError(cause, annotation.file, odd[0].line)

    def _behaviours(self) -> tuple[str, ...]:
        where = {b.label: (a.file, b.line) for a, _ in self.annotations.values() for b in a.bouts}
        listed = list(dict.fromkeys(self.about.classes))
        names = listed or sorted(set(where) - {UNSEEN, OTHER}, key=natural)
        names += [OTHER] * (OTHER in where and OTHER not in names)
        spellings: dict[str, str] = {}
        for name in names:
            with self._collecting():
                if "\n" in name or "\r" in name:
                    raise InputError(f"the label {name!r} has a line break", *where.get(name, ()))
                first = spellings.setdefault(spelling(name), name)
                if first != name and not listed:
                    cause = (
                        f"'{name}' is also spelled '{first}'. Under `classes`, list one spelling "
                        "to join them, or both to keep them apart."
                    )
                    raise InputError(cause, *where[name])
        with self._collecting(*self.annotations):
            check_limit("classes", len(names), self.file)
        self.check_classes("priority", self.about.priority, [*names, OTHER])
        return tuple(names)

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
                    if len(found := self._matcher.same(name)) != 1:
                        cause = f"split {number} lists '{name}'. {did_you_mean(name, names)}"
                        raise InputError(cause, self.file)
                    tests.setdefault(number, set()).update(found)
        for number, test in sorted(tests.items()):
            train = tuple(name for name in names if name not in test)
            self.splits[number] = Split(train, tuple(name for name in names if name in test))
            if {animal[name] for name in test} & {animal[name] for name in train}:
                self.notes.append(f"split {number} has the same animal on both sides")
