"""Trials: fitting without a third of the labels, to see how reliable the votes on it are."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import (
    UNANNOTATED,
    Labels,
    is_annotated,
    pool_labels,
)

ENOUGH_STEPS = 2000
"""No further third is held out once this many steps have been."""
COMMON = 0.05
"""The share of the labels from which a class counts as common."""
DOUBTFUL = 0.2
"""Votes are doubtful if more than this share of them is wrong. Only then is a script used."""

Part = dict[str, Labels]


class HeldOut(NamedTuple):
    votes: Array
    """(time, classes) for one recording."""
    labels: Labels
    """(time,): those that the voter had not learnt."""


def thirds(labels: Mapping[str, Labels], window: int) -> Iterator[tuple[Part, Part]]:
    """The (rows,) labels to learn and those to hold out, for each third of the annotated steps.

    A third is unbroken, so that it shares as few recordings and bouts with the rest as it can. But
    a common class that lies within one third is parted too, or no trial could have learnt it.
    """
    pooled = [pool_labels(known, window) for known in labels.values()]
    steps = np.concatenate(pooled)
    total = int((steps != UNANNOTATED).sum())
    third = (np.cumsum(steps != UNANNOTATED) - 1).clip(0) * 3 // max(1, total)
    for label in np.unique(steps[steps != UNANNOTATED]):
        places = np.flatnonzero(steps == label)
        if len(places) > COMMON * total and not np.ptp(third[places]):
            third[places] = np.arange(len(places)) * 3 // len(places)
    each = np.split(third, np.cumsum([len(known) for known in pooled])[:-1])
    third_of = {n: t.repeat(window)[: len(labels[n])] for n, t in zip(labels, each, strict=True)}

    def part(wanted: set[int]) -> Part:
        inside = {name: np.isin(rows, list(wanted)) for name, rows in third_of.items()}
        kept = {name: np.where(inside[name], y, UNANNOTATED) for name, y in labels.items()}
        return {name: known for name, known in kept.items() if is_annotated(known)}

    for done, held in enumerate((1, 0, 2) if total >= 3 else ()):
        if done * total < 3 * ENOUGH_STEPS:
            yield part({0, 1, 2} - {held}), part({held})


def annotated(trials: Sequence[HeldOut]) -> tuple[Labels, Array]:
    """The held-out labels of all trials, and the (labels, classes) votes on them."""
    labels = np.concatenate([y[y != UNANNOTATED] for _, y in trials])
    return labels, np.concatenate([votes[y != UNANNOTATED] for votes, y in trials])


def share_wrong(trials: Sequence[HeldOut]) -> float:
    labels, votes = annotated(trials)
    return float((labels != votes.argmax(1)).mean())
