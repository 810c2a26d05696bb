"""Training the members of a committee."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from boutline.data.labels import UNANNOTATED, Labels, are_moments, is_annotated, pool_labels
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.methods.boutline import BoutlineSettings
from boutline.segmentation.methods.boutline.committee import Committee
from boutline.segmentation.methods.boutline.network import Crops, Dilated, Lesson, train_network
from boutline.segmentation.methods.forest.trees import grow_trees
from boutline.segmentation.step_inputs import StepInputs

FEW_STEPS = 1500
"""Beyond this many labelled steps, the networks train for longer."""
LONGER_ON_MOMENTS = 3
"""A crop holds only a few single moments, so the networks need this many times the updates."""
MOST_TREE_STEPS = 8000
"""The trees see at most this many labelled steps, as neighbours say much the same."""
MOST_UNLABELLED_STEPS = 300_000
"""Beyond about this many, an evenly spaced part of the unlabelled recordings is used."""


@dataclass(frozen=True, eq=False)
class School:
    corpus: Corpus
    settings: BoutlineSettings
    context: Context
    inputs: StepInputs
    steps: Mapping[str, Tensor]
    """(steps, 2 × dim) for the recordings that training uses."""
    effort: float = 1.0
    """Multiplies the networks' updates and the number of trees."""

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        labels: Mapping[str, Labels],
        settings: BoutlineSettings,
        context: Context,
    ) -> "School":
        others = [name for name in corpus.features if name not in labels]
        rows = sum(len(corpus.features[name]) for name in others)
        names = {*labels, *others[:: 1 + rows // (MOST_UNLABELLED_STEPS * corpus.window)]}
        used = {name: x for name, x in corpus.features.items() if name in names}
        return cls(corpus, settings, context, *StepInputs.fit(used, corpus.window, context.seed))

    def committee(self, name: str, labels: Mapping[str, Labels]) -> Committee:
        """One that has learnt these (rows,) labels and no others."""
        settings, known, trees = self.settings, self.pooled(labels), None
        if settings.boutline.trees:
            forest = settings.forest.changed(
                {"trees": math.ceil(self.effort * settings.forest.trees)}
            )
            arguments = self.corpus.classes, forest, self.context.seed, MOST_TREE_STEPS
            trees = grow_trees(self.steps, known, 1, *arguments)
        close_up = self._close_up(f"{name}, close-up", labels, known)
        return Committee(self.inputs, self.networks(name, known, {}), trees, close_up)

    def networks(
        self, name: str, known: Mapping[str, Labels], guessed: Mapping[str, Labels]
    ) -> list[Dilated]:
        """The networks that see the context, from (steps,) labels."""
        crops, lesson = Crops(self.steps, known, guessed, self.corpus.device), self._lesson(known)
        if are_moments(known.values()):
            lesson = replace(lesson, updates=LONGER_ON_MOMENTS * lesson.updates)
        return [
            self._train(f"{name}, network {number}", crops, replace(lesson, layers=layers))
            for number, layers in enumerate(self.settings.boutline.layers, 1)
        ]

    def pooled(self, labels: Mapping[str, Labels]) -> dict[str, Labels]:
        """(steps,) labels, for the recordings that have an annotated step."""
        steps = {name: pool_labels(known, self.corpus.window) for name, known in labels.items()}
        return {name: known for name, known in steps.items() if is_annotated(known)}

    def to_guess(self, known: Mapping[str, Labels]) -> list[str]:
        """The recordings with unannotated steps, or none if two thirds of all are annotated."""
        annotated = {name: int((y != UNANNOTATED).sum()) for name, y in known.items()}
        if 3 * sum(annotated.values()) > 2 * sum(map(len, self.steps.values())):
            return []
        return [name for name, x in self.steps.items() if annotated.get(name, 0) < len(x)]

    def lasting_votes(self, committee: Committee, name: str) -> tuple[Tensor | None, Tensor]:
        """(steps, classes) from the trees and from the close-up, which learn no guessed label."""
        close = committee.ask_close_up(self.corpus.features[name]).T[None]
        pooled = torch.avg_pool1d(close, self.corpus.window, ceil_mode=True)[0].T
        return committee.ask_trees(self.steps[name]), pooled

    def _close_up(
        self, name: str, labels: Mapping[str, Labels], known: Mapping[str, Labels]
    ) -> Dilated:
        """It sees three rows to either side. Spliced crops keep it from expecting any length."""
        rows = {name: self.inputs.rows(self.corpus.features[name]) for name in labels}
        usual = self._lesson(known)
        lesson = Lesson(2 * usual.updates, 3 * usual.rate, dropout=0, spliced=0.25, layers=2)
        return self._train(name, Crops(rows, labels, {}, self.corpus.device), lesson)

    def _lesson(self, known: Mapping[str, Labels]) -> Lesson:
        options = self.settings.boutline
        steps = sum(int((labels != UNANNOTATED).sum()) for labels in known.values())
        updates = self.effort * options.updates * max(1, steps / FEW_STEPS) ** (2 / 3)
        return Lesson(updates, options.rate, options.dropout)

    def _train(self, name: str, crops: Crops, lesson: Lesson) -> Dilated:
        return train_network(name, crops, lesson, self.corpus.classes, self.settings, self.context)
