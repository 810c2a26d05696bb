"""Cutting an observation that ran through several videos into a part for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from boutline.core.errors import InputError
from boutline.data.formats.annotation import Annotation
from boutline.data.study.files import StudyFiles
from boutline.data.study.placing import Placing, Tell, slack

CLOSE = 1.0
"""Seconds by which two reckonings of a video's start may differ."""


def part_of(annotation: Annotation, start: float, seconds: float) -> Annotation:
    """The `seconds` from `start` on, with times that count from there."""

    def moved(time: float) -> float:
        return min(max(0.0, time - start), seconds)

    inside = (b for b in annotation.bouts if b.end >= start and b.start < start + seconds)
    bouts = [bout._replace(start=moved(bout.start), end=moved(bout.end)) for bout in inside]
    span = annotation.span and (moved(annotation.span[0]), moved(annotation.span[1]))
    kept = [bout for bout in bouts if bout.start < bout.end or annotation.moments]
    return replace(annotation, bouts=kept, span=span, length=seconds)


def is_playlist(annotation: Annotation) -> bool:
    """An export that names one video may be of several, if it names only those with events."""
    return annotation.unit == "seconds" and bool(annotation.media[1:] or annotation.media_events)


@dataclass(frozen=True)
class Playlist:
    placing: Placing
    played: Sequence[str]
    """The recordings of its videos, in the order of playing."""
    study: StudyFiles
    frames: Callable[[str], int]
    fps: Callable[[str], float | None]

    def part(self, name: str, tell: Tell) -> Annotation:
        """The observation during one recording."""
        placing, annotation, matcher = self.placing, self.placing.annotation, self.study.matcher
        fitting = (v for v in annotation.media if name in (matcher.same(v) or matcher.near(v)))
        if (video := next(fitting, None)) is None:  # the recording is all the videos, joined
            return annotation
        if annotation.media[1:] and (lengths := annotation.media_lengths):
            place = annotation.media.index(video)
            return part_of(annotation, sum(lengths[:place]), lengths[place])
        frames = sum(map(self.frames, self.played))
        start = sum(map(self._seconds, self.played[: self.played.index(name)]))
        same_rate = annotation.fps and placing.fps and abs(annotation.fps / placing.fps - 1) < 0.01
        longer = (placing.stated_frames or 0) > frames + slack(frames, placing.fps)
        if annotation.media_events and same_rate and longer:
            start = self._start_among_unnamed(name, video, start)
            tell(f"{annotation.file.name}: {video} is taken to begin {start:g} s into its playlist")
        elif len(self.played) == 1:
            return annotation
        else:
            placing.check_length(frames, " + ".join(self.played), tell)
        return part_of(annotation, start, self._seconds(name))

    def _start_among_unnamed(self, name: str, video: str, earliest: float) -> float:
        """The videos without events are sought among the study's other recordings."""
        annotation, recordings = self.placing.annotation, list(self.study.sources)
        total, length = annotation.length or 0, self._seconds(name)
        unnamed = total - sum(map(self._seconds, self.played))
        others = [self._seconds(other) for other in recordings if other not in self.played]
        starts = [
            earliest,
            *accumulate(map(self._seconds, recordings[: recordings.index(name)][::-1])),
        ]
        if any(abs(unnamed - seconds) < CLOSE for seconds in [*others, sum(others)]):
            starts.append(earliest + unnamed)
        first, last = annotation.media_events[video]
        starts = [
            s for s in starts if s <= first + 0.05 and last - CLOSE <= s + length <= total + CLOSE
        ]
        if not starts or max(starts) - min(starts) > CLOSE:
            cause = (
                f"its videos last {total:g} s, but it names only those with events, which does "
                f"not tell when {video} ({length:g} s) began. Check the pairing and `fps`. "
                "If they are right, give the .boris project in place of this export."
            )
            raise InputError(cause, annotation.file)
        return starts[0]

    def _seconds(self, name: str) -> float:
        return self.frames(name) / self.placing.annotation.frames_per_unit(self.fps(name))
