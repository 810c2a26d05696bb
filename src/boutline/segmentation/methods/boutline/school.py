"""Training the members of a committee."""

import math
import operator
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from boutline.core import termination
from boutline.core.parallel import in_parallel
from boutline.core.progress import with_progress
from boutline.data.labels import UNANNOTATED, Labels, are_moments, is_annotated, pool_labels
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.methods.boutline import BoutlineSettings
from boutline.segmentation.methods.boutline.committee import Committee
from boutline.segmentation.methods.boutline.network import Crops, Dilated, Lesson, crop_stage
from boutline.segmentation.methods.forest.trees import Trees, grow_trees
from boutline.segmentation.step_inputs import StepInputs, mean_pool

FEW_STEPS = 1500
"""Beyond this many labelled steps, the networks train for longer."""
LONGER_ON_MOMENTS = 3
"""A crop holds only a few single moments, so the networks need this many times the updates."""
MOST_TREE_STEPS = 8000
"""The trees see at most this many labelled steps, as neighbours say much the same."""
MOST_UNLABELLED_STEPS = 300_000
"""Beyond about this many, an evenly spaced part of the unlabelled recordings is used."""

Task = Callable[[], Any]
"""Trains one member and returns it. It shares nothing that changes with any other task."""


class Course(NamedTuple):
    """What one committee is taught."""

    name: str
    labels: Mapping[str, Labels]
    """(rows,) for each labelled recording."""
    effort: float = 1.0
    """Multiplies the networks' updates and the number of trees."""


@dataclass(frozen=True, eq=False)
class School:
    corpus: Corpus
    settings: BoutlineSettings
    context: Context
    inputs: StepInputs
    steps: Mapping[str, Tensor]
    """(steps, 2 × dim) for the recordings that training uses."""

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        labels: Mapping[str, Labels],
        settings: BoutlineSettings,
        context: Context,
    ) -> School:
        others = [name for name in corpus.features if name not in labels]
        rows = sum(len(corpus.features[name]) for name in others)
        names = {*labels, *others[:: 1 + rows // (MOST_UNLABELLED_STEPS * corpus.window)]}
        used = {name: x for name, x in corpus.features.items() if name in names}
        return cls(corpus, settings, context, *StepInputs.fit(used, corpus.window, context.seed))

    def committees(self, *courses: Course) -> list[Committee]:
        """One for each course, which has learnt its labels and no others."""
        tasks = [task for course in courses for task in self._members(course)]
        members = iter(self._side_by_side(tasks, "Training committees"))
        return [
            Committee(
                self.inputs,
                trees=next(members),
                close_up=next(members),
                networks=[next(members) for _ in self.settings.boutline.layers],
            )
            for _ in courses
        ]

    def students(
        self, name: str, known: Mapping[str, Labels], guessed: Mapping[str, Labels]
    ) -> list[Dilated]:
        """Networks that learn from (steps,) labels, of which some are guessed."""
        return self._side_by_side(self._networks(name, known, guessed), "Self-training")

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
        close = committee.ask_close_up(self.corpus.features[name])
        return committee.ask_trees(self.steps[name]), mean_pool(close, self.corpus.window)

    def _members(self, course: Course) -> list[Task]:
        """The trees, the close-up and the networks that see the context.

        The close-up sees three rows to either side. Spliced crops keep it from expecting a length.
        """
        name, labels, effort = course
        known = self.pooled(labels)
        usual = self._lesson(known, effort)
        lesson = Lesson(2 * usual.updates, 3 * usual.rate, dropout=0, spliced=0.25, layers=2)

        def crops() -> Crops:
            rows = {name: self.inputs.rows(self.corpus.features[name]) for name in labels}
            return Crops(rows, labels, {}, self.corpus.device)

        width, wanted = len(self.inputs.centre) // 2, self.settings.boutline.close_up
        return [
            partial(self._trees, known, effort),
            self._network(f"{name}, close-up", width, crops, lesson) if wanted else lambda: None,
            *self._networks(name, known, {}, effort),
        ]

    def _trees(self, known: Mapping[str, Labels], effort: float) -> Trees | None:
        if not self.settings.boutline.trees:
            return None
        forest = self.settings.forest
        forest = forest.changed({"trees": math.ceil(effort * forest.trees)})
        arguments = self.corpus.classes, forest, self.context.seed, MOST_TREE_STEPS
        return grow_trees(self.steps, known, 1, *arguments)

    def _networks(
        self,
        name: str,
        known: Mapping[str, Labels],
        guessed: Mapping[str, Labels],
        effort: float = 1.0,
    ) -> list[Task]:
        crops = partial(Crops, self.steps, known, guessed, self.corpus.device)
        lesson, width = self._lesson(known, effort), len(self.inputs.centre)
        if are_moments(known.values()):
            lesson = replace(lesson, updates=LONGER_ON_MOMENTS * lesson.updates)
        return [
            self._network(f"{name}, network {number}", width, crops, replace(lesson, layers=layers))
            for number, layers in enumerate(self.settings.boutline.layers, 1)
        ]

    def _lesson(self, known: Mapping[str, Labels], effort: float) -> Lesson:
        options = self.settings.boutline
        steps = sum(int((labels != UNANNOTATED).sum()) for labels in known.values())
        updates = effort * options.updates * max(1, steps / FEW_STEPS) ** (2 / 3)
        return Lesson(updates, options.rate, options.dropout)

    def _network(self, name: str, width: int, crops: Callable[[], Crops], lesson: Lesson) -> Task:
        """Each network starts afresh, so that it does not inherit its teacher's mistakes twice."""
        settings, device = self.settings, self.corpus.device
        torch.manual_seed(zlib.crc32(name.encode(), self.context.seed))
        network = Dilated(width, settings.boutline.channels, lesson.layers, self.corpus.classes)
        trainer = self.context.trainer(network.to(device), settings, name)
        trainer.generator = dice = torch.Generator(device)

        def train() -> Dilated:
            trainer.run(crop_stage(name, network, crops(), lesson, settings, dice))
            trainer.save_finished()
            return network

        return train

    def _side_by_side(self, tasks: Sequence[Task], description: str) -> list[Any]:
        """A CPU's cores each take a task. A GPU takes one at a time."""
        threads = None if self.corpus.device.type == "cpu" else 1
        with termination.postponed() if self.context.checkpoint else nullcontext():
            done = in_parallel(operator.call, tasks, threads)
            return list(with_progress(done, description, len(tasks)))
