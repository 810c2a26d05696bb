"""The time scale of UBoCo and SBoCo: how many rows are averaged into one step.

Their kernel, gap and shortest part are counted in steps, and suit events of a few steps each, as
on Kinetics-GEBD. Where events last far longer, the parser cuts each of them into many.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from boutline.boundaries.finding import examine
from boutline.data.recording import Recording
from boutline.data.truth import Truth

STEPS_PER_EVENT = 8
MOST_RECORDINGS = 100
"""An evenly spaced part of the recordings is enough to see how long events last."""


def rows_per_step(recordings: Sequence[Recording], truths: Mapping[str, Truth]) -> int:
    """From the true boundaries where there are any, and else from those found with no model."""
    rows = events = 0.0
    for recording in recordings[:: 1 + len(recordings) // MOST_RECORDINGS]:
        if truth := truths.get(recording.name):
            unannotated = sum(end - start for start, end in truth.unannotated)
            rows += len(recording) * (1 - unannotated / truth.duration)
            events += 1 + np.mean([len(times) for times in truth.raters])
        else:
            rows += len(recording)
            events += 1 + len(examine(recording, None, 0).boundaries.times)
    return max(1, round(rows / events / STEPS_PER_EVENT))
