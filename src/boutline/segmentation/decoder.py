"""From votes per step to bouts, by what the labelled recordings show of bouts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr, ndtr

from boutline.data.recording import Array, Labels
from boutline.metrics.segments import Segments, segments
from boutline.segmentation.script import balance, script_length
from boutline.segmentation.viterbi import Chain, viterbi

LONGEST = 96
"""Steps up to which a bout's length is log-normal. Beyond them its tail is geometric."""
WEIGHTS = 2.0 ** np.arange(-2, 5)
"""Those that are tried for the votes, against the chain."""
SAMPLE = 1 << 14
"""Steps on which each is tried."""
TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Decoder:
    chain: Chain
    shares: Array
    """(classes,) of the labelled time."""
    script: int = 0
    """Recordings of this many steps or more are balanced towards `shares`. 0 means none."""
    weight: float = 0.0
    """Of the votes against the chain. At 0, each step takes its best vote."""

    @classmethod
    def fit(cls, labels: Sequence[Labels], classes: int, *, scripts: bool = True) -> "Decoder":
        bouts = [segments(own) for own in labels]
        kinds = np.concatenate([own.labels for own in bouts])
        lengths = _lengths(bouts)
        counts, time = np.bincount(kinds, None, classes), np.bincount(kinds, lengths, classes)
        chain = Chain(
            np.log(counts / counts.sum() + TINY),
            _transitions(bouts, counts),
            *_durations(kinds, np.log(lengths), counts),
        )
        return cls(chain, time / time.sum(), script_length(labels) if scripts else 0)

    def balanced(self, votes: Array) -> Array:
        return balance(votes, self.shares) if 0 < self.script <= len(votes) else votes

    def decode(self, votes: Sequence[Array]) -> list[Labels]:
        """Labels for each (steps, classes) array. A class that no label showed is never chosen."""
        if not self.weight:
            return [own.argmax(1) for own in votes]
        # Votes hold the classes' shares already, and so does the chain. Half of them is removed.
        prior = np.where(self.shares > 0, -np.log(self.shares + TINY) / 2, -1e4)
        return viterbi([self.weight * (np.log(own + TINY) + prior) for own in votes], self.chain)

    def tuned(self, votes: Iterable[Array], labels: Sequence[Labels]) -> "Decoder":
        """With the weight at which `votes` give bouts as long as those of `labels`.

        The votes are for other recordings, whose bouts may differ by chance or in truth. So a miss
        is counted in standard errors, a wide one costs little more than a fair one, and a weight
        below 1, which can erase clear bouts, is charged.
        """
        sample: list[Array] = []
        for own in votes:
            if sum(map(len, sample)) < SAMPLE:
                sample.append(own[: SAMPLE // 4])
        wanted, error = _typical_length(labels)

        def cost(decoder: "Decoder") -> float:
            miss = _typical_length(decoder.decode(sample))[0] - wanted if sample else 0
            return float(np.log1p((miss / error) ** 2) + min(0, np.log(decoder.weight)) ** 2)

        return min((replace(self, weight=weight) for weight in WEIGHTS), key=cost)

    def arrays(self) -> dict[str, Array]:
        own = {key: np.array(getattr(self, key), ndmin=1) for key in ("shares", "script", "weight")}
        return self.chain._asdict() | own

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> "Decoder":
        chain = Chain(*(arrays[key] for key in Chain._fields))
        return cls(chain, arrays["shares"], arrays["script"].item(), arrays["weight"].item())


def _lengths(bouts: Iterable[Segments]) -> Array:
    return np.concatenate([own.ends - own.starts for own in bouts])


def _typical_length(labels: Iterable[Labels]) -> tuple[float, float]:
    """The mean log length of the bout that a step lies in, and its standard error.

    Slivers, which no model finds, hardly move it.
    """
    lengths = _lengths(map(segments, labels))
    shares, logs = lengths / lengths.sum(), np.log(lengths)
    mean = shares @ logs
    return mean, max(0.05, float(np.linalg.norm(shares * (logs - mean))))


def _transitions(bouts: Sequence[Segments], counts: Array) -> Array:
    """What followed each class, with two more transitions shared out by the classes' counts."""
    others = counts * (1 - np.eye(len(counts)))
    table = 2 * others / others.sum(1, keepdims=True).clip(1)
    for own in bouts:
        touching = own.starts[1:] == own.ends[:-1]
        np.add.at(table, (own.labels[:-1][touching], own.labels[1:][touching]), 1)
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
