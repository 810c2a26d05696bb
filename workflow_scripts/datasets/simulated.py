"""Simulated recordings for the demo and the tests. Their scores say nothing about real data."""

from pathlib import Path

import numpy as np

from boutline.core.settings import Section
from boutline.data.benchmarks.prepared import write_prepared
from boutline.data.benchmarks.simulated import class_names, simulate_features, simulate_labels
from boutline.data.dataset import Split
from boutline.data.labels import Track
from boutline.data.recording import Recording
from workflow_scripts.engine.config import DatasetConfig

REVISION = 1


class Options(Section):
    recordings: int = 20
    frames: int = 400
    width: int = 16
    classes: int = 5
    bout: int = 30
    noise: float = 1.5
    fps: float = 10
    splits: int = 4
    groups: bool = False
    """Two groups of animals, whose behaviours tend to follow each other in opposite orders."""
    seed: int = 0


def identity(dataset: DatasetConfig, work: Path) -> dict[str, object]:
    return Options.parse(dataset.options, "the options of a simulated dataset").model_dump()


def prepare(dataset: DatasetConfig, raw: Path | None, folder: Path) -> None:
    options = Options.parse(dataset.options)
    rng = np.random.default_rng(options.seed)
    recordings, metadata = [], {}
    for i in range(options.recordings):
        name, odd = f"sim{i:03}_kind{i % 3}", i % 2
        frames = round(options.frames * rng.uniform(0.7, 1.3))
        labels = simulate_labels(frames, options.classes, options.bout, rng)
        if options.groups:
            labels = labels[::-1] if odd else labels
            metadata[name] = {"group": "treated" if odd else "control"}
        features = simulate_features(labels, options.width, options.noise, rng)
        recordings.append(Recording(name, features, options.fps).with_labels(labels))
    names = [recording.name for recording in recordings]
    tests = [tuple(names[n :: options.splits]) for n in range(options.splits)]
    splits = {
        n: Split(tuple(name for name in names if name not in test), test)
        for n, test in enumerate(tests, 1)
    }
    classes = class_names(options.classes)
    write_prepared(
        folder, recordings, Track(classes, classes[:1]), splits=splits, metadata=metadata
    )
