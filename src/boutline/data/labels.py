"""Labels on a track, and the bouts that they form.

Labels are partial by nature. A whole recording, some clips and single moments all take the same
form: a class index for each frame that somebody looked at, and `UNANNOTATED` for the others.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boutline.core.arrays import resample

Labels = NDArray[np.integer[Any]]

UNANNOTATED = -1
"""The label of a frame that nobody annotated."""
UNTRACKED = "untracked"
"""What a prediction calls a frame in which the animals could not be seen. It is no behaviour."""
MAIN_TRACK = "behaviour"
"""The name of the track in a dataset that has only one."""
MOSTLY_WHOLE = 0.8
"""Labels count as clips if a lower share of their bouts is free of unannotated neighbours."""


@dataclass(frozen=True)
class Track:
    """Classes that exclude each other. Behaviours that may overlap lie on different tracks."""

    classes: tuple[str, ...]
    ignore: tuple[str, ...] = ()
    """The classes that are left out of Edit and F1, unless the user says otherwise."""

    @property
    def ignored_indices(self) -> list[int]:
        return [index for index, name in enumerate(self.classes) if name in self.ignore]


class Bouts(NamedTuple):
    """Unbroken stretches of one label. Each array is (bouts,), and a bout covers [start, end)."""

    labels: Labels
    starts: Labels
    ends: Labels
    start_seen: NDArray[np.bool_]
    """Whether the frame before is annotated. If it is not, the bout may have begun earlier."""
    end_seen: NDArray[np.bool_]
    """Whether the frame after is annotated. If it is not, the bout may have gone on."""

    @property
    def lengths(self) -> Labels:
        return self.ends - self.starts


def run_edges(labels: Labels) -> tuple[Labels, Labels]:
    """Where each run of equal labels starts and ends, also the runs that are not annotated."""
    starts = np.flatnonzero(np.r_[len(labels) > 0, labels[1:] != labels[:-1]])
    return starts, np.r_[starts, len(labels)][1:]


def find_bouts(labels: Labels, ignore: Collection[int] = ()) -> Bouts:
    """The bouts of `labels`. Leaving out an ignored class does not join its neighbours."""
    starts, ends = run_edges(labels)
    classes = labels[starts]
    annotated = np.zeros(len(classes) + 2, bool)  # with the time before and after the recording
    annotated[1:-1] = classes != UNANNOTATED
    keep = annotated[1:-1] & ~np.isin(classes, list(ignore))
    return Bouts(classes[keep], starts[keep], ends[keep], annotated[:-2][keep], annotated[2:][keep])


def joined_bouts(recordings: Sequence[Bouts]) -> tuple[Labels, Labels]:
    """The labels and the lengths of all bouts of several recordings."""
    labels = np.concatenate([bouts.labels for bouts in recordings])
    return labels, np.concatenate([bouts.lengths for bouts in recordings])


def are_clips(recordings: Iterable[Labels]) -> bool:
    """Whether these are short stretches or moments, rather than recordings with the odd hole."""
    whole = total = 0
    for labels in recordings:
        bouts = find_bouts(labels)
        start_known = bouts.start_seen | (bouts.starts == 0)
        end_known = bouts.end_seen | (bouts.ends == len(labels))
        whole, total = whole + int((start_known & end_known).sum()), total + len(start_known)
    return whole < MOSTLY_WHOLE * total


def are_moments(recordings: Iterable[Labels], window: int = 1) -> bool:
    """Whether most annotated stretches are a single step of `window` frames, and show no bout."""
    _, lengths = joined_bouts([find_bouts(np.minimum(known, 0)) for known in recordings])
    return bool(np.median(lengths) <= window)


def bout_lengths(recordings: Collection[Labels]) -> NDArray[np.float64]:
    """Each bout's length. In clips, an estimate is added for what was cut off.

    A class's mean length is its time over its number of bouts, where a seen edge is half a bout.
    """
    found = [find_bouts(known) for known in recordings]
    labels, lengths = joined_bouts(found)
    if not are_clips(recordings):
        return lengths.astype(float)
    seen = np.concatenate([bouts.start_seen / 2 + bouts.end_seen / 2 for bouts in found])
    prior = mean_bout_length(recordings)
    means = (np.bincount(labels, lengths) + prior / 2) / (np.bincount(labels, seen) + 1 / 2)
    completed: NDArray[np.float64] = lengths + (1 - seen) * means[labels]
    return completed


def mean_bout_length(recordings: Iterable[Labels]) -> float:
    """The likeliest one, given how often an annotated frame's label is that of the next such.

    The farther apart two frames are, the likelier it is that a bout has ended between them. So
    even single moments show how long bouts last.
    """
    places = [(np.flatnonzero(known != UNANNOTATED), known) for known in recordings]
    gaps = np.concatenate([np.diff(frames) for frames, _ in places])
    same = np.concatenate([np.diff(known[frames]) == 0 for frames, known in places])
    counts = np.bincount(np.concatenate([known[frames] for frames, known in places]))
    by_chance = min(0.99, float(np.square(counts / counts.sum()).sum()))
    cases, times = np.unique(2 * gaps + same, return_counts=True)
    means = np.geomspace(1, max(len(known) for _, known in places), 200)[:, None]
    differ = -np.expm1(-(cases // 2) / (means * (1 - by_chance))) * (1 - by_chance)
    likelihoods = np.log(np.where(cases % 2, 1 - differ, differ)) @ times
    # Of the lengths that fit about as well as the best, the middle one is the safest.
    return float(np.median(means[likelihoods >= likelihoods.max() - 1]))


def resample_labels(labels: Labels, rows: int) -> Labels:
    """`labels` at another rate. No clip or moment is lost between two rows."""
    if rows >= len(labels) or not are_clips([labels]):
        return resample(labels, rows)
    found = resample(labels, rows)
    frames = np.flatnonzero(labels != UNANNOTATED)
    places = (2 * frames + 1) * rows // (2 * len(labels))
    free = found[places] == UNANNOTATED
    found[places[free]] = labels[frames[free]]
    return found


def fill_steps(labels: Labels, window: int) -> Labels:
    """Label all `window` rows of a step that is partly annotated, so that pooling keeps it."""
    counts = _counts(labels, window)[:, 1:]
    if not counts.size:
        return labels
    steps = np.where(counts.any(1), counts.argmax(1), UNANNOTATED).astype(labels.dtype)
    return np.where(labels == UNANNOTATED, steps.repeat(window)[: len(labels)], labels)


def is_annotated(labels: Labels) -> bool:
    """Whether any frame has a class."""
    return bool((labels != UNANNOTATED).any())


def pool_labels(labels: Labels, window: int) -> Labels:
    """(steps,): the commonest label of each `window` rows."""
    pooled: Labels = _counts(labels, window).argmax(1) - 1
    return pooled


def _counts(labels: Labels, window: int) -> Labels:
    """(steps, 1 + classes): each step's rows that are unannotated, and those of each class."""
    steps, kinds = -(-len(labels) // window), int(labels.max()) + 2
    cells = np.arange(len(labels)) // window * kinds + labels + 1
    return np.bincount(cells, minlength=steps * kinds).reshape(steps, kinds)
