import numpy as np
import pytest

from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.data.labels import Track
from boutline.data.opening import open_dataset
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.method import resolve_settings


@pytest.fixture
def folder(tmp_path):
    """Eight simulated recordings in the MS-TCN layout, with two splits."""
    lengths = np.linspace(90, 200, 8).astype(int)
    write_mstcn(tmp_path / "data", simulate(lengths, 6, 4, bout=20, noise=0.5), class_names(4))
    return tmp_path / "data"


@pytest.fixture
def dataset(folder):
    return open_dataset(folder)


@pytest.fixture
def quick():
    """Settings under which any method trains in about a second."""
    stages = {"iterations": 2, "epochs": 12, "grid": 8}
    return {
        "width": 16,
        "window": 2,
        "device": "cpu",
        "pretrain": {"epochs": 3, "grid": 8},
        "classify": stages,
        "refine": {"epochs": 2, "grid": 8},
        "icc.pretrain": {"epochs": 3, "grid": 8},
        "icc_stages": {"classify": stages, "refine": {"epochs": 2, "grid": 8}},
        "supervised": {"epochs": 25, "rate": 0.01},
        "consistency": {"epochs": 25, "rate": 0.01},
        "forest.trees": 10,
        "boutline": {"updates": 10, "layers": [1, 3], "channels": 16, "rate": 0.01},
    }


@pytest.fixture
def corpus_of(dataset):
    """The corpus of some recordings (by default, the dataset's), and a method's settings."""

    def make(method, *changes, recordings=None):
        settings, _ = resolve_settings(method.settings, None, *changes)
        recordings = recordings or [dataset.read(name, labels=False) for name in dataset.names]
        return Corpus.of(recordings, Track(dataset.classes), dataset.recipe, settings), settings

    return make
