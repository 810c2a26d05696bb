from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from boutline.core.errors import InputError
from boutline.data.dataset import Dataset
from boutline.data.labels import MAIN_TRACK, Track
from boutline.data.prediction import Prediction
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.metrics.estimate import estimate_from

CLASSES = ("other", "<b>=1+1", "Schnüffeln, kurz", "=1+1", "_$a$", "嗅ぐ")


@dataclass(kw_only=True, eq=False)
class Colony(Dataset):
    """Recordings whose features are their true labels, one-hot. None is a damaged one."""

    truth: dict
    rate: float | None
    recipe = Recipe(width=1)

    def _read_features(self, name):
        if self.truth[name] is None:
            raise InputError("damaged", f"{name}.csv")
        return Recording(name, np.eye(len(self.classes), dtype="f")[self.truth[name]], self.rate)

    def _read_labels(self, name, track):
        return self.truth[name] if name in self.annotated else None

    def files(self):
        return []

    def fps(self, name):
        return self.rate


@dataclass
class Echo:
    """A model that gives the true label, `shift` classes on, and is less sure of later classes."""

    card: SimpleNamespace
    shift: int = 0
    calls: list = field(default_factory=list)
    held_out: dict = field(default_factory=dict)
    decoder: None = None

    @property
    def fingerprint(self):
        return f"echo {self.shift}"

    def doubt(self, recording):
        return ""

    def predict(self, recording):
        self.calls.append(recording.name)
        chosen = np.roll(recording.features, self.shift, axis=1)
        labels = chosen.argmax(1)
        doubt = 0.05 * labels[:, None]
        probabilities = (1 - doubt) * chosen + doubt * np.roll(chosen, 1, axis=1)
        return Prediction(recording.name, self.card.classes, labels, probabilities, recording.fps)


def simulate_animal(rng, frames=3000, classes=6, stretch=1.0):
    """Bouts with an animal's own habits. `stretch` lengthens those of class 2."""
    habit = 30 * rng.lognormal(0, 0.2, classes)
    habit[2] *= stretch
    labels = np.cumsum(rng.integers(1, classes, frames // 5)) % classes
    return np.repeat(labels, 1 + rng.gamma(2, habit[labels] / 2).astype(int))[:frames]


@pytest.fixture(scope="session")
def animal():
    return simulate_animal


@pytest.fixture(scope="session")
def colony():
    def make(truth, classes=CLASSES, fps=30.0, annotated=(), metadata=None):
        return Colony(
            root=Path("colony"),
            names=tuple(truth),
            annotated=tuple(annotated),
            tracks={MAIN_TRACK: Track(classes, ("other",))},
            metadata=metadata or {},
            truth=truth,
            rate=fps,
        )

    return make


@pytest.fixture(scope="session")
def echo():
    def make(dataset, shift=0):
        labels = {name: dataset.labels(name) for name in dataset.annotated}
        held_out = {name: (truth, np.roll(truth, 4)) for name, truth in labels.items()}
        card = SimpleNamespace(
            method="echo",
            track="",
            classes=dataset.classes,
            ignore=("other",),
            recipe=dataset.recipe,
            labelled=dataset.annotated,
            estimate=estimate_from(held_out, dataset.classes, ["other"]),
        )
        return Echo(card, shift)

    return make
