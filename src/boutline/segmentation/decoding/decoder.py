"""From votes per step to bouts, by what the labelled recordings show of bouts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr

from boutline.core.arrays import Array
from boutline.data.labels import (
    UNANNOTATED,
    Bouts,
    Labels,
    are_clips,
    bout_lengths,
    find_bouts,
    joined_bouts,
)
from boutline.segmentation.decoding.edges import overruled, place_edges
from boutline.segmentation.decoding.script import balance, script_length
from boutline.segmentation.decoding.viterbi import Chain, viterbi

LONGEST = 96
"""Steps up to which a bout's length is log-normal. Beyond them its tail is geometric."""
WIDE = 0.15
"""This share of each class's bouts may have any length."""
LEAST_VARIANCE, VARIANCE_IN_CLIPS = 0.1, 0.7
"""Of a bout's log length. Clips cut their bouts, and so hide how much the lengths vary."""
CERTAIN = 100.0
"""The evidence against every other class at a step whose label is known."""
TINY = 1e-12


@dataclass(frozen=True, eq=False)
class BoutDecoder:
    chain: Chain
    shares: Array
    """(classes,): each class's share of the labelled time."""
    script: int = 0
    """Recordings of this many steps or more are balanced towards `shares`. 0 means none."""
    weight: float = 0.0
    """The weight of the votes against the chain. At 0, each takes its best class."""
    lift: Array | None = None
    """(classes,) factors that make up for a class's rarity. If None, the root of its rarity."""
    clear: float = 1.0
    """A vote above this overrules the chain and the script."""

    @classmethod
    def fit(cls, labels: Sequence[Labels], classes: int, *, scripts: bool = True) -> BoutDecoder:
        """What (steps,) `labels` show of bouts. `tuning.tuned` then weighs that against votes."""
        bouts = [find_bouts(known) for known in labels]
        kinds, lengths = joined_bouts(bouts)
        counts, time = np.bincount(kinds, None, classes), np.bincount(kinds, lengths, classes)
        variance = VARIANCE_IN_CLIPS if are_clips(labels) else LEAST_VARIANCE
        chain = Chain(
            np.log(counts / counts.sum() + TINY),
            _transitions(bouts, counts),
            *_durations(kinds, np.log(bout_lengths(labels)), counts, variance),
        )
        return cls(chain, time / time.sum(), script_length(labels) if scripts else 0)

    def adjusted(self, votes: Array, window: int = 1) -> Array:
        """`votes` less the classes that no label showed, and leant to any script."""
        if not self.shares.all():
            votes = np.where(self.shares > 0, votes + TINY, 0)
            votes /= votes.sum(1, keepdims=True)
        return balance(votes, self.shares) if 0 < self.script * window <= len(votes) else votes

    def decode(
        self, votes: Sequence[Array], window: int = 1, known: Sequence[Labels | None] = ()
    ) -> list[Labels]:
        """A label for each row of each (rows, classes) array, where `window` rows are a step.

        The bouts keep to any (steps,) labels that are `known`. A class that no label showed is
        never chosen.
        """
        if not self.weight:
            return [self.adjusted(recording, window).argmax(1) for recording in votes]
        evidence = [self.evidence(recording, window) for recording in votes]
        found = self.bouts(evidence, window, known)
        return [self.yielding(labels, raw) for labels, raw in zip(found, votes, strict=True)]

    def evidence(self, votes: Array, window: int) -> Array:
        """(rows, classes) logarithms. Half of the lift follows the script, which would undo it."""
        before, after = np.ones(1, votes.dtype), (self.shares + TINY) ** -0.5
        if self.lift is not None:
            before = after = self.lift**0.5
        bias = np.where(self.shares > 0, np.log(after), -1e4)
        evidence: Array = np.log(self.adjusted(votes * before, window) + TINY) + bias
        return evidence

    def bouts(
        self, evidence: Sequence[Array], window: int, known: Sequence[Labels | None] = ()
    ) -> list[Labels]:
        """The best bouts by the chain, step by step, with their edges moved to the best rows."""
        steps = [self.weight * _step_means(rows, window) for rows in evidence]
        for scores, labels in zip(steps, known, strict=False):
            if labels is not None:
                others = labels[:, None] != np.arange(len(self.shares))
                scores -= CERTAIN * (others & (labels != UNANNOTATED)[:, None])
        found = zip(viterbi(steps, self.chain), evidence, strict=True)
        return [place_edges(labels, rows, window) for labels, rows in found]

    def yielding(self, labels: Labels, votes: Array) -> Labels:
        """Evidence beats priors: `labels`, except where the `votes` are clear."""
        if self.lift is None or self.clear >= 1:
            return labels
        return overruled(labels, votes * self.lift * (self.shares > 0), self.clear)

    def arrays(self) -> dict[str, Array]:
        keys = ["shares", "script", "weight", *([] if self.lift is None else ["lift", "clear"])]
        return self.chain._asdict() | {key: np.array(getattr(self, key), ndmin=1) for key in keys}

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> BoutDecoder:
        chain = Chain(*(arrays[key] for key in Chain._fields))
        numbers = {
            key: arrays[key].item() for key in ("script", "weight", "clear") if key in arrays
        }
        return cls(chain, arrays["shares"], lift=arrays.get("lift"), **numbers)


def _step_means(rows: Array, window: int) -> Array:
    means: Array = np.add.reduceat(rows, np.arange(0, len(rows), window)) / window
    return means


def _transitions(bouts: Sequence[Bouts], counts: Array) -> Array:
    """What followed each class, with two more transitions shared out by the classes' counts."""
    others = counts * (1 - np.eye(len(counts)))
    table = 2 * others / others.sum(1, keepdims=True).clip(1)
    for found in bouts:
        touching = found.starts[1:] == found.ends[:-1]
        np.add.at(table, (found.labels[:-1][touching], found.labels[1:][touching]), 1)
    result: Array = np.log(table / table.sum(1, keepdims=True).clip(1) + TINY)
    np.fill_diagonal(result, -np.inf)
    return result


def _durations(
    kinds: Labels, logs: Array, counts: Array, least_variance: float
) -> tuple[Array, Array]:
    """A log-normal for each class, which leans on all classes as far as it has few bouts."""
    mean = (np.bincount(kinds, logs, len(counts)) + logs.mean() / 2) / (counts + 1 / 2)
    squares = np.bincount(kinds, (logs - mean[kinds]) ** 2, len(counts))
    pooled = max(least_variance, squares.sum() / max(1, len(logs) - np.count_nonzero(counts)))
    variance = np.maximum((squares + 4 * pooled) / (counts + 4), least_variance)
    spread = np.sqrt(variance * (1 + 1 / (counts + 1)))

    z = (np.log(np.arange(1.5, LONGEST))[:, None] - mean) / spread
    chances = np.diff(ndtr(z), axis=0, prepend=0, append=1)
    beyond = np.exp(mean + spread**2 / 2 + log_ndtr(spread - z[-1]) - log_ndtr(-z[-1]))
    leave = 1 / np.maximum(beyond - LONGEST + 1, 2)
    any_length = 1 / np.arange(1, LONGEST + 1)[:, None]
    chances = (1 - WIDE) * chances + WIDE * any_length / any_length.sum()
    chances[-1] *= leave
    return np.log(chances + TINY), np.log1p(-leave)
