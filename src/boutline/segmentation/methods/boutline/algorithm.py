"""The `boutline` method from top to bottom. `committee.py` has the predictor that it builds."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import Array
from boutline.core.parallel import in_parallel
from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.devices import one_thread
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.trials import HeldOut, thirds
from boutline.segmentation.decoding.tuning import tuned, untuned_decoder
from boutline.segmentation.methods.boutline import BoutlineSettings
from boutline.segmentation.methods.boutline.committee import blend, earned_trust
from boutline.segmentation.methods.boutline.school import Course, School
from boutline.segmentation.predictor import Decoded

FEW_BOUTS = 30
"""Networks learn fewer bouts than this by heart, and need the class's whole lift to find more."""


@one_thread()
def fit(
    corpus: Corpus, labels: Mapping[str, Labels], settings: BoutlineSettings, context: Context
) -> Decoded:
    options, window = settings.boutline, corpus.window
    school = School.of(corpus, labels, settings, context)

    # 1. A committee learns all the labels. Others each do without a third, and train briefly.
    parts = list(thirds(labels, window))
    hasty = [Course(f"trial {n}", taught, effort=0.5) for n, (taught, _) in enumerate(parts, 1)]
    *tried, committee = school.committees(*hasty, Course("round 0", labels))

    # 2. Each of those votes on its third.
    views, truths = list[tuple[Tensor, Tensor]](), list[Labels]()
    for voter, (_, held) in zip(tried, parts, strict=True):
        rows = [corpus.features[name] for name in held]
        views += in_parallel(partial(voter.both_views, window=window), rows)
        truths += held.values()

    # 3. Their votes say how far to trust the close-up, and how little smoothing will do.
    trust = earned_trust(views, truths, corpus.classes) * options.close_up
    trials = [
        HeldOut(blend(*view, trust).numpy(), y) for view, y in zip(views, truths, strict=True)
    ]
    untuned = untuned_decoder(corpus, labels, scripts=options.script)
    decoder, no_decoder = tuned(untuned, trials, window, FEW_BOUTS), replace(untuned, script=0)
    committee = replace(committee, trust=trust)

    # 4. The committee labels what nobody annotated. New networks learn that too, and join it.
    teachers, known = committee.networks, school.pooled(labels)
    names = school.to_guess(known) if options.rounds else []
    lasting = dict(
        zip(names, in_parallel(partial(school.lasting_votes, committee), names), strict=True)
    )
    guesser = decoder if options.decode else no_decoder

    def votes_on(name: str) -> Array:
        trees, close = lasting[name]
        return blend(committee.in_context(school.steps[name], trees), close, trust).numpy()

    for number in range(1, 1 + (options.rounds if names else 0)):
        votes = list(in_parallel(votes_on, names))
        guesses = guesser.decode(votes, known=[known.get(name) for name in names])
        guessed = {
            name: np.where(corpus.untracked_steps(name), UNANNOTATED, guess)
            for name, guess in zip(names, guesses, strict=True)
        }
        students = school.students(f"round {number}", known, guessed)
        if guesser.lift is not None:  # The guesses were lifted, and decoding will lift again.
            for bias in (student.last.bias.detach() for student in students):
                bias -= torch.from_numpy(guesser.lift).log().to(bias)
        committee = replace(committee, networks=[*teachers, *students])

    return Decoded(committee, decoder if settings.decodes else no_decoder)
