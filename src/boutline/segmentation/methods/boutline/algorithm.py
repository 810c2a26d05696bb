"""The `boutline` method from top to bottom. `committee.py` has the predictor that it builds."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from boutline.data.labels import UNANNOTATED, Labels
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.trials import HeldOut, thirds
from boutline.segmentation.decoding.tuning import tuned, untuned_decoder
from boutline.segmentation.methods.boutline import BoutlineSettings
from boutline.segmentation.methods.boutline.committee import blend, earned_trust
from boutline.segmentation.methods.boutline.school import School
from boutline.segmentation.predictor import Decoded

FEW_BOUTS = 30
"""Networks learn fewer bouts than this by heart, and need the class's whole lift to find more."""


def fit(
    corpus: Corpus, labels: Mapping[str, Labels], settings: BoutlineSettings, context: Context
) -> Decoded:
    options, window = settings.boutline, corpus.window
    school = School.of(corpus, labels, settings, context)

    # 1. Committees that each do without a third of the labels, and train briefly, vote on it.
    views, truths, hasty = [], list[Labels](), replace(school, effort=0.5)
    for number, (taught, held) in enumerate(thirds(labels, window), 1):
        committee = hasty.committee(f"trial {number}", taught)
        views += [committee.both_views(corpus.features[name], window) for name in held]
        truths += held.values()

    # 2. Their votes say how far to trust the close-up, and how little smoothing will do.
    trust = earned_trust(views, truths, corpus.classes) * options.close_up
    trials = [
        HeldOut(blend(*view, trust).numpy(), y) for view, y in zip(views, truths, strict=True)
    ]
    untuned = untuned_decoder(corpus, labels, scripts=options.script)
    decoder, no_decoder = tuned(untuned, trials, window, FEW_BOUTS), replace(untuned, script=0)

    # 3. A committee learns all the labels.
    committee = replace(school.committee("round 0", labels), trust=trust)
    teachers, known = committee.networks, school.pooled(labels)

    # 4. It labels what nobody annotated. New networks learn those labels too, and join it.
    names = school.to_guess(known) if options.rounds else []
    lasting = [school.lasting_votes(committee, name) for name in names]
    guesser = decoder if options.decode else no_decoder
    for number in range(1, 1 + (options.rounds if names else 0)):
        votes = [
            blend(committee.in_context(school.steps[name], trees), close, trust).numpy()
            for name, (trees, close) in zip(names, lasting, strict=True)
        ]
        guesses = guesser.decode(votes, known=[known.get(name) for name in names])
        guessed = {
            name: np.where(corpus.untracked_steps(name), UNANNOTATED, guess)
            for name, guess in zip(names, guesses, strict=True)
        }
        students = school.networks(f"round {number}", known, guessed)
        if guesser.lift is not None:  # The guesses were lifted, and decoding will lift again.
            for bias in (student.last.bias.detach() for student in students):
                bias -= torch.from_numpy(guesser.lift).log().to(bias)
        committee = replace(committee, networks=[*teachers, *students])

    return Decoded(committee, decoder if settings.decodes else no_decoder)
