"""What every annotation format is read into, and how that becomes one label per frame."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.labels import UNANNOTATED, Labels

OTHER = "other"
"""The class of observed frames in which no behaviour was marked."""
UNSEEN = ""
"""The label of a stretch that the file says was not annotated."""
GAP = -2
"""Marks frames that no bout covers, until the caller says what they are."""

OPEN_END = 1e14
"""The end of a bout that lasts until its recording is over."""
FIXED_DATE = "2000-01-01T00:00:00"
"""BORIS and ELAN require a date. With a fixed one, the same intervals give the same file."""

Unit = Literal["seconds", "frames"]
Interval = tuple[float, float, str]
"""A bout to write: its start and end in seconds, and its label."""


class Bout(NamedTuple):
    """A behaviour from `start` up to, but without, `end`. Time and frames count from 0."""

    label: str
    start: float
    end: float
    stream: str = ""
    """The stream, tier or subject."""
    line: int | None = None


@dataclass(kw_only=True)
class Annotation:
    """One observation. A file may hold several."""

    file: Path
    format: str
    unit: Unit
    bouts: list[Bout]
    title: str = ""
    """The observation's own name."""
    media: tuple[str, ...] = ()
    """The videos that it names, in the order of playing."""
    fps: float | None = None
    length: float | None = None
    """Of the whole recording, if the file states it."""
    span: tuple[float, float] | None = None
    """The part that was observed, if the file states it."""
    rater: str = ""
    """Who made it, if the file says."""
    moments: bool = False
    """Whether each bout is the single frame at its start."""
    media_lengths: tuple[float, ...] = ()
    """The seconds of each of the `media`, if the file states them."""
    media_events: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """When each video's events begin and end, if the file names only videos that have any."""
    cameras: tuple[Annotation, ...] = ()
    """The same observation, for each further video that was played beside the first."""
    timed: Annotation | None = None
    """A table of rows as its time column places them, for where they are not the frames."""
    problem: InputError | None = None
    """Why it cannot be used. The other observations of its file are none the worse."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not all(
            0 <= (value or 0) < 1e15 for value in (self.fps, self.length, *(self.span or ()))
        ):
            raise InputError("it states an impossible frame rate or length", self.file)
        for bout in self.bouts:
            if not 0 <= bout.start <= bout.end < 1e15:
                cause = f"a bout cannot run from {bout.start:g} to {bout.end:g} {self.unit}"
                raise InputError(cause, self.file, bout.line)

    @contextmanager
    def noting_problem(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            place = f" This is the observation '{self.title}'." if self.title else ""
            self.problem = InputError(f"{str(error).rstrip('.')}.{place}")

    @property
    def streams(self) -> list[str]:
        return list(dict.fromkeys(bout.stream for bout in self.bouts))

    @property
    def end(self) -> float:
        """Of the last bout. One that was never closed counts by its start."""
        return max((b.start if b.end == OPEN_END else b.end for b in self.bouts), default=0)

    @property
    def is_blank(self) -> bool:
        """Whether it names no behaviour, nor states that none occurred in some part."""
        first, last = self.span or (0, 0)
        unseen = sum(bout.end - bout.start for bout in self.bouts)
        return all(bout.label == UNSEEN for bout in self.bouts) and unseen >= last - first

    def frames_per_unit(self, fps: float | None) -> float:
        """Frames of a recording at `fps` in each unit of this annotation."""
        if self.fps and (not fps or abs(self.fps / fps - 1) < 0.01):
            fps = self.fps  # one video: 30 is how people say 29.97
        if self.unit == "frames":
            return fps / self.fps if fps and self.fps else 1.0
        if not fps:
            raise InputError("its times are in seconds. Set `fps` in dataset.yaml.", self.file)
        return fps


def to_frame(position: float) -> int:
    """The nearest boundary between frames. An absurd time stays past every recording's end."""
    return int(min(position + 0.5, 1e18))


def within(labels: Labels, stretches: Sequence[tuple[float, float]], fps: float) -> Labels:
    """`labels` in these stretches of seconds alone. One of no length is the frame at its time."""
    kept = np.full_like(labels, UNANNOTATED)
    for start, end in stretches:
        first = to_frame(start * fps)
        part = slice(first, max(first + 1, to_frame(end * fps)))
        kept[part] = labels[part]
    return kept


def paint(
    annotation: Annotation,
    frames: int,
    scale: float,
    index: Mapping[str, int],
    priority: Sequence[str],
) -> Labels:
    """(frames,) class indices, with `UNANNOTATED` and `GAP`. `scale` is frames per unit.

    Where behaviours overlap, the first in `priority` wins, and any other overlap is an error.
    """
    labels = np.full(frames, GAP, np.int16)
    ranks = {label: rank for rank, label in enumerate(priority)}
    unranked = len(priority)
    winner: Array = np.full(frames, unranked + 2, np.int16)
    ranks[UNSEEN] = unranked + 1
    for bout in sorted(annotation.bouts, key=lambda bout: ranks.get(bout.label, unranked)):
        rank = ranks.get(bout.label, unranked)
        first = min(frames, to_frame(bout.start * scale))
        last = first + 1 if annotation.moments else to_frame(bout.end * scale)
        stretch = slice(first, min(frames, last))
        code = UNANNOTATED if bout.label == UNSEEN else index[bout.label]
        if first >= stretch.stop or winner[stretch].min() > rank:  # nothing is in its way
            labels[stretch], winner[stretch] = code, rank
            continue
        clashes = (winner[stretch] == rank) & (labels[stretch] != code)
        if clashes.any():
            rival = int(labels[stretch][clashes][0])
            name = next(label for label in index if index[label] == rival)
            raise _overlap(annotation, bout, name, (first + int(clashes.argmax())) / scale)
        free = winner[stretch] > rank
        labels[stretch][free], winner[stretch][free] = code, rank
    return labels


def _overlap(annotation: Annotation, bout: Bout, rival: str, time: float) -> InputError:
    cause = (
        f"'{bout.label}' overlaps '{rival}' at {time:g} {annotation.unit}, and a frame takes one "
        "label on a track. In dataset.yaml, give them `tracks`, as `boutline inspect` drafts them, "
        f"or say which wins, as in `priority: {[bout.label, rival]}`"
    )
    if len(annotation.streams) > 1:
        cause += f", or set `stream` to one of: {', '.join(filter(None, annotation.streams))}"
    return InputError(cause + ".", annotation.file, bout.line)
