"""What each recording is annotated with: by which rater, for which subject, in which classes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from boutline.core.errors import InputError, did_you_mean
from boutline.core.limits import check_limit
from boutline.data.dataset import view_name
from boutline.data.formats.annotation import OTHER, UNSEEN, Annotation
from boutline.data.formats.table import has_words, spelling
from boutline.data.study.description import Description, natural
from boutline.data.study.files import StudyFiles
from boutline.data.study.labelling import interpreted, of_subject, without
from boutline.data.study.raters import by_stream, named, signed


class Observed(NamedTuple):
    """What one recording, or one subject in it, is annotated with."""

    annotation: Annotation
    """Its own bouts, under the user's names."""
    whole: Annotation
    """The observation with all its streams, which shows how far somebody watched."""
    played: tuple[str, ...]
    """All the recordings that the observation runs through."""


class StudyIndex(StudyFiles):
    """Reads the metadata and annotations, but no recording. Faults collect in `problems`."""

    def __init__(self, about: Description, root: Path, file: Path | None = None) -> None:
        super().__init__(about, root, file)
        self.annotations: dict[str, Observed] = {}
        self.raters: dict[str, dict[str, Observed]] = {}
        """Every rater's version, where there are several."""
        self.labels_found: set[str] = set()
        self._read_annotations()
        self.behaviours = self._behaviours()

    def check_classes(self, key: str, names: Sequence[str], known: Sequence[str]) -> None:
        """A name that no annotation has may be a slip, or a behaviour that is yet to be seen."""
        for name in names if self.annotations else ():
            if name.casefold() not in map(str.casefold, known):
                self.notes.append(
                    f"no annotation has `{key}`'s '{name}'. {did_you_mean(name, known)}"
                )

    def _read_annotations(self) -> None:
        about, streams = self.about, dict[str, None]()
        versions: dict[str, list[Observed]] = defaultdict(list)
        for annotation, played in self._paired():
            streams |= dict.fromkeys(filter(None, [*annotation.streams, annotation.rater]))
            self.labels_found |= {bout.label for bout in annotation.bouts} - {UNSEEN}
            with self._collecting(*played):
                if annotation.problem:
                    raise annotation.problem
                for version in by_stream(annotation, about):
                    for view, observed in self._interpreted(version, played):
                        versions[view].append(observed)
        lacking = []
        for view, (name, _) in self.views.items():
            said = "end" in self.metadata.get(name, {}) or name in self.watched
            filled = [version for version in versions[view] if not version.annotation.is_blank]
            if usable := filled or versions[view][: int(said)]:
                versions[view] = _with_raters(usable)
            elif versions[view]:
                lacking.append(view)
                blank = versions.pop(view)[0].annotation
                self.notes += [f"{blank.file.name}: {message}" for message in blank.notes]
        known = {v.annotation.rater for found in versions.values() for v in found} - {""}
        for view, found in versions.items():
            with self._collecting(self.views[view][0]):
                if found:
                    self._add(view, found, known)
        self._note_what_is_absent(streams, known, lacking)

    def _interpreted(
        self, whole: Annotation, played: tuple[str, ...]
    ) -> Iterator[tuple[str, Observed]]:
        about = self.about
        fps = float(self.metadata.get(played[0], {}).get("fps", 0)) or about.fps
        if any(has_words(whole.rater, stream) for stream in about.stream):
            about = about.model_copy(update={"stream": ()})
        for subject in about.subjects or [""]:
            part = of_subject(whole, subject, about.subjects) if subject else whole
            observed = Observed(interpreted(part, about, fps), whole, played)
            yield from ((view_name(name, subject), observed) for name in played)

    def _note_what_is_absent(
        self, streams: Collection[str], raters: set[str], lacking: list[str]
    ) -> None:
        about = self.about
        for stream in about.stream if streams else ():
            if stream.casefold() not in map(str.casefold, streams):
                cause = f"no annotation has the stream '{stream}'. {did_you_mean(stream, streams)}"
                self.problems.append(f"{self.file}: {cause}")
        for rater in about.rater if raters else ():
            if not any(has_words(name, rater) for name in raters):
                self.notes.append(f"no annotation is by '{rater}'. {did_you_mean(rater, raters)}")
        if lacking:
            where = f" in {' or '.join(about.stream)}" if about.stream else ""
            self.notes.append(f"not annotated, for lack of any bout{where}: {', '.join(lacking)}")
        met = {*self.refused, *(self.views[view][0] for view in (*self.annotations, *lacking))}
        for name, row in self.metadata.items():
            if "annotation" in row and name not in met and about.annotations:
                cause = f"the annotation '{row['annotation']}' of {name} is not among `annotations`"
                self.problems.append(f"{about.metadata}: {cause}")
        if unmet := [name for name in self.watched if name not in met]:
            self.notes.append(f"watched, but left out for having no annotation: {', '.join(unmet)}")
        if self.watched and (
            whole := [n for n in self.sources if n in met and n not in self.watched]
        ):
            self.notes.append(
                f"watched throughout, having no row in {about.watched}: {', '.join(whole)}"
            )
        self.check_classes("unannotated", about.unannotated, sorted(self.labels_found))
        self.check_classes("rename", list(about.rename), sorted(self.labels_found))

    def _add(self, view: str, versions: list[Observed], raters: set[str]) -> None:
        """Take the version of the preferred rater. Raters are never merged."""
        about = self.about
        versions = [v._replace(annotation=without(v.annotation, about.drop)) for v in versions]
        if len(versions) > 1:
            self.raters[view] = {version.annotation.rater: version for version in versions}
        wanted = about.rater or [
            s for s in about.stream if any(has_words(name, s) for name in raters)
        ]
        preferred = (
            [v for v in versions if has_words(signed(v.annotation), rater)] for rater in wanted
        )
        chosen = next(filter(None, preferred), versions)
        annotation = chosen[0].annotation
        by_another = annotation.rater or any(has_words(signed(annotation), name) for name in raters)
        if wanted and chosen is versions and len(versions) == 1 and by_another:
            self.notes.append(
                f"{view}: left out {annotation.file.name}, which is not by {' or '.join(wanted)}"
            )
            return
        if len(chosen) > 1:
            self.annotations[view] = chosen[0]
            raise _several(view, [version.annotation for version in chosen])
        self.annotations[view] = chosen[0]
        known = (*about.classes, OTHER, UNSEEN)
        if about.classes and (odd := [b for b in annotation.bouts if b.label not in known]):
            found = sorted({bout.label for bout in annotation.bouts} - {UNSEEN})
            cause = (
                f"'{odd[0].label}' is not among `classes` ({', '.join(about.classes)}). "
                f"Names found: {', '.join(found[:50])}. "
                "Add it there, or to `rename`, `drop` or `unannotated`."
            )
            raise InputError(cause, annotation.file, odd[0].line)

    def _behaviours(self) -> tuple[str, ...]:
        chosen = [observed.annotation for observed in self.annotations.values()]
        where = {b.label: (a.file, b.line) for a in chosen for b in a.bouts}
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
        with self._collecting(*self.sources):
            check_limit("classes", len(names), self.file)
        self.check_classes("priority", self.about.priority, [*names, OTHER])
        return tuple(names)


def _with_raters(versions: list[Observed]) -> list[Observed]:
    annotations = [version.annotation for version in versions]
    renamed = named(annotations) if len(versions) > 1 else annotations
    return [v._replace(annotation=a) for v, a in zip(versions, renamed, strict=True)]


def _several(name: str, versions: list[Annotation]) -> InputError:
    first, raters = versions[0], [version.rater for version in versions]
    which = f"{first.file}" + (f" ('{first.title}')" if first.title else "")
    cause = f"{name} has an annotation already, in {which}. Keep one of the two."
    if len(set(raters)) == len(raters):
        cause += f" If {', '.join(raters)} are raters, choose one, as in `rater: {raters[0]}`."
    if len({(version.file, version.title) for version in versions}) == 1:
        cause = (
            f"{name} is annotated by {', '.join(raters)}. Choose one, as in `rater: {raters[0]}`."
        )
        if any(first.streams):
            cause += " If they are no raters, list them under `subjects` or `stream`."
    return InputError(cause, versions[1].file)
