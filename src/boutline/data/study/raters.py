"""Several people's annotations of one recording: telling them apart, and how far they agree."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from boutline.data.formats.annotation import OTHER, UNSEEN, Annotation, Bout
from boutline.data.formats.table import has_words, key
from boutline.data.labels import UNANNOTATED, Labels
from boutline.data.study.description import Description

ALIKE = 0.5
"""Two streams are taken for raters if this share of the labelled time is the same in both."""


class Agreement(NamedTuple):
    raters: tuple[str, str]
    recordings: int
    accuracy: float
    """The percentage of the frames that both annotated on which they agree."""
    kappa: float
    """Cohen's, which is 0 for agreement by chance."""


def by_stream(annotation: Annotation, about: Description) -> list[Annotation]:
    """An annotation for each stream, if the streams are raters. Otherwise, the one."""
    if len(annotation.streams) < 2 or about.stream or about.subjects:
        return [annotation]
    streams = {s: [b for b in annotation.bouts if b.stream == s] for s in annotation.streams}
    chosen = any(has_words(stream, rater) for stream in streams for rater in about.rater)
    if not (chosen or any(_alike(*pair) for pair in combinations(streams.values(), 2))):
        return [annotation]
    return [
        replace(annotation, bouts=bouts, rater=s or "(unnamed)") for s, bouts in streams.items()
    ]


def named(versions: Sequence[Annotation]) -> list[Annotation]:
    """One recording's annotations, each with a rater: the words that only its place has."""
    words = [place_of(version).split() for version in versions]
    shared = set.intersection(*map(set, words))
    return [
        replace(
            version,
            rater=version.rater
            or " ".join(dict.fromkeys(w for w in own if w not in shared))
            or version.file.name,
        )
        for version, own in zip(versions, words, strict=True)
    ]


def signed(annotation: Annotation) -> str:
    """Its rater, or else all the names in which one may stand."""
    return annotation.rater or " ".join([place_of(annotation), *annotation.streams])


def place_of(annotation: Annotation) -> str:
    return key(f"{annotation.file.parent.name} {annotation.file.stem} {annotation.title}")


def agreement(raters: tuple[str, str], pairs: Sequence[tuple[Labels, Labels]]) -> Agreement:
    """Over the frames that both annotated, in each recording's pair of labels."""
    first, second = (np.concatenate(side) for side in zip(*pairs, strict=True))
    both = (first != UNANNOTATED) & (second != UNANNOTATED)
    first, second = first[both], second[both]
    size = int(max(first.max(), second.max())) + 1
    observed = (first == second).mean()
    chance = np.bincount(first, None, size) @ np.bincount(second, None, size) / len(first) ** 2
    kappa = (observed - chance) / (1 - chance) if chance < 1 else np.nan
    return Agreement(raters, len(pairs), 100 * float(observed), float(kappa))


def _alike(first: list[Bout], second: list[Bout]) -> bool:
    """Whether two streams mostly mark the same behaviours at the same times."""
    marked = [[b for b in bouts if b.label not in (UNSEEN, OTHER)] for bouts in (first, second)]
    times = [sum(bout.end - bout.start for bout in bouts) for bouts in marked]
    together = 0.0
    for label in {bout.label for bout in marked[0]} & {bout.label for bout in marked[1]}:
        edges = np.array([(b.start, b.end) for bouts in marked for b in bouts if b.label == label])
        order = edges.ravel().argsort()
        running = np.where(order % 2, -1, 1).cumsum()
        together += np.diff(edges.ravel()[order])[running[:-1] > 1].sum()
    return together > ALIKE * max(times)
