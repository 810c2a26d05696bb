"""Tuning a decoder on votes for labels that the predictor has not learnt.

Only annotated recordings have a say. The others may differ from them in any way, and a study
exists to find out how.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from scipy.ndimage import maximum_filter1d

from boutline.core.progress import note
from boutline.data.labels import (
    UNANNOTATED,
    Labels,
    are_moments,
    find_bouts,
    joined_bouts,
    mean_bout_length,
    pool_labels,
)
from boutline.metrics.segments import OVERLAPS, score
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.decoder import LONGEST, BoutDecoder
from boutline.segmentation.decoding.lift import lifts
from boutline.segmentation.decoding.trials import DOUBTFUL, HeldOut, share_wrong, thirds
from boutline.segmentation.predictor import Predictor

MOST_STEPS = 1 << 15
"""Each setting is tried on about this many steps at most."""
WEIGHTS = (16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25)
"""The weights of the votes that are tried, from the least smoothing to the most."""
CLEAR = (0.0, 0.95, 0.9, 0.8, 0.7, 0.6)
"""The votes that are tried as clear, in the order of preference. At 0, no prior has any say."""
TOLERANCE = 0.5
"""A later choice must gain more than this many points of F1."""
OVERCONFIDENT = 5.0
"""If yielding to even the clearest votes costs this many points, no vote counts as clear."""
MISS = 20.0
"""The points of F1 that it costs for bouts to be too long or too short by a factor of e."""


def untuned_decoder(
    corpus: Corpus, labels: Mapping[str, Labels], *, scripts: bool = True
) -> BoutDecoder:
    """A script would pull the time budgets of groups together, so a study of groups has none."""
    steps = [pool_labels(known, corpus.window) for known in labels.values()]
    decoder = BoutDecoder.fit(steps, corpus.classes, scripts=scripts and not corpus.has_groups)
    rows = np.concatenate([known[known != UNANNOTATED] for known in labels.values()])
    return replace(decoder, shares=np.bincount(rows, minlength=corpus.classes) / len(rows))


def tuned(
    decoder: BoutDecoder, trials: Sequence[HeldOut], window: int = 1, few_bouts: int = 0
) -> BoutDecoder:
    """With the least help from the priors that these votes need. `window` rows are a step.

    The lift of a class with under `few_bouts` is not checked against its held-out time.
    """
    if not trials:
        return replace(decoder, script=0, weight=WEIGHTS[0], lift=np.ones(len(decoder.shares)))
    script = decoder.script if share_wrong(trials) > DOUBTFUL else 0
    if script:
        note("The labelled recordings follow a script, so doubtful steps lean to their shares.")
    decoder = replace(decoder, script=script, lift=lifts(decoder.shares, trials, few_bouts))

    truth, votes, evidence = [], [], []
    for trial in trials:
        near = maximum_filter1d(trial.labels != UNANNOTATED, window * LONGEST)
        rows = np.flatnonzero(near)[: window * max(LONGEST, MOST_STEPS // len(trials))]
        truth.append(trial.labels[rows])
        votes.append(trial.votes[rows])
        evidence.append(decoder.evidence(trial.votes, window)[rows])

    moments = are_moments(truth, window)

    def merit(found: Sequence[Labels]) -> float:
        return _f1(truth, found) - MISS * _length_miss(truth, found, moments)

    smoothed = {w: replace(decoder, weight=w).bouts(evidence, window) for w in WEIGHTS}
    weight = _first_of_the_best({w: merit(found) for w, found in smoothed.items()})
    yielded = {
        clear: [*map(replace(decoder, clear=clear).yielding, smoothed[weight], votes, strict=True)]
        for clear in ([max(CLEAR)] if moments else CLEAR)  # Moments cannot show a broken bout.
    }
    clear = _first_of_the_best({clear: _f1(truth, found) for clear, found in yielded.items()})
    if merit(yielded[max(CLEAR)]) < merit(smoothed[weight]) - OVERCONFIDENT:
        clear = 1.0
    return replace(decoder, weight=weight, clear=clear)


def _first_of_the_best(merits: Mapping[float, float]) -> float:
    return next(key for key, merit in merits.items() if merit >= max(merits.values()) - TOLERANCE)


def _f1(truth: Sequence[Labels], found: Sequence[Labels]) -> float:
    scores = score(zip(truth, found, strict=True))
    return fmean(scores[key] for key in OVERLAPS)


def _length_miss(truth: Sequence[Labels], found: Sequence[Labels], moments: bool) -> float:
    """By how much the bouts that were `found` are too long or too short, as a logarithm.

    It is far steadier than F1 on a few recordings, and is all that single moments can show.
    """
    if moments:
        return abs(math.log(mean_bout_length(found) / mean_bout_length(truth)))
    seen = [np.where(y == UNANNOTATED, y, labels) for y, labels in zip(truth, found, strict=True)]
    return abs(_typical_length(seen) - _typical_length(truth))


def _typical_length(labels: Sequence[Labels]) -> float:
    """The mean log length of the bout that a row lies in. Slivers hardly move it."""
    _, lengths = joined_bouts([find_bouts(known) for known in labels])
    return float(np.average(np.log(lengths), weights=lengths))


def fit_decoder(
    corpus: Corpus,
    labels: Mapping[str, Labels],
    fit_again: Callable[[int, Mapping[str, Labels]], Predictor],
) -> BoutDecoder:
    """A decoder for the method that `fit_again` trains, given a trial's number and its labels."""
    trials, window = [], corpus.window
    for number, (taught, held) in enumerate(thirds(labels, window), 1):
        predictor = fit_again(number, taught)
        for name, known in held.items():
            votes = predictor.probabilities(corpus.features[name], window).cpu().numpy()
            rows = votes if len(votes) == len(known) else votes.repeat(window, 0)[: len(known)]
            trials.append(HeldOut(rows, known))
    return tuned(untuned_decoder(corpus, labels), trials, window)
