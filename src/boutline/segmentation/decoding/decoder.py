"""From votes per step to bouts, by what the labelled recordings show of bouts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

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
from boutline.segmentation.decoding.script import balance, script_length
from boutline.segmentation.decoding.viterbi import Chain, viterbi

LONGEST = 96
"""Steps up to which a bout's length is log-normal. Beyond them its tail is geometric."""
WEIGHTS = 2.0 ** np.arange(-2, 5)
"""The weights that are tried for the votes, against the chain."""
SAMPLE = 1 << 14
"""Each weight is tried on about this many steps."""
TINY = 1e-12


@dataclass(frozen=True, eq=False)
class BoutDecoder:
    chain: Chain
    shares: Array
    """(classes,): each class's share of the labelled time."""
    script: int = 0
    """Recordings of this many steps or more are balanced towards `shares`. 0 means none."""
    weight: float = 0.0
    """The weight of the votes against the chain. At 0, each step takes its best vote."""

    @classmethod
    def fit(cls, labels: Sequence[Labels], classes: int, *, scripts: bool = True) -> "BoutDecoder":
        bouts = [find_bouts(known) for known in labels]
        kinds, lengths = joined_bouts(bouts)
        counts, time = np.bincount(kinds, None, classes), np.bincount(kinds, lengths, classes)
        chain = Chain(
            np.log(counts / counts.sum() + TINY),
            _transitions(bouts, counts),
            *_durations(kinds, np.log(bout_lengths(labels)), counts),
        )
        return cls(chain, time / time.sum(), script_length(labels) if scripts else 0)

    def adjusted(self, votes: Array) -> Array:
        """(steps, classes) `votes` less the classes that no label showed, leant to any script."""
        if not self.shares.all():
            votes = np.where(self.shares > 0, votes + TINY, 0)
            votes /= votes.sum(1, keepdims=True)
        return balance(votes, self.shares) if 0 < self.script <= len(votes) else votes

    def decode(self, votes: Sequence[Array]) -> list[Labels]:
        """Labels for each (steps, classes) array. A class that no label showed is never chosen."""
        if not self.weight:
            return [recording.argmax(1) for recording in votes]
        # Votes hold the classes' shares already, and so does the chain. Half of them is removed.
        prior = np.where(self.shares > 0, -np.log(self.shares + TINY) / 2, -1e4)
        evidence = [self.weight * (np.log(recording + TINY) + prior) for recording in votes]
        return viterbi(evidence, self.chain)

    def tuned(self, votes: Iterable[Array], labels: Sequence[Labels]) -> "BoutDecoder":
        """With the weight at which `votes` give bouts as long as those of `labels`.

        The votes are for other recordings, whose bouts may differ by chance or in truth. So a miss
        is counted in standard errors, a wide one costs little more than a fair one, and a weight
        below 1, which can erase clear bouts, is charged. Where `labels` are clips, the decoded
        bouts are cut into clips like them. Single moments show no bout, so they get the highest
        weight, which smooths least.
        """
        clips = None
        if are_clips(labels):
            watched = (find_bouts(np.minimum(known, 0)) for known in labels)
            clips = joined_bouts(list(watched))[1]
            if np.median(clips) < 2:
                return replace(self, weight=WEIGHTS[-1])
        sample: list[Array] = []
        for recording in votes:
            sample.append(recording[: SAMPLE // 4])
            if sum(map(len, sample)) >= SAMPLE:
                break
        wanted, error = _typical_length(labels)

        def cost(decoder: "BoutDecoder") -> float:
            decoded = decoder.decode(sample) if sample else []
            if clips is not None:
                decoded = [_cut(found, clips) for found in decoded]
            miss = _typical_length(decoded)[0] - wanted if sample else 0
            return float(np.log1p((miss / error) ** 2) + min(0, np.log(decoder.weight)) ** 2)

        return min((replace(self, weight=weight) for weight in WEIGHTS), key=cost)

    def arrays(self) -> dict[str, Array]:
        rest = {
            key: np.array(getattr(self, key), ndmin=1) for key in ("shares", "script", "weight")
        }
        return self.chain._asdict() | rest

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> "BoutDecoder":
        chain = Chain(*(arrays[key] for key in Chain._fields))
        return cls(chain, arrays["shares"], arrays["script"].item(), arrays["weight"].item())


def _cut(labels: Labels, lengths: Labels) -> Labels:
    """`labels` with an unannotated step after each of these lengths, over and over."""
    ends = np.resize(lengths, len(labels)).cumsum()
    return np.insert(labels, ends[ends < len(labels)], UNANNOTATED)


def _typical_length(labels: Iterable[Labels]) -> tuple[float, float]:
    """The mean log length of the bout that a step lies in, and its standard error.

    Slivers, which no model finds, hardly move it.
    """
    _, lengths = joined_bouts([find_bouts(known) for known in labels])
    shares, logs = lengths / lengths.sum(), np.log(lengths)
    mean = shares @ logs
    return mean, max(0.05, float(np.linalg.norm(shares * (logs - mean))))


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


def _durations(kinds: Labels, logs: Array, counts: Array) -> tuple[Array, Array]:
    """A log-normal for each class, which leans on all classes as far as it has few bouts."""
    mean = (np.bincount(kinds, logs, len(counts)) + logs.mean() / 2) / (counts + 1 / 2)
    squares = np.bincount(kinds, (logs - mean[kinds]) ** 2, len(counts))
    pooled = max(0.1, squares.sum() / max(1, len(logs) - np.count_nonzero(counts)))
    spread = np.sqrt((squares + 4 * pooled) / (counts + 4) * (1 + 1 / (counts + 1)))

    z = (np.log(np.arange(1.5, LONGEST))[:, None] - mean) / spread
    chances = np.diff(ndtr(z), axis=0, prepend=0, append=1)
    beyond = np.exp(mean + spread**2 / 2 + log_ndtr(spread - z[-1]) - log_ndtr(-z[-1]))
    leave = 1 / np.maximum(beyond - LONGEST + 1, 2)
    chances[-1] *= leave
    return np.log(chances + TINY), np.log1p(-leave)
