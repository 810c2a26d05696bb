"""Tiny seeded runs of everything that has a revision. `test_goldens.py` says what they are for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import boutline
from boutline.boundaries.finding import examine
from boutline.boundaries.settings import BoundarySettings
from boutline.data.prepared import write_prepared
from boutline.data.recipe import PoseRecipe
from boutline.data.recording import Recording
from boutline.data.simulated import class_names, simulate
from boutline.data.subsets import choose_labelled, labelled_count
from boutline.metrics import boundaries, segments
from boutline.segmentation import catalogue
from boutline.segmentation.learner import Learner
from boutline.segmentation.presets import settings_from
from boutline.training import Trainer

STAGE = {"epochs": 3, "grid": 6}
CLASSIFY = {**STAGE, "iterations": 2, "rate": 1e-4, "head_rate": 0.03}
TINY = {
    "device": "cpu",
    "precision": "fp32",
    "width": 8,
    "window": 1,
    "sampling.clusters": 3,
    "pretrain": STAGE,
    "classify": CLASSIFY,
    "refine": STAGE,
    "icc.pretrain": STAGE,
    "icc_stages": {"classify": CLASSIFY, "refine": STAGE},
    "supervised": {"epochs": 8, "rate": 0.003},
    "consistency": {"epochs": 3, "rate": 0.002, "threshold": 0.36},
    "forest.trees": 5,
    "boutline": {"updates": 20, "layers": [1, 3], "channels": 8, "rounds": 1},
}


class Golden(NamedTuple):
    revision: int
    defaults: dict
    compute: Callable[[], dict]
    """Gives lists of numbers, by name."""
    tolerance: float


def recordings(width=6):
    """Wide features mix six narrow ones. Principal components of noise would differ among CPUs."""
    mixing = np.eye(6) if width == 6 else np.random.default_rng(0).normal(size=(6, width))
    simulated = simulate([390, 420, 550, 400, 410], 6, 3, bout=24, noise=1)
    return [Recording(r.name, r.features @ mixing, 4, r.labels) for r in simulated]


def dataset_in(folder, width=6):
    write_prepared(Path(folder, "data"), recordings(width), class_names(3), ignore=["background"])
    return boutline.open_dataset(Path(folder, "data"))


def fit(method, labelled=2, width=6, **changes):
    losses, epoch = [], Trainer.epoch

    def noted(*arguments):
        losses.append(epoch(*arguments))
        return losses[-1]

    with TemporaryDirectory() as folder, patch.object(Trainer, "epoch", noted):
        dataset = dataset_in(folder, width)
        options = {"labelled": dataset.names[:labelled], "estimate": False}
        model = boutline.train(dataset, method=method, settings=TINY | changes, **options)
        found = model.predict(dataset.read(dataset.names[-1]))
    # On another CPU, rounding tips a few pseudo-labels, and that moves what comes after them by
    # some hundredths. Dividing those numbers gives them a wider tolerance than the first losses.
    shares = np.bincount(found.labels, minlength=3) / len(found.labels)
    return {
        "first losses": losses[:6],
        "later losses / 100": np.divide(losses[6:], 100),
        "probabilities / 4": found.probabilities[::31] / 4,
        "shares / 10": shares / 10,
    }


def fit_boutline():
    """Few labels, all labels, and features wide enough to be reduced take different branches."""
    branches = {
        "few": {},
        "all": {"labelled": 5},
        "wide": {
            "width": 520,
            "boutline": {"trees": False, "rounds": 0, "layers": [1], "updates": 10},
        },
    }
    return {
        f"{branch} {name}": values
        for branch, options in branches.items()
        for name, values in fit("boutline", window=3, **options).items()
    }


def pretrain(name):
    with TemporaryDirectory() as folder:
        dataset = dataset_in(folder)
        unlabelled = [dataset.read(name, labels=False) for name in dataset.names]
        weights, history = Learner.of(unlabelled, dataset, settings_from(None, TINY)).pretrain(name)
    (projection,) = (value for key, value in weights.items() if key.endswith(".projection"))
    return {"losses": [row["loss"] for row in history[1:]], "weights": projection.flatten()[:24]}


def fit_boundaries(method):
    settings = {"epochs": 3, "batch": 4, "encoder.width": 8, "precision": "fp32", "device": "cpu"}
    with TemporaryDirectory() as folder:
        dataset = dataset_in(folder)
        model = boutline.train(dataset, method=method, settings=settings)
        (scan,) = model.scan([dataset.read(dataset.names[-1])])
    return {"losses": [row["loss"] for row in model.history[1:]], "band": scan.band[:60:6, 1:9:3]}


def boundaries_without_a_model():
    (recording,) = simulate([200], 6, 3, bout=16, noise=0.5)
    found = examine(Recording("a", recording.features, 4), None, 0).boundaries
    return {"times": found.times, "strengths": found.strengths}


def pose_features():
    from boutline.data.pose_features import pose_features

    rng = np.random.default_rng(0)
    points = (rng.normal(size=(60, 2, 4, 2)).cumsum(0) @ [1, 1j]).astype(np.complex64)
    points[rng.random(points.shape) < 0.2] = np.nan
    features = {}
    for animals in ("a", "ab"):
        recipe = PoseRecipe(animals=tuple(animals), parts=tuple("nwxt"), axis=("n", "t"))
        features[animals] = pose_features(points[:, : len(animals)], 20, 2.0, recipe)[7]
    return features


def video_features():
    from boutline.data.video import read_video
    from boutline.data.video_recipe import VideoRecipe
    from boutline.data.video_simulated import scenes, write_clip, write_resnet

    with TemporaryDirectory() as folder:
        recipe = VideoRecipe(
            model=str(write_resnet(Path(folder, "net"))), size=32, precision="fp32"
        )
        clip = write_clip(Path(folder, "clip.avi"), scenes([5, 5]), 10, codec="mjpeg")
        return {"features": read_video(clip, recipe, cache=False).features[:, ::4]}


def subsets():
    labels = {r.name: r.labels for r in simulate([30] * 12, 1, 6, bout=20)}
    chosen = [choose_labelled(labels, 3, selection) for selection in (1, 2, 3)]
    counts = [labelled_count(f"{share}%", 40) for share in (1, 5, 10, 40, 100)]
    return {"chosen": [[int(name[3:]) for name in names] for names in chosen], "counts": counts}


def metrics():
    truth, guess = (simulate([400], 1, 3, bout=20, seed=seed)[0].labels for seed in (0, 1))
    truth[100:130] = -1
    found = {"a": np.flatnonzero(np.diff(guess)) / 4}
    marks = boundaries.score({"a": boundaries.truth_from_labels(truth, 4)}, found)
    return {**segments.score([(truth, guess)], [0]), **marks}


def defaults_of(method):
    unread = set(catalogue.SECTIONS) - set(method.reads)
    return settings_from(None).model_dump(mode="json", exclude=unread)


def goldens():
    from boutline.data.video_recipe import VideoRecipe

    found = {}
    for name in catalogue.names():
        compute = fit_boutline if name == "boutline" else partial(fit, name)
        found[name] = Golden(1, defaults_of(catalogue.find(name)), compute, 1e-2)
    for name in catalogue.names("pretraining"):
        defaults = defaults_of(catalogue.find(name, "pretraining"))
        found[f"pretrain-{name}"] = Golden(1, defaults, partial(pretrain, name), 5e-3)
    for name in ("uboco", "sboco"):
        defaults = BoundarySettings.of(None).model_dump(mode="json")
        found[name] = Golden(1, defaults, partial(fit_boundaries, name), 5e-3)
    return found | {
        "no-model": Golden(1, {}, boundaries_without_a_model, 1e-4),
        "pose": Golden(1, PoseRecipe().model_dump(mode="json"), pose_features, 1e-4),
        "video": Golden(1, VideoRecipe().model_dump(mode="json"), video_features, 2e-2),
        "subsets": Golden(1, {}, subsets, 0),
        "metrics": Golden(1, {}, metrics, 1e-5),
    }
