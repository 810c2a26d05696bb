"""Running one segmentation run: a pre-training with its probe, or a fit with its test scores.

result.json       `scores`, `history` by epoch, `classes`, `ignored`, the `labelled` names
model/            a model folder; for a pre-training, the weights of T and S
predictions.npz   a fit's `truth/<name>` and `predicted/<name>`, for each test recording
embedding.npz     a pre-training's `points` and `labels`: test steps, reduced for t-SNE
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from boutline.core.model_folder import load_model, save_model
from boutline.data.benchmarks.prepared import PreparedFolder
from boutline.data.labels import UNANNOTATED, Labels
from boutline.data.subsets import choose_labelled, labelled_count
from boutline.metrics.segments import METRICS
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.estimator import Segmenter
from boutline.segmentation.fitting import run_method
from boutline.segmentation.model import Model
from boutline.segmentation.registry import PRETRAININGS
from boutline.segmentation.settings import MethodSettings
from workflow_scripts.engine.runs import Run
from workflow_scripts.runners.annotator import annotate_clips
from workflow_scripts.runners.protocols import Examiner

POINTS, COMPONENTS = 2000, 50


def execute(run: Run, checkpoint: Path) -> dict[str, Any]:
    spec, settings, published = run.spec, run.spec["settings"], run.spec["protocol"] == "published"
    loading = MethodSettings(standardise=settings.standardise, device=settings.device)
    examiner = _load(run.needs[0].folder, spec["split"], published, loading)

    # Pre-training comes before any labels are chosen, so no label has a say in the window.
    corpus, dataset = examiner.corpus, examiner.dataset
    training = replace(corpus, features={n: corpus.features[n] for n in examiner.split.train})
    examiner.corpus = replace(corpus, window=settings.window or training.choose_window())
    settings = settings.changed({"window": examiner.corpus.window})
    context = Context(spec["seed"] + spec.get("selection", 1) - 1, checkpoint)
    result = (_fit if "fraction" in spec else _probe)(run, settings, examiner, context)
    ignored = () if published and "fraction" not in spec else dataset.ignore
    result["scores"]["ignored"] = " ".join(ignored)
    return {
        **result,
        "history": context.history,
        "classes": dataset.classes,
        "ignored": dataset.ignore,
    }


@lru_cache(maxsize=1)
def _load(folder: Path, number: int, published: bool, settings: MethodSettings) -> Examiner:
    """The features are loaded once for the runs of a bundle."""
    dataset = PreparedFolder.open(folder)
    split, track = dataset.split(number), dataset.tracks[dataset.track_named(None)]
    names = (*split.train, *split.test) if published else split.train
    recordings = [dataset.read(name, labels=False) for name in names]
    return Examiner(
        dataset, split, Corpus.of(recordings, track, dataset.recipe, settings), published
    )


def _probe(run: Run, settings: Any, examiner: Examiner, context: Context) -> dict[str, Any]:
    network = None
    if name := run.spec["method"]:
        context.observer = examiner.observe_pretraining(name, run.spec["curve_points"])
        network, weights = run_method(
            PRETRAININGS.find(name), examiner.corpus, {}, settings, context
        )
        arrays = {key: value.cpu().numpy() for key, value in weights.items()}
        card = {"method": name, "settings": settings.model_dump(mode="json")}
        save_model(run.folder / "model", "pretraining", card, arrays)

    labels = np.concatenate([examiner.steps(name) for name in examiner.truth])
    known = np.flatnonzero(labels != UNANNOTATED)
    rows = np.sort(np.random.default_rng(0).permutation(known)[:POINTS])
    x = torch.cat([examiner.represent(network, name) for name in examiner.truth])[rows].cpu()
    torch.manual_seed(0)
    points, lengths, _ = torch.pca_lowrank(x, min(COMPONENTS, *x.shape))
    np.savez(run.folder / "embedding.npz", points=(points * lengths).numpy(), labels=labels[rows])
    last = context.history[-1] if context.history and not examiner.published else {}
    curve_end = {metric: last[metric] for metric in METRICS if metric in last}
    return {"scores": curve_end or examiner.probe(network)}


def _fit(run: Run, settings: Any, examiner: Examiner, context: Context) -> dict[str, Any]:
    spec = run.spec
    for need in run.needs[1:]:  # format 1 called the backbone a segmenter
        arrays = load_model(need.folder / "model", "pretraining").weights.items()
        context.pretrained = {
            re.sub("^segmenter", "backbone", k): torch.tensor(v) for k, v in arrays
        }
    segmenter = Segmenter(spec["method"], settings.model_dump())

    def fit(labels: Mapping[str, Labels], within: Context | None = None) -> Model:
        within = within or Context(context.seed, pretrained=context.pretrained)
        return segmenter.fit_corpus(examiner.corpus, labels, within).model_

    if "clips" in spec:
        labels = annotate_clips(spec["clips"], examiner, fit, context.seed)
    else:
        available = {n: examiner.labels[n] for n in examiner.split.train if n in examiner.labels}
        count = labelled_count(f"{spec['fraction']}%", len(available))
        names = choose_labelled(
            available, count, spec["selection"], by_activity=settings.activities
        )
        labels = {name: available[name] for name in names}
    context.observer = examiner.observe_fit(spec["method"])
    model = fit(labels, context)
    model.save(run.folder / "model")

    predicted = examiner.predict(model)
    ribbons: dict[str, Any] = {f"predicted/{name}": y for name, y in predicted.items()}
    ribbons |= {f"truth/{name}": y for name, y in examiner.truth.items()}
    np.savez_compressed(run.folder / "predictions.npz", **ribbons)
    counts = {"labelled": len(labels), "unseen_classes": len(model.card.unseen)}
    scores = counts | examiner.score(predicted) | examiner.conclusions(predicted)
    return {"scores": scores, "labelled": list(labels)}
