"""Tuning a decoder on recordings whose labels the predictor has not learnt."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from boutline.core.progress import note
from boutline.data.labels import Labels, is_annotated, pool_labels
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.decoder import BoutDecoder
from boutline.segmentation.predictor import Predictor

MOST_UNLABELLED_STEPS = 300_000
"""Beyond about this many, an evenly spaced part of the unlabelled recordings is used."""


class Roles(NamedTuple):
    """The part that each recording of a corpus plays."""

    labelled: dict[str, Labels]
    """(steps,) labels, for the recordings that have an annotated step."""
    unlabelled: list[str]
    held: list[str]
    """If over two thirds are labelled, a first fit does without the labels of these."""

    @classmethod
    def of(cls, corpus: Corpus, labels: Mapping[str, Labels]) -> "Roles":
        pooled = {name: pool_labels(known, corpus.window) for name, known in labels.items()}
        labelled = {name: known for name, known in pooled.items() if is_annotated(known)}
        others = [name for name in corpus.features if name not in labelled]
        rows = sum(len(corpus.features[name]) for name in others)
        stride = 1 + rows // (MOST_UNLABELLED_STEPS * corpus.window)
        held = list(labelled)[1::3] if 2 * len(others) < len(labelled) else []
        return cls(labelled, others[::stride], held)

    def untuned_decoder(self, classes: int, *, scripts: bool = True) -> BoutDecoder:
        decoder = BoutDecoder.fit(list(self.labelled.values()), classes, scripts=scripts)
        if decoder.script:
            note(
                "The labelled recordings follow a script, so predictions lean towards their shares."
            )
        return decoder


def fit_decoder(
    corpus: Corpus,
    labels: Mapping[str, Labels],
    predictor: Predictor,
    fit_again: Callable[[Mapping[str, Labels]], Predictor],
) -> BoutDecoder:
    """A decoder for `predictor`, which has learnt `labels`. `fit_again` learns fewer of them."""
    roles = Roles.of(corpus, labels)
    decoder = roles.untuned_decoder(corpus.classes)
    if held := roles.held:
        predictor = fit_again({name: known for name, known in labels.items() if name not in held})
    unseen = (corpus.features[name] for name in roles.unlabelled + held)
    votes = (predictor.probabilities(x, corpus.window).cpu().numpy() for x in unseen)
    return decoder.tuned(map(decoder.adjusted, votes), list(roles.labelled.values()))
