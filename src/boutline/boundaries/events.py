"""What every way of finding boundaries returns."""

from dataclasses import dataclass, replace

import numpy as np

from boutline.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Boundaries:
    """Boundaries in order of time."""

    times: Array
    """Seconds from the start, or steps when they come straight from a parser."""
    strengths: Array
    """The parser's score. Higher is more abrupt."""
    levels: Array
    """Depth in the recursion: 1 cuts the whole recording, 2 cuts one of its two parts, ..."""

    @classmethod
    def at(cls, steps: Array, scores: Array) -> Boundaries:
        """The boundaries at `steps`, from a parser that has no recursion."""
        return cls(steps, scores[steps], np.ones(len(steps), int))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, chosen: Array | slice) -> Boundaries:
        return Boundaries(self.times[chosen], self.strengths[chosen], self.levels[chosen])

    def timed(self, times: Array) -> Boundaries:
        return replace(self, times=times)
