"""Cases that time one warm epoch of a stage, pooling and packing included."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from boutline.bench.operations import Operations
from boutline.bench.runner import Case
from boutline.data.benchmarks.simulated import class_names, simulate
from boutline.data.labels import Labels, Track, pool_labels
from boutline.data.recipe import Recipe
from boutline.nn.devices import repeatable
from boutline.nn.trainer import Stage, Trainer
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.estimator import Segmenter
from boutline.segmentation.fitting import Fitter, run_method
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.probe import fit_probe
from boutline.segmentation.registry import METHODS, PRETRAININGS
from boutline.segmentation.settings import MethodSettings, NetworkSettings

WIDTH = 2048
SHAPES = {  # videos, shortest, longest, classes
    "gtea": (28, 650, 1600, 11),
    "50salads": (10, 7500, 18000, 19),
    "breakfast": (100, 500, 3700, 48),
}


class CollectingContext(Context):
    """Its trainers note the stages that they are given, and run none."""

    def __init__(self) -> None:
        super().__init__()
        self.stages: dict[str, Stage[Any]] = {}

    def trainer(self, *arguments: Any, **options: Any) -> Trainer:
        trainer = super().trainer(*arguments, **options)
        trainer.run = lambda stage: self.stages.update({stage.name: stage})  # type: ignore[method-assign]
        return trainer


class Epochs:
    """Each call runs the next epoch of a stage."""

    def __init__(self, trainer: Trainer, stage: Stage[Any]) -> None:
        self.trainer, self.stage, self.done = trainer, stage, itertools.count()
        self.optimiser = trainer.optimiser(stage)

    def __call__(self) -> object:
        with repeatable(self.trainer.device):
            return self.trainer.epoch(
                self.stage, next(self.done) % self.stage.epochs, self.optimiser
            )

    def operations(self) -> int:
        """Those of an epoch's first update, with its batch's making."""
        if not self.optimiser.state:  # It is made in the very first update.
            self()
        rng = np.random.default_rng(0)
        with Operations() as counted:
            batch = next(iter(self.stage.batches(rng)))
            self.trainer.update(self.stage, batch, rng, self.optimiser)
        return counted.by_name.total()


def simulated_corpus(
    shape: str, size: int, settings: MethodSettings
) -> tuple[Corpus, dict[str, Labels]]:
    videos, shortest, longest, classes = SHAPES[shape]
    lengths = np.linspace(shortest, longest, videos).astype(int).tolist()
    originals = simulate(lengths, WIDTH, classes)
    recordings = [
        replace(r, name=f"{r.name}-{copy}_activity{i % 10}")
        for copy in range(size)
        for i, r in enumerate(originals)
    ]
    corpus = Corpus.of(recordings, Track(class_names(classes)), Recipe(width=WIDTH), settings)
    return corpus, {r.name: r.labels for r in recordings if r.labels is not None}


def epoch(
    shape: str, name: str, stage_name: str, changes: Mapping[str, Any], size: int
) -> Callable[[], object]:
    method = PRETRAININGS.find(name) if stage_name == "pretrain" else METHODS.find(name)
    settings, _ = resolve_settings(method.settings, shape, changes)
    corpus, labels = simulated_corpus(shape, size, settings)
    context = CollectingContext()
    run_method(method, corpus, labels, settings, context)
    trainer, stage = context.trainers[0], context.stages[stage_name]
    return Epochs(trainer, stage)


def probe(changes: Mapping[str, Any], size: int) -> Callable[[], object]:
    settings, _ = resolve_settings(NetworkSettings, "gtea", changes)
    corpus, labels = simulated_corpus("gtea", size, settings)
    torch.manual_seed(0)
    predictor, window = NetworkTraining(corpus, settings, Context()).predictor, corpus.window

    def work() -> object:
        x = torch.cat([predictor.representation(corpus.features[name], window) for name in labels])
        y = np.concatenate([pool_labels(known, window) for known in labels.values()])
        return fit_probe(x, torch.from_numpy(y).to(x.device))(x).cpu()

    return work


def whole_fit(method: str, changes: Mapping[str, Any], size: int) -> Callable[[], object]:
    """The forest gets three labelled videos for each unit of size, and our method three in all."""
    segmenter = Segmenter(method, changes, preset="gtea")
    corpus, labels = simulated_corpus("gtea", size, segmenter.resolved_settings()[0])
    chosen = slice(3 * size) if method == "forest" else slice(0, 28, 10)
    return lambda: segmenter.fit_corpus(corpus, dict(list(labels.items())[chosen]), Context())


def whole_run(changes: Mapping[str, Any], size: int) -> Callable[[], object]:
    """SMC-NCA on 21 videos of GTEA's shape, three of them labelled, with the paper's schedule."""
    settings, _ = resolve_settings(METHODS.find("smc-nca").settings, "gtea", changes)
    corpus, labels = simulated_corpus("gtea", size, settings)
    corpus = replace(corpus, features=dict(list(corpus.features.items())[: 21 * size]))
    return lambda: Fitter("smc-nca", corpus, settings, 0).fit(dict(list(labels.items())[:21:7]))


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
        "ms-tcn-gtea": partial(
            epoch, *epochs["supervised-gtea"], {**changes, "backbone": "ms-tcn"}
        ),
        "forest-gtea": partial(whole_fit, "forest", changes),
        "boutline-gtea": partial(whole_fit, "boutline", changes),
        "smc-nca-gtea": partial(whole_run, changes),
        "probe-gtea": partial(probe, changes),
    }
