"""An annotation on a recording's frames, and the checks that the two belong together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from boutline.core.errors import InputError
from boutline.data.formats.annotation import GAP, OTHER, Annotation, paint, to_frame, within
from boutline.data.labels import UNANNOTATED, Labels
from boutline.data.study.description import Description
from boutline.data.study.labelling import spelled_as

MOMENT_SECONDS, MOMENT_SHARE, MOMENT_FRAMES = 3.0, 0.2, 2
"""Lengths may differ by these seconds, up to this share, and always by these frames."""
TAIL_GAPS, TAIL_CHANCE = 3, 0.005
"""An empty tail is implausible if it is this many times the longest gap between bouts, and if
bouts that were scattered at random would leave it with less than this chance."""

Tell = Callable[[str], None]


def slack(frames: int, fps: float | None) -> float:
    """By how many frames an annotation's length may differ from its recording's."""
    moment = MOMENT_SECONDS * fps if fps else max(10, frames / 100)
    return max(MOMENT_FRAMES, min(moment, MOMENT_SHARE * frames))


@dataclass(frozen=True)
class Placing:
    annotation: Annotation
    about: Description
    fps: float | None
    end: float | None = None
    """The second at which the observation ends, if the metadata or `watched` says."""

    @property
    def scale(self) -> float:
        return self.annotation.frames_per_unit(self.fps)

    @property
    def stated_frames(self) -> int | None:
        """The recording's length, or else the observed part's, as far as the annotation tells."""
        stated = self.annotation.length or (self.annotation.span or (0, 0))[1]
        return to_frame(stated * self.scale) if stated else None

    @property
    def length(self) -> int:
        """The frames that the annotation reaches over."""
        return max(to_frame(self.annotation.end * self.scale), self.stated_frames or 0)

    def by_its_clock(self, frames: int) -> Placing:
        """A table's rows are taken for frames, unless only its time column fits the recording."""
        timed, rows = self.annotation.timed, self.stated_frames or 0
        if not (timed and self.fps):
            return self
        room, length = slack(frames, self.fps), (timed.span or (0, timed.end))[1] * self.fps
        rate = rows * self.fps / (length or 1)
        if abs(rows - frames) > room:
            if length <= frames + room:
                return replace(self, annotation=timed)
            counts_frames = any(abs(rate / pace - 1) < 0.05 for pace in (1, self.fps / 1000))
            if timed.span and not counts_frames:
                cause = (
                    f"its time column runs to {length / self.fps:,.1f} s, and its recording has "
                    f"{self._spoken(frames)}. Check the pairing and `fps`. If the times are "
                    "milliseconds, name the column `time (ms)`."
                )
                raise InputError(cause, timed.file)
            return self
        if rate > 1.5 and timed.span and abs(length - rows) > max(room, 0.05 * rows):
            cause = f"its time column has {rate:.4g} rows a second, where `fps` is {self.fps:g}."
            raise InputError(f"{cause} Correct `fps`.", timed.file)
        return self

    def labels(self, frames: int, classes: Sequence[str]) -> Labels:
        """(frames,) indices into `classes`. Gaps stay `GAP` if `other` is not among them."""
        annotation, scale = self.annotation, self.scale
        index = {name: i for i, name in enumerate(classes)}
        priority = [spelled_as(name, classes) for name in self.about.priority]
        labels = paint(annotation, frames, scale, index, priority)
        other = index.get(OTHER, GAP) if self.about.gaps == "other" else UNANNOTATED
        labels[labels == GAP] = other
        if annotation.span:
            first, last = (to_frame(edge * scale) for edge in annotation.span)
            labels[:first] = labels[last:] = UNANNOTATED
        return labels

    def check_length(self, frames: int, name: str, tell: Tell, stops_early: bool = False) -> None:
        """Report lengths that differ by a moment, and refuse those that differ by more.

        A file that `stops_early`, at its last tracked frame, need only reach the observation's end.
        """
        annotation, room = self.annotation, slack(frames, self.fps)
        length = self.length
        both = (
            f"it covers {self._spoken(length)}, and the recording {name} has {self._spoken(frames)}"
        )
        end = self.end * self.fps if self.end and self.fps else None
        by_rows = annotation.format == "per-frame"
        if by_rows and end and min(end, frames) > length + room:
            cause = f"{both}, annotated up to {self.end:g} s. If its rows are not frames, "
            raise InputError(cause + "give it a column `time`, in seconds.", annotation.file)
        if length == frames or (length < frames and not self.stated_frames):
            return

        other_rate = annotation.fps and self.fps and abs(annotation.fps / self.fps - 1) >= 0.01
        partial = self.end or self.about.gaps == "unannotated" or not annotation.length
        too_long = length > frames + room and not (stops_early and end and end <= frames + room)
        if too_long or (length < frames - room and not partial):
            advice = "Check the pairing and `fps`."
            if other_rate:
                advice = f"It states {annotation.fps:g} fps, where `fps` is {self.fps:g}."
            elif length < frames:
                advice += " If its rows are not frames, give it a column `time`." * by_rows
                advice += " If it is of the first part only, give its `end` in the metadata."
            elif stops_early and self.fps:
                advice += (
                    " SLEAP's files stop at the last tracked frame. If this one does, give "
                    f"{int(frames / self.fps)} as its `end` in the metadata."
                )
            raise InputError(f"{both}. {advice}", annotation.file)
        if length > frames:
            tell(f"{name}: cut {self._spoken(length - frames)} off the annotation, which is longer")
        elif annotation.span:
            tell(f"{name}: the last {self._spoken(frames - length)} are not annotated")
        elif length < frames - room:
            tell(f"{annotation.file}: {both}")

    def check_tail(self, first: int, frames: int, name: str) -> None:
        """Refuse an annotation that stops far short of its recording, with nothing to say why."""
        annotation, about = self.annotation, self.about
        known = annotation.span or self.end or about.watched == "all" or about.gaps == "unannotated"
        if known or not annotation.bouts:
            return
        bouts = sorted(annotation.bouts, key=attrgetter("start"))
        starts, ends = np.array([[b.start for b in bouts], [b.end for b in bouts]]) * self.scale
        reached = np.maximum.accumulate(ends)
        gap, tail = (starts - np.r_[first, reached[:-1]]).max(), frames - reached[-1]
        if tail <= max(MOMENT_SECONDS * (self.fps or 30), TAIL_GAPS * gap) or reached[-1] <= first:
            return
        share = (reached[-1] - first) / (frames - first)
        gapless = gap <= 1 and len(starts) > 2 and share < 1 - MOMENT_SHARE
        if gapless or share ** len(starts) < TAIL_CHANCE:
            raise InputError(
                f"its last bout ends after {self._spoken(to_frame(reached[-1]))}, but the "
                f"recording {name} has {self._spoken(frames)}. First check `fps`, and that its "
                f"times are in {annotation.unit}, or else set `units`. Then say what was watched: "
                "a part, by its `end` in the metadata or a table under `watched`, or "
                "`watched: all`.",
                annotation.file,
            )

    def keep_watched(
        self,
        labels: Labels,
        stretches: Sequence[tuple[float, float]],
        classes: Sequence[str],
        name: str,
        tell: Tell,
    ) -> Labels:
        assert self.fps
        fps, frames, table = self.fps, len(labels), self.about.watched
        for start, end in stretches:
            if start * fps > frames or end * fps > frames + slack(frames, fps):
                cause = (
                    f"{name} lasts {frames / fps:g} s, and has no part from {start:g} to {end:g}"
                )
                raise InputError(cause, table)
        kept = within(labels, stretches, fps)
        marked = np.isin(labels, [i for i, label in enumerate(classes) if label != OTHER])
        if (outside := np.count_nonzero(marked & (kept == UNANNOTATED))) > len(stretches):
            tell(f"{name}: left out {outside / fps:.1f} s of bouts that lie outside {table}")
        return kept

    def _spoken(self, count: int) -> str:
        return f"{count:,} frames" + (f" ({count / self.fps:,.1f} s)" if self.fps else "")
