"""Cases that time one warm epoch of a stage, pooling and packing included."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from boutline.bench.runner import Case
from boutline.data.recipe import Recipe
from boutline.data.recording import Labels
from boutline.data.simulated import class_names, simulate
from boutline.hardware import choose_device
from boutline.segmentation import catalogue
from boutline.segmentation.batches import pool_labels
from boutline.segmentation.corpus import Corpus, Normaliser
from boutline.segmentation.learner import Learner
from boutline.segmentation.presets import settings_from
from boutline.segmentation.probe import fit_probe
from boutline.training import Stage, Trainer

WIDTH = 2048
SHAPES = {  # videos, shortest, longest, classes
    "gtea": (28, 650, 1600, 11),
    "50salads": (10, 7500, 18000, 19),
    "breakfast": (100, 500, 3700, 48),
}


def simulated_learner(
    shape: str, size: int, changes: Mapping[str, Any]
) -> tuple[Learner, dict[str, Labels]]:
    videos, shortest, longest, classes = SHAPES[shape]
    settings = settings_from(shape, changes)
    lengths = np.linspace(shortest, longest, videos).astype(int).tolist()
    originals = simulate(lengths, WIDTH, classes)
    recordings = [
        replace(r, name=f"{r.name}-{copy}_activity{i % 10}")
        for copy in range(size)
        for i, r in enumerate(originals)
    ]
    corpus = Corpus(recordings, Normaliser.identity(WIDTH), choose_device(settings.device))
    names, window = tuple(class_names(classes)), settings.window or 1
    learner = Learner(corpus, names, (), Recipe(width=WIDTH), settings, window, seed=0)
    return learner, {r.name: r.labels for r in recordings if r.labels is not None}


def stages_of(
    learner: Learner, method: catalogue.Method, labels: Mapping[str, Labels]
) -> tuple[Trainer, dict[str, Stage[Any]]]:
    """The stages that `method` would run, by name, without running them."""
    run = learner.start(method, labels)
    stages: dict[str, Stage[Any]] = {}
    run.trainer.run = lambda stage: stages.update({stage.name: stage})  # type: ignore[method-assign]
    method.load()(run)
    return run.trainer, stages


def epoch(
    shape: str, name: str, stage: str, changes: Mapping[str, Any], size: int
) -> Callable[[], object]:
    learner, labels = simulated_learner(shape, size, changes)
    method = catalogue.find(name, "pretraining" if stage == "pretrain" else "methods")
    trainer, stages = stages_of(learner, method, labels)
    optimiser, count = trainer.optimiser(stages[stage]), itertools.count()
    return lambda: trainer.epoch(stages[stage], next(count) % stages[stage].epochs, optimiser)


def probe(changes: Mapping[str, Any], size: int) -> Callable[[], object]:
    learner, labels = simulated_learner("gtea", size, changes)
    segmenter, window = learner.start(catalogue.find("supervised"), {}).segmenter, learner.window

    def work() -> object:
        x = torch.cat(
            [segmenter.representation(learner.corpus.features[n], window) for n in labels]
        )
        y = np.concatenate([pool_labels(own, window) for own in labels.values()])
        return fit_probe(x, torch.from_numpy(y).to(x.device))(x).cpu()

    return work


def forest(changes: Mapping[str, Any], size: int) -> Callable[[], object]:
    learner, labels = simulated_learner("gtea", size, changes)
    return lambda: learner.fit("forest", dict(list(labels.items())[: 3 * size]))


def own_fit(changes: Mapping[str, Any], size: int) -> Callable[[], object]:
    """The default method from start to end, with three labelled videos whatever the size."""
    learner, labels = simulated_learner("gtea", size, changes)
    return lambda: learner.fit("boutline", dict(list(labels.items())[:28:10]))


def cases(changes: Mapping[str, Any]) -> dict[str, Case]:
    epochs = {
        **{f"pretrain-{shape}": (shape, "smc", "pretrain") for shape in SHAPES},
        "classify-gtea": ("gtea", "smc-nca", "classify 1"),
        "refine-gtea": ("gtea", "smc-nca", "refine 1"),
        "icc-pretrain-gtea": ("gtea", "icc", "pretrain"),
        "icc-classify-gtea": ("gtea", "icc", "classify 1"),
        "icc-refine-gtea": ("gtea", "icc", "refine 1"),
        "scvrl-gtea": ("gtea", "scvrl", "pretrain"),
        "supervised-gtea": ("gtea", "supervised", "supervised"),
        "fixmatch-gtea": ("gtea", "fixmatch", "consistency"),
        "unimatch-gtea": ("gtea", "unimatch", "consistency"),
    }
    return {
        **{name: partial(epoch, *what, changes) for name, what in epochs.items()},
        "forest-gtea": partial(forest, changes),
        "boutline-gtea": partial(own_fit, changes),
        "probe-gtea": partial(probe, changes),
    }
