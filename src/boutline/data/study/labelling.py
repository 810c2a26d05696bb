"""An annotation read as dataset.yaml says: which streams, which names, and on which frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from boutline.core.errors import InputError
from boutline.data.formats.annotation import GAP, OTHER, UNSEEN, Annotation, paint, to_frame
from boutline.data.formats.table import spelling
from boutline.data.labels import UNANNOTATED, Labels
from boutline.data.study.description import Description

MOMENT_SECONDS, MOMENT_SHARE, MOMENT_FRAMES = 3.0, 0.2, 2
"""Lengths may differ by these seconds, up to this share, and always by these frames."""

Tell = Callable[[str], None]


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
        notes.append(f"read {streams} together. `stream` chooses among them")

    names = {label: _renamed(label, about) for label in {bout.label for bout in bouts}}
    bouts = [bout._replace(label=names[bout.label]) for bout in bouts]
    if about.points:
        step = about.points * (1 if annotation.unit == "seconds" else annotation.fps or fps or 1)
        bouts = [b._replace(end=b.end + step) if b.start == b.end else b for b in bouts]
    elif points := sorted({bout.label for bout in bouts if bout.start == bout.end} - {UNSEEN}):
        notes.append(f"left out the point events {', '.join(points)}. `points` gives them a length")
    return replace(annotation, bouts=[b for b in bouts if b.start < b.end], notes=notes)


def _renamed(label: str, about: Description) -> str:
    label = about.rename.get(_spelled(label, about.rename), label)
    if label == UNSEEN or _spelled(label, about.unannotated) in about.unannotated:
        return UNSEEN
    return _spelled(label, (*about.classes, OTHER))


def _spelled(label: str, known: Iterable[str]) -> str:
    """`label` as it is spelled among `known`, if it is there."""
    alike = [name for name in known if spelling(name) == spelling(label)]
    return label if label in alike or not alike else alike[0]


@dataclass(frozen=True)
class Placing:
    """An annotation on a recording's frames."""

    annotation: Annotation
    about: Description
    fps: float | None
    partial: bool = False
    """Whether the metadata says where the observation ends."""

    @property
    def scale(self) -> float:
        return self.annotation.frames_per_unit(self.fps)

    @property
    def stated_frames(self) -> int | None:
        """The recording's length, or else the observed part's, as far as the annotation tells."""
        stated = self.annotation.length or (self.annotation.span or (0, 0))[1]
        return to_frame(stated * self.scale) if stated else None

    def labels(self, frames: int, classes: Sequence[str]) -> Labels:
        """(frames,) indices into `classes`. Gaps stay `GAP` if `other` is not among them."""
        annotation, scale = self.annotation, self.scale
        index = {name: i for i, name in enumerate(classes)}
        priority = [_spelled(name, classes) for name in self.about.priority]
        labels = paint(annotation, frames, scale, index, priority)
        other = index.get(OTHER, GAP) if self.about.gaps == "other" else UNANNOTATED
        labels[labels == GAP] = other
        if annotation.span:
            first, last = (to_frame(edge * scale) for edge in annotation.span)
            labels[:first] = labels[last:] = UNANNOTATED
        return labels

    def check_length(self, frames: int, name: str, tell: Tell) -> None:
        """Report lengths that differ by a moment, and refuse those that differ by more."""
        annotation, scale = self.annotation, self.scale
        moment = MOMENT_SECONDS * self.fps if self.fps else max(10, frames / 100)
        slack = max(MOMENT_FRAMES, min(moment, MOMENT_SHARE * frames))
        length = max(to_frame(annotation.end * scale), self.stated_frames or 0)
        if length == frames or (length < frames and not self.stated_frames):
            return

        def spoken(count: int) -> str:
            return f"{count:,} frames" + (f" ({count / self.fps:,.1f} s)" if self.fps else "")

        both = f"it covers {spoken(length)}, and the recording {name} has {spoken(frames)}"
        partial = self.partial or self.about.gaps == "unannotated" or not annotation.length
        if length > frames + slack or (length < frames - slack and not partial):
            advice = "Check the pairing and `fps`."
            if annotation.fps and self.fps and abs(annotation.fps / self.fps - 1) >= 0.01:
                advice = f"It states {annotation.fps:g} fps, where `fps` is {self.fps:g}."
            elif length < frames:
                advice += " If it is of the first part only, give its `end` in the metadata."
            raise InputError(f"{both}. {advice}", annotation.file)
        if length > frames:
            tell(f"{name}: cut {spoken(length - frames)} off the annotation, which is longer")
        elif annotation.span:
            tell(f"{name}: the last {spoken(frames - length)} are not annotated")
        elif length < frames - slack:
            tell(f"{annotation.file}: {both}")
