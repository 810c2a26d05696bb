"""Tiny seeded runs of everything that has a revision. `test_goldens.py` says what they are for."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch

import boutline
from boutline.boundaries.finding import examine
from boutline.boundaries.settings import REVISIONS as BOUNDARY_REVISIONS
from boutline.boundaries.settings import BoundarySettings
from boutline.data import subsets, video
from boutline.data.benchmarks.prepared import write_prepared
from boutline.data.benchmarks.simulated import class_names, simulate
from boutline.data.labels import Track
from boutline.data.pose import features as pose
from boutline.data.recipe import PoseRecipe
from boutline.data.recording import Recording
from boutline.data.video_recipe import VideoRecipe
from boutline.metrics import boundaries, segments
from boutline.nn import backbones
from boutline.nn.trainer import Trainer
from boutline.segmentation import decoding
from boutline.segmentation.clips import choose_clips
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.fitting import run_method
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.probe import fit_probe
from boutline.segmentation.registry import METHODS, PRETRAININGS
from workflow_scripts.datasets import folder as folder_source
from workflow_scripts.datasets import simulated
from workflow_scripts.engine.config import DatasetConfig
from workflow_scripts.engine.planner import CLIPS_REVISION, PROBE_REVISION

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
    return [replace(r, features=r.features @ mixing, fps=4) for r in simulated]


def dataset_in(folder, width=6):
    write_prepared(Path(folder, "data"), recordings(width), Track(class_names(3), ("background",)))
    return boutline.open_dataset(Path(folder, "data"))


def fit(method, labelled=2, width=6, **changes):
    losses, epoch = [], Trainer.epoch

    def noted(*arguments):
        losses.append((terms := epoch(*arguments))["loss"])
        return terms

    in_order = patch.dict("os.environ", OMP_NUM_THREADS="1")
    with TemporaryDirectory() as folder, patch.object(Trainer, "epoch", noted), in_order:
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
        method, context = PRETRAININGS.find(name), Context()
        settings, _ = resolve_settings(method.settings, None, TINY)
        corpus = Corpus.of(unlabelled, Track(dataset.classes), dataset.recipe, settings)
        kept, history = run_method(method, corpus, {}, settings, context).weights, context.history
    weights = kept[max(kept)]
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
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(60, 2, 4, 2)).cumsum(0) @ [1, 1j]).astype(np.complex64)
    points[rng.random(points.shape) < 0.2] = np.nan
    features = {}
    for animals in ("a", "ab"):
        recipe = PoseRecipe(animals=tuple(animals), parts=tuple("nwxt"), axis=("n", "t"))
        features[animals] = pose.pose_features(points[:, : len(animals)], 20, 2.0, recipe)[7]
    return features


def video_features():
    from boutline.data.video.simulated import scenes, write_clip, write_resnet

    with TemporaryDirectory() as folder:
        recipe = VideoRecipe(
            model=str(write_resnet(Path(folder, "net"))), size=32, precision="fp32"
        )
        clip = write_clip(Path(folder, "clip.avi"), scenes([5, 5]), 10, codec="mjpeg")
        return {"features": video.read_video(clip, recipe, cache=False).features[:, ::4]}


def folder_of_tables():
    """A table at twice the rate of the first file, and bouts in seconds."""
    with TemporaryDirectory() as folder:
        for name, rows in (("a", 6), ("b", 12)):
            Path(folder, f"{name}.csv").write_text(
                "x,y\n" + "".join(f"{i},{i * i}\n" for i in range(rows))
            )
        Path(folder, "bouts.tsv").write_text("recording\tstart_s\tend_s\tlabel\nb\t0.6\t1.9\trun\n")
        Path(folder, "about.tsv").write_text("recording\tfps\nb\t4\n")
        description = "features: '*.csv'\nannotations: bouts.tsv\nmetadata: about.tsv\nfps: 2"
        Path(folder, "dataset.yaml").write_text(description)
        dataset = boutline.open_dataset(folder)
        return {"features": dataset.read("b").features, "labels": dataset.labels("b")}


def simulated_source():
    with TemporaryDirectory() as folder:
        entry = DatasetConfig(source="simulated", options={"recordings": 2, "groups": True})
        simulated.prepare(entry, None, Path(folder, "data"))
        dataset = boutline.open_dataset(Path(folder, "data"))
        recording = dataset.read(dataset.names[1])
        return {"features": np.array(recording.features[::60, 0]), "labels": recording.labels[::20]}


def probe():
    (recording,) = simulate([300], 4, 3, bout=16, noise=1.5)
    x, labels = torch.from_numpy(recording.features), torch.from_numpy(recording.labels).long()
    return {"shares": np.bincount(fit_probe(x[:200], labels[:200])(x)) / len(x)}


def labelled_subsets():
    labels = {r.name: r.labels for r in simulate([30] * 12, 1, 6, bout=20)}
    chosen = [subsets.choose_labelled(labels, 3, selection) for selection in (1, 2, 3)]
    counts = [subsets.labelled_count(f"{share}%", 40) for share in (1, 5, 10, 40, 100)]
    return {"chosen": [[int(name[3:]) for name in names] for names in chosen], "counts": counts}


def metrics():
    truth, guess = (simulate([400], 1, 3, bout=20, seed=seed)[0].labels for seed in (0, 1))
    truth[100:130] = -1
    found = {"a": np.flatnonzero(np.diff(guess)) / 4}
    marks = boundaries.score({"a": boundaries.truth_from_labels(truth, 4)}, found)
    return {**segments.score([(truth, guess)], [0]), **marks}


def decoded():
    """Trees and decoding give the same on every CPU, so the frames can be compared exactly."""
    numbers = {}
    for labelled in (2, 5):
        with TemporaryDirectory() as folder:
            dataset = dataset_in(folder)
            options = {"labelled": dataset.names[:labelled], "estimate": False}
            settings = {"decode": True, "window": 1, "forest": {"trees": 2, "spans": [1]}}
            model = boutline.train(dataset, method="forest", settings=settings, **options)
            found = model.predict(dataset.read(dataset.names[-1]))
        numbers[f"starts with {labelled}"] = np.flatnonzero(np.diff(found.labels))
        numbers[f"weight with {labelled}"] = model.decoder.weight
    return numbers


def suggested_clips():
    with TemporaryDirectory() as folder:
        dataset = dataset_in(folder)
        blank = [dataset.read(name, labels=False) for name in dataset.names]
        chosen = choose_clips(blank, dataset, 3, 4) + choose_clips(blank, dataset, 0, 4)
    return {"recordings": [int(c.name[3:]) for c in chosen], "starts": [c.start_s for c in chosen]}


def defaults(settings):
    return settings().model_dump(mode="json")


def goldens():
    found = {}
    for name in METHODS:
        method = METHODS.find(name)
        compute = fit_boutline if name == "boutline" else partial(fit, name)
        found[name] = Golden(method.revision, defaults(method.settings), compute, 1e-2)
    for name in PRETRAININGS:
        method, compute = PRETRAININGS.find(name), partial(pretrain, name)
        found[f"pretrain-{name}"] = Golden(
            method.revision, defaults(method.settings), compute, 5e-3
        )
    for name in backbones.BACKBONES:
        compute = partial(fit, "supervised", backbone=name)
        found[name] = Golden(backbones.REVISIONS.get(name, 1), {}, compute, 1e-2)
    for name in ("uboco", "sboco"):
        compute = partial(fit_boundaries, name)
        found[name] = Golden(BOUNDARY_REVISIONS[name], defaults(BoundarySettings), compute, 5e-3)
    return found | {
        "no-model": Golden(BOUNDARY_REVISIONS["no-model"], {}, boundaries_without_a_model, 1e-4),
        "decoding": Golden(decoding.REVISION, {}, decoded, 0),
        "pose": Golden(pose.REVISION, defaults(PoseRecipe), pose_features, 1e-4),
        "video": Golden(video.REVISION, defaults(VideoRecipe), video_features, 2e-2),
        "folder": Golden(folder_source.REVISION, {}, folder_of_tables, 1e-6),
        "simulated": Golden(
            simulated.REVISION, defaults(simulated.Options), simulated_source, 1e-5
        ),
        "probe": Golden(PROBE_REVISION, {}, probe, 1e-2),
        "clips": Golden(CLIPS_REVISION, {}, suggested_clips, 0),
        "subsets": Golden(subsets.REVISION, {}, labelled_subsets, 0),
        "metrics": Golden(segments.REVISION, {}, metrics, 1e-5),
    }
