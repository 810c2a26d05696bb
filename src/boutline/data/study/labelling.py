"""An annotation read as dataset.yaml says: which streams and subjects, under which names."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from boutline.core.errors import InputError
from boutline.data.formats.annotation import OTHER, UNSEEN, Annotation
from boutline.data.formats.table import has_words, spelling
from boutline.data.labels import UNTRACKED
from boutline.data.study.description import Description


def interpreted(annotation: Annotation, about: Description, fps: float | None) -> Annotation:
    """The chosen streams under the user's names."""
    bouts, notes = annotation.bouts, list(annotation.notes)
    if about.stream and any(annotation.streams):
        wanted = {stream.casefold() for stream in about.stream}
        bouts = [bout for bout in bouts if bout.stream.casefold() in wanted]
        if not bouts:  # the span is of the other streams
            return replace(annotation, bouts=[], span=None)
    elif len(annotation.streams) > 1:
        streams = ", ".join(stream or "(unnamed)" for stream in annotation.streams)
        notes.append(f"read {streams} together. `stream`, `tracks` or `subjects` keeps them apart")

    names = {label: renamed(label, about) for label in {bout.label for bout in bouts}}
    bouts = [b if names[b.label] == b.label else b._replace(label=names[b.label]) for b in bouts]
    timed = annotation.timed and interpreted(annotation.timed, about, fps)
    only_points = all(bout.start == bout.end for bout in bouts)
    if about.points:
        step = about.points * (1 if annotation.unit == "seconds" else annotation.fps or fps or 1)
        bouts = [b._replace(end=b.end + step) if b.start == b.end else b for b in bouts]
    elif only_points and about.gaps == "unannotated":
        return replace(annotation, bouts=bouts, notes=notes, moments=True)
    elif points := sorted({bout.label for bout in bouts if bout.start == bout.end} - {UNSEEN}):
        notes.append(f"left out the point events {', '.join(points)}. `points` gives them a length")
    return replace(
        annotation, bouts=[b for b in bouts if b.start < b.end], notes=notes, timed=timed
    )


def without(annotation: Annotation, labels: Sequence[str]) -> Annotation:
    """The annotation less the bouts that have these labels."""
    unwanted = {
        label
        for label in {b.label for b in annotation.bouts}
        if spelled_as(label, labels) in labels
    }
    bouts = [bout for bout in annotation.bouts if bout.label not in unwanted]
    return replace(
        annotation, bouts=bouts, timed=annotation.timed and without(annotation.timed, labels)
    )


def of_subject(annotation: Annotation, subject: str, subjects: Collection[str]) -> Annotation:
    """What one subject did. A stream, or else the file, must have the subject in its name."""

    def owner(name: str) -> str | None:
        named = [s for s in subjects if has_words(name, s)]
        return max(named, key=len, default=None)

    whole = (
        owner(annotation.title) or owner(annotation.file.stem) or owner(annotation.file.parent.name)
    )
    owners = {stream: owner(stream) if stream else whole for stream in annotation.streams}
    if not any(owners.values()):
        owners = dict.fromkeys(owners, whole)
    if annotation.bouts and not any(owners.values()):
        found = ", ".join(filter(None, owners)) or "none"
        cause = f"it names none of the `subjects` ({', '.join(subjects)}). Subjects found: {found}."
        raise InputError(cause, annotation.file)
    notes = list(annotation.notes)
    if strangers := [stream or "(no subject)" for stream, found in owners.items() if not found]:
        notes.append(f"left out {', '.join(strangers)}, being none of the `subjects`")
    bouts = [bout for bout in annotation.bouts if owners[bout.stream] == subject]
    return replace(annotation, bouts=bouts, notes=notes, span=annotation.span if bouts else None)


def renamed(label: str, about: Description) -> str:
    label = about.rename.get(spelled_as(label, about.rename), label)
    unseen = (UNSEEN, UNTRACKED, *about.unannotated)
    if spelled_as(label, unseen) in unseen:
        return UNSEEN
    return spelled_as(label, (*about.classes, OTHER))


def spelled_as(label: str, known: Iterable[str]) -> str:
    """`label` as it is spelled among `known`, if it is there."""
    alike = [name for name in known if spelling(name) == spelling(label)]
    return label if label in alike or not alike else alike[0]
