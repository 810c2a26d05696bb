"""`boutline suggest` against random choice, within the first split's training list.

    python -m workflow_scripts.measure_suggestions results/features/rats-* [--trials 12]

Each trial offers a random half of the list. Three or five of those are labelled, and the default
method, without its rounds of self-training, is scored on the other half.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from boutline.data.dataset import Dataset
from boutline.data.opening import open_dataset
from boutline.metrics.segments import score
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.estimator import Segmenter
from boutline.segmentation.model import Model
from boutline.segmentation.settings import MethodSettings
from boutline.segmentation.suggestion import rank
from workflow_scripts.papers.rendering import Value

PAIRS = {"3 suggested": "3 random", "5 suggested": "5 random", "3, then 2 by model": "5 random"}


def trial(dataset: Dataset, seed: int, schedule: float = 1) -> dict[str, dict[str, float]]:
    names = np.random.default_rng(seed).permutation(dataset.split(1).train).tolist()
    offered = {name: dataset.read(name) for name in names[::2]}
    scored = [(dataset.labels(name), dataset.read(name, labels=False)) for name in names[1::2]]
    blank = [r.with_labels(None) for r in offered.values()]
    corpus = Corpus.of(
        blank, dataset.tracks[dataset.track_named(None)], dataset.recipe, MethodSettings()
    )
    settings = {"boutline.rounds": 0, "schedule": schedule, "window": corpus.window}
    results = {}

    def fit(choice: str, chosen: Sequence[str]) -> Model:
        labels = {n: y for n in chosen if (y := offered[n].labels) is not None}
        model = Segmenter(settings=settings).fit_corpus(corpus, labels, Context(seed)).model_
        pairs = [(truth, model.predict(r).labels) for truth, r in scored if truth is not None]
        frames = sum(offered[name].frames for name in chosen)
        results[choice] = {**score(pairs, corpus.track.ignored_indices), "length": np.log(frames)}
        return model

    best = [r.name for r in rank(blank, dataset, 5)]
    fit("3 random", list(offered)[:3])
    fit("5 random", list(offered)[:5])
    fit("5 suggested", best)
    model = fit("3 suggested", best[:3])
    partly = [offered[r.name] if r.name in best[:3] else r for r in blank]
    fit("3, then 2 by model", best[:3] + [r.name for r in rank(partly, dataset, 2, model)])
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--trials", type=int, default=12)
    arguments = parser.parse_args()
    dataset = open_dataset(arguments.dataset)
    trials = [pd.DataFrame(trial(dataset, seed)) for seed in range(arguments.trials)]
    for ours, base in [*PAIRS.items(), ("3, then 2 by model", "5 suggested")]:
        gains = pd.DataFrame([scores[ours] - scores[base] for scores in trials])
        f1, accuracy = (Value.with_interval(gains[key]) for key in ("f1_50", "accuracy"))
        longer = np.expm1(gains["length"].mean())
        print(f"{ours} − {base}: F1@50 {f1}, Acc {accuracy}, {longer:+.0%} to annotate")


if __name__ == "__main__":
    main()
