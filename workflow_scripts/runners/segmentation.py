"""Running one segmentation run: a pre-training with its probe, a fit, or a fit's decoding.

result.json       `scores`, `history` by epoch, `classes`, `ignored`, the `labelled` names
model/            a model folder; for a pre-training, T and S after each epoch that was kept
predictions.npz   a fit's `truth/<name>` and `predicted/<name>`, for each test recording
embedding.npz     a pre-training's `points` and `labels`: test steps, reduced for t-SNE
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from boutline.core.errors import InputError
from boutline.core.model_folder import load_model, save_model
from boutline.data.benchmarks.prepared import PreparedFolder
from boutline.data.labels import UNANNOTATED, Labels
from boutline.data.subsets import choose_labelled, labelled_count
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.epoch_choice import choose_epoch
from boutline.segmentation.estimator import Segmenter
from boutline.segmentation.fitting import Fitter, run_method
from boutline.segmentation.methods.contrast_settings import ContrastSettings
from boutline.segmentation.model import Model
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Weights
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
    if published and isinstance(settings, ContrastSettings):  # The test list chooses.
        settings = settings.changed({"earlier_epochs": ()})
    context = Context(spec["seed"] + spec.get("selection", 1) - 1, checkpoint)
    work = _probe if "fraction" not in spec else _decode if spec.get("decoded") else _fit
    result = work(run, settings, examiner, context)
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
    network, chosen = None, {}
    if name := run.spec["method"]:
        context.observer = examiner.observe_pretraining(name, run.spec["curve_points"])
        network, kept = run_method(PRETRAININGS.find(name), examiner.corpus, {}, settings, context)
        arrays = {f"{n}/{key}": x.cpu().numpy() for n in kept for key, x in kept[n].items()}
        card = {"method": name, "settings": settings.model_dump(mode="json")}
        save_model(run.folder / "model", "pretraining", card, arrays)
        chosen = _start_from(kept, examiner, examiner.training_labels, settings, context)
        network = NetworkTraining(
            examiner.corpus, settings, Context(pretrained=context.pretrained)
        ).predictor

    labels = np.concatenate([examiner.steps(name) for name in examiner.truth])
    known = np.flatnonzero(labels != UNANNOTATED)
    rows = np.sort(np.random.default_rng(0).permutation(known)[:POINTS]).tolist()
    x = torch.cat([examiner.represent(network, name) for name in examiner.truth])[rows].cpu()
    torch.manual_seed(0)
    points, lengths, _ = torch.pca_lowrank(x, min(COMPONENTS, *x.shape))
    np.savez(run.folder / "embedding.npz", points=(points * lengths).numpy(), labels=labels[rows])
    return {"scores": examiner.probe(network) | chosen}


def _fit(run: Run, settings: Any, examiner: Examiner, context: Context) -> dict[str, Any]:
    spec, kept = run.spec, _kept_epochs(run)
    segmenter = Segmenter(spec["method"], settings.model_dump())

    def fit(labels: Mapping[str, Labels], within: Context | None = None) -> Model:
        within = within or Context(context.seed)
        chosen.update(_start_from(kept, examiner, labels, settings, within))
        return segmenter.fit_corpus(examiner.corpus, labels, within).model_

    chosen: dict[str, int] = {}
    available = examiner.training_labels
    if "clips" in spec:
        labels = annotate_clips(spec["clips"], examiner, fit, context.seed)
    else:
        labels = {name: available[name] for name in _subset(spec, available, settings.activities)}
    context.observer = examiner.observe_fit(spec["method"])
    return _scored(run, examiner, fit(labels, context), chosen)


def _decode(run: Run, settings: Any, examiner: Examiner, context: Context) -> dict[str, Any]:
    """The very model of the plain run, with a decoder that its own labels have tuned."""
    plain = run.needs[-1]
    model, result = Model.load(plain.folder / "model", settings.device), plain.result()
    labels = {name: examiner.labels[name] for name in result["labelled"]}
    chosen = {key: value for key, value in result["scores"].items() if key == "pretraining_epoch"}
    if chosen:
        context.pretrained = _kept_epochs(run)[chosen["pretraining_epoch"]]
    fitter = Fitter(run.spec["method"], examiner.corpus, settings, context.seed)
    card = model.card.model_copy(update={"settings": settings.model_dump(mode="json")})
    decoded = replace(model, card=card, decoder=fitter.decoder(context, labels))
    return _scored(run, examiner, decoded, chosen)


def _subset(
    spec: Mapping[str, Any], available: Mapping[str, Labels], by_activity: bool
) -> list[str]:
    """The recordings that the config fixes, or else a seeded draw."""
    if "labelled" not in spec:
        count = labelled_count(f"{spec['fraction']}%", len(available))
        return choose_labelled(available, count, spec["selection"], by_activity=by_activity)
    if strangers := [name for name in spec["labelled"] if name not in available]:
        cause = f"these are not annotated recordings of split {spec['split']}'s training list"
        raise InputError(f"{cause}: {', '.join(strangers)}", "subsets")
    return list(spec["labelled"])


def _kept_epochs(run: Run) -> dict[int, dict[str, Tensor]]:
    """The weights of the run's pre-training, if it has one."""
    kept: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for need in run.needs[1:]:
        if "fraction" not in need.spec:
            for key, array in load_model(need.folder / "model", "pretraining").weights.items():
                epoch, name = key.split("/")
                kept[int(epoch)][name] = torch.tensor(array)
    return dict(sorted(kept.items()))


def _start_from(
    kept: Mapping[int, Weights],
    examiner: Examiner,
    labels: Mapping[str, Labels],
    settings: MethodSettings,
    context: Context,
) -> dict[str, int]:
    """Give the `context` the epoch that `labels` choose, and return it as a ledger's column."""
    if not kept:
        return {}
    epoch = choose_epoch(kept, examiner.corpus, labels, settings)
    context.pretrained = kept[epoch]
    return {"pretraining_epoch": epoch}


def _scored(run: Run, examiner: Examiner, model: Model, chosen: dict[str, int]) -> dict[str, Any]:
    model.save(run.folder / "model")
    predicted, labelled = examiner.predict(model), model.card.labelled
    ribbons: dict[str, Any] = {f"predicted/{name}": y for name, y in predicted.items()}
    ribbons |= {f"truth/{name}": y for name, y in examiner.truth.items()}
    np.savez_compressed(run.folder / "predictions.npz", **ribbons)
    counts = {"labelled": len(labelled), "unseen_classes": len(model.card.unseen), **chosen}
    scores = counts | examiner.score(predicted) | examiner.conclusions(predicted)
    return {"scores": scores, "labelled": labelled}
