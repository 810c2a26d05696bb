"""Looking at the test recordings: to score, to draw curves, and under `published` to choose."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import resample
from boutline.data.dataset import Dataset, Split
from boutline.data.labels import Labels, pool_labels
from boutline.metrics.conclusions import conclusions
from boutline.metrics.segments import score
from boutline.segmentation.context import Observer
from boutline.segmentation.corpus import Corpus, load_features, max_pool
from boutline.segmentation.model import Model
from boutline.segmentation.predictor import BackbonePredictor
from boutline.segmentation.probe import fit_probe

Scores = dict[str, float]
DROPPED_FROM_F1 = 47
"""The release's probe leaves this class out of F1, whatever the dataset. Only Breakfast has it."""


@dataclass
class Examiner:
    """It holds the labels that training must not see, and hands training only scores."""

    dataset: Dataset
    split: Split
    corpus: Corpus
    published: bool

    def __post_init__(self) -> None:
        corpus, names = self.corpus, (*self.split.train, *self.split.test)
        self.recordings = {name: self.dataset.read(name) for name in names}
        self.labels = {n: r.labels for n, r in self.recordings.items() if r.labels is not None}
        self.truth = {n: y for n in self.split.test if (y := self.dataset.labels(n)) is not None}
        self.training_labels = {n: self.labels[n] for n in self.split.train if n in self.labels}
        self.features = dict(corpus.features)
        self._latest: dict[str, dict[str, Labels]] = {}
        if unseen := [self.recordings[name] for name in self.truth if name not in self.features]:
            self.features |= load_features(unseen, corpus.normaliser, corpus.device)

    def predict(self, model: Model) -> dict[str, Labels]:
        """A class for every frame, also the untracked: a benchmark scores all that is annotated.

        The model that ends a fit has often just been observed, and is not asked again.
        """
        if (fingerprint := model.fingerprint) not in self._latest:
            found = {
                n: model.predict_steps(self.recordings[n], self.features[n]) for n in self.truth
            }
            self._latest = {fingerprint: {n: s.labels.repeat(s.frames) for n, s in found.items()}}
        return self._latest[fingerprint]

    def score(self, predicted: Mapping[str, Labels]) -> Scores:
        return score(
            ((self.truth[name], predicted[name]) for name in self.truth),
            self.corpus.track.ignored_indices,
        )

    def conclusions(self, predicted: Mapping[str, Labels]) -> dict[str, Any]:
        """The mean of each over the behaviours, and under `behaviours` each one's as JSON."""
        track, pairs = self.corpus.track, [(y, predicted[name]) for name, y in self.truth.items()]
        figures = conclusions(pairs, len(track.classes))
        each = {
            name: {key: round(float(x[i]), 1) for key, x in figures.items() if np.isfinite(x[i])}
            for i, name in enumerate(track.classes)
            if name not in track.ignore
        }
        known = {key: [row[key] for row in each.values() if key in row] for key in figures}
        means = {key: fmean(values) for key, values in known.items() if values}
        return means | {"behaviours": json.dumps(each, separators=(",", ":"))}

    def represent(self, network: BackbonePredictor | None, name: str) -> Tensor:
        """(steps, dim): X, or with no network the pooled input."""
        features, window = self.features[name], self.corpus.window
        if network:
            return network.representation(features, window)
        return max_pool(features, window).to(self.corpus.device, torch.float32)

    def steps(self, name: str) -> Labels:
        return pool_labels(self.labels[name], self.corpus.window)

    def probe(self, network: BackbonePredictor | None) -> Scores:
        """Fit the probe on all the training list's labels, and score it on the test list."""
        train = self.training_labels
        x = torch.cat([self.represent(network, name) for name in train])
        y = torch.from_numpy(np.concatenate([self.steps(name) for name in train]))
        label = fit_probe(x, y.to(x.device))
        guesses = {n: label(self.represent(network, n)).cpu().numpy() for n in self.truth}
        if self.published:  # one sequence at the pooled rate
            truth = np.concatenate([self.steps(name) for name in guesses])
            joined = [(truth, np.concatenate(list(guesses.values())))]
            return score(joined, [DROPPED_FROM_F1]) | {"edit": score(joined)["edit"]}
        for name, guess in guesses.items():
            rows = np.repeat(guess, self.corpus.window)[: len(self.recordings[name])]
            guesses[name] = resample(rows, len(self.truth[name]))
        return self.score(guesses)

    def observe_pretraining(self, name: str, curve_points: int) -> Observer:
        def observe(
            network: BackbonePredictor, stage: str, epoch: int, epochs: int
        ) -> Scores | None:
            if self.published and name != "icc" and 10 * epoch >= epochs:
                return _merit(self.probe(network), "accuracy")
            marks = {round(epochs * i / (curve_points or 1)) for i in range(curve_points + 1)}
            return self.probe(network) if curve_points and epoch in marks else None

        return observe

    def observe_fit(self, method: str) -> Observer:
        def observe(model: Model, stage: str, epoch: int, epochs: int) -> Scores | None:
            refining, last = stage.startswith("refine"), epoch == epochs
            if not self.published:
                return self.score(self.predict(model)) if last and not refining else None
            every = 20 if method == "icc" else 10 if refining else 2
            if not epoch or (epoch % every and not last) or (refining and method == "icc"):
                return None
            if refining:
                assert isinstance(model.predictor, BackbonePredictor)
                return _merit(self.probe(model.predictor), "accuracy", "edit")
            keys = ("accuracy",) if method == "icc" else ("accuracy", "edit")
            return _merit(self.score(self.predict(model)), *keys)

        return observe


def _merit(scores: Scores, *keys: str) -> Scores:
    return {**scores, "merit": sum(scores[key] for key in keys) / len(keys)}
