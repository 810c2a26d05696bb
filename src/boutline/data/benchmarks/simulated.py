"""Simulated recordings, for the demo, the tests and the benchmark."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array
from boutline.data.labels import Labels
from boutline.data.recording import Recording


def simulate_labels(frames: int, classes: int, bout: int, rng: np.random.Generator) -> Labels:
    """Bouts of about `bout` frames, which mostly follow the order of the classes."""
    count = 2 * frames // bout + 2
    jumps = np.where(rng.random(count) < 0.8, 1, rng.integers(1, max(2, classes), count))
    lengths = rng.integers(bout // 2 + 1, 3 * bout // 2 + 2, count)
    return np.repeat(np.cumsum(jumps) % classes, lengths)[:frames].astype(np.int16)


def simulate_features(labels: Labels, width: int, noise: float, rng: np.random.Generator) -> Array:
    """A fixed pattern per class, plus an offset per recording and noise per frame."""
    patterns = np.random.default_rng(0).standard_normal((labels.max() + 1, width), np.float32)
    features = rng.standard_normal((len(labels), width), np.float32)
    features += 0.3 * rng.standard_normal(width, np.float32)
    features *= noise
    features += patterns[labels]
    return features


def simulate(
    lengths: Sequence[int],
    width: int,
    classes: int,
    *,
    bout: int = 40,
    noise: float = 2.0,
    seed: int = 0,
) -> list[Recording]:
    rng = np.random.default_rng(seed)
    recordings = []
    for i, frames in enumerate(lengths):
        labels = simulate_labels(frames, classes, bout, rng)
        features = simulate_features(labels, width, noise, rng)
        recordings.append(Recording(f"sim{i:03}", features).with_labels(labels))
    return recordings


def class_names(count: int) -> tuple[str, ...]:
    return "background", *(f"action{i}" for i in range(1, count))


def write_mstcn(
    folder: Path, recordings: Sequence[Recording], classes: Sequence[str], splits: int = 2
) -> None:
    """Save recordings in the MS-TCN layout, dealing them out to the splits' test lists."""
    for part in ("features", "groundTruth", "splits"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    texts = {"mapping.txt": [f"{i} {name}" for i, name in enumerate(classes)]}
    for recording in recordings:
        np.save(folder / "features" / f"{recording.name}.npy", recording.features.T.copy())
        if recording.labels is not None:
            texts[f"groundTruth/{recording.name}.txt"] = [classes[i] for i in recording.labels]
    names = [f"{recording.name}.txt" for recording in recordings]
    for n in range(splits):
        test = names[n::splits]
        texts[f"splits/test.split{n + 1}.bundle"] = test
        texts[f"splits/train.split{n + 1}.bundle"] = [name for name in names if name not in test]
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
