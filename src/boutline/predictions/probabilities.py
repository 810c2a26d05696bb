"""Reading back what `predict` wrote besides the labels: probabilities, and held-out predictions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.files import read_json, write_json
from boutline.data.labels import Labels, find_bouts
from boutline.predictions.receipts import RECEIPTS


def read_probabilities(folder: Path, name: str, classes: Sequence[str]) -> Array | None:
    """(frames, classes), or None if the folder has none for this recording."""
    import pandas as pd

    if not (path := folder / "probabilities" / f"{name}.csv").is_file():
        return None
    try:
        table = pd.read_csv(path, usecols=range(len(classes)), dtype=np.float32)
    except ValueError as error:
        raise InputError(f"it is damaged ({error}). Run `boutline predict` again.", path) from None
    return np.nan_to_num(table.to_numpy()).clip(0, 1)


def write_held_out(folder: Path, model: str, labels: Mapping[str, Labels]) -> None:
    """Keep, as bouts, what the error estimate predicted for the recordings that `model` learnt."""
    bouts = {name: find_bouts(found) for name, found in labels.items()}
    runs = {name: [found.labels.tolist(), found.lengths.tolist()] for name, found in bouts.items()}
    write_json(folder / RECEIPTS / "held_out.json", {"model": model, "recordings": runs})


def read_held_out(folder: Path, model: str) -> dict[str, Labels]:
    path = folder / RECEIPTS / "held_out.json"
    kept = read_json(path) if path.is_file() else {}
    runs = kept["recordings"] if kept.get("model") == model else {}
    return {name: np.repeat(np.int16(labels), lengths) for name, (labels, lengths) in runs.items()}
