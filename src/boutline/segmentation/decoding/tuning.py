"""Tuning a decoder on votes for labels that the predictor has not learnt.

Only annotated recordings have a say. The others may differ from them in any way, and a study
exists to find out how.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from boutline.core.arrays import Array
from boutline.core.progress import note
from boutline.data.labels import (
    UNANNOTATED,
    Labels,
    are_moments,
    find_bouts,
    is_annotated,
    joined_bouts,
    mean_bout_length,
    pool_labels,
)
from boutline.metrics.segments import OVERLAPS, score
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.decoder import LONGEST, BoutDecoder
from boutline.segmentation.predictor import Predictor

ENOUGH_STEPS = 2000
"""No further third is held out once this many steps have been."""
MOST_STEPS = 1 << 15
"""Each setting is tried on about this many steps at most."""
WEIGHTS = (16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25)
"""The weights of the votes that are tried, from the least smoothing to the most."""
CLEAR = (0.0, 0.95, 0.9, 0.8, 0.7, 0.6)
"""The votes that are tried as clear, in the order of preference. At 0, no prior has any say."""
TOLERANCE = 0.5
"""A later choice must gain more than this many points of F1."""
MISS = 20.0
"""The points of F1 that it costs for bouts to be too long or too short by a factor of e."""
DOUBTFUL = 0.2
"""Votes are doubtful if more than this share of them is wrong. Only then is a script used."""
MOST_LIFT = 50.0
"""The limit for doubtful votes. It falls to 1 as the votes become reliable."""

Part = dict[str, Labels]


class HeldOut(NamedTuple):
    votes: Array
    """(time, classes) for one recording."""
    labels: Labels
    """(time,): those that the voter had not learnt."""


def thirds(labels: Mapping[str, Labels], window: int) -> Iterator[tuple[Part, Part]]:
    """The (rows,) labels to learn and those to hold out, for each third of the annotated steps.

    A third is unbroken, so that it shares as few recordings and bouts with the rest as it can.
    """
    annotated = {name: pool_labels(y, window) != UNANNOTATED for name, y in labels.items()}
    total, before, third_of = sum(int(steps.sum()) for steps in annotated.values()), 0, {}
    for name, steps in annotated.items():
        counted = before + np.cumsum(steps)
        third_of[name] = ((counted - 1).clip(0) * 3 // total).repeat(window)[: len(labels[name])]
        before = counted[-1]

    def part(wanted: set[int]) -> Part:
        inside = {name: np.isin(third, list(wanted)) for name, third in third_of.items()}
        kept = {name: np.where(inside[name], y, UNANNOTATED) for name, y in labels.items()}
        return {name: known for name, known in kept.items() if is_annotated(known)}

    for done, third in enumerate((1, 0, 2) if total >= 3 else ()):
        if done * total < 3 * ENOUGH_STEPS:
            yield part({0, 1, 2} - {third}), part({third})


def untuned_decoder(
    corpus: Corpus, labels: Mapping[str, Labels], *, scripts: bool = True
) -> BoutDecoder:
    steps = [pool_labels(known, corpus.window) for known in labels.values()]
    decoder = BoutDecoder.fit(steps, corpus.classes, scripts=scripts)
    rows = np.concatenate([known[known != UNANNOTATED] for known in labels.values()])
    return replace(decoder, shares=np.bincount(rows, minlength=corpus.classes) / len(rows))


def tuned(decoder: BoutDecoder, trials: Sequence[HeldOut], window: int = 1) -> BoutDecoder:
    """With the least help from the priors that these votes need. `window` rows are a step."""
    if not trials:
        return replace(decoder, script=0, weight=WEIGHTS[0], lift=np.ones(len(decoder.shares)))
    labels = np.concatenate([y[y != UNANNOTATED] for _, y in trials])
    likeliest = np.concatenate([votes[y != UNANNOTATED].argmax(1) for votes, y in trials])
    script = decoder.script if (labels != likeliest).mean() > DOUBTFUL else 0
    if script:
        note("The labelled recordings follow a script, so doubtful steps lean to their shares.")
    decoder = replace(decoder, script=script, lift=_lift(decoder.shares, labels, likeliest))

    truth, votes, evidence = [], [], []
    for trial in trials:
        near = maximum_filter1d(trial.labels != UNANNOTATED, window * LONGEST)
        rows = np.flatnonzero(near)[: window * max(LONGEST, MOST_STEPS // len(trials))]
        truth.append(trial.labels[rows])
        votes.append(trial.votes[rows])
        evidence.append(decoder.evidence(trial.votes, window)[rows])

    moments = are_moments(truth, window)
    found = {weight: replace(decoder, weight=weight).bouts(evidence, window) for weight in WEIGHTS}
    weight = _first_of_the_best(
        {w: _f1(truth, y) - MISS * _length_miss(truth, y, moments) for w, y in found.items()}
    )
    decoders = {clear: replace(decoder, weight=weight, clear=clear) for clear in CLEAR}
    if moments:  # They cannot show that a bout was broken up.
        return decoders[max(CLEAR)]
    merits = {c: _f1(truth, [*map(d.yielding, found[weight], votes)]) for c, d in decoders.items()}
    return decoders[_first_of_the_best(merits)]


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


def _lift(shares: Array, truth: Labels, found: Labels) -> Array:
    """A predictor that is unsure of a class falls back on its rarity, and then finds too little.

    So a class's rarity is undone to the power of 1 − F1, by the held-out labels that were `found`.
    """
    true, said, right = (
        np.bincount(y, None, len(shares)) for y in (truth, found, truth[truth == found])
    )
    doubt = 1 - 2 * right / (true + said).clip(1)
    rarity = shares.max() / np.where(shares > 0, shares, shares.max())
    most = np.interp((truth != found).mean(), [0, DOUBTFUL], [1, MOST_LIFT])
    lift: Array = np.minimum(rarity**doubt, most)
    return lift


def fit_decoder(
    corpus: Corpus,
    labels: Mapping[str, Labels],
    fit_again: Callable[[int, Mapping[str, Labels]], Predictor],
    most_fits: int = 3,
) -> BoutDecoder:
    """A decoder for the method that `fit_again` trains, given a trial's number and its labels."""
    trials, window = [], corpus.window
    for number, (taught, held) in zip(range(most_fits), thirds(labels, window), strict=False):
        predictor = fit_again(number + 1, taught)
        for name, known in held.items():
            votes = predictor.probabilities(corpus.features[name], window).cpu().numpy()
            rows = votes if len(votes) == len(known) else votes.repeat(window, 0)[: len(known)]
            trials.append(HeldOut(rows, known))
    return tuned(untuned_decoder(corpus, labels), trials, window)
