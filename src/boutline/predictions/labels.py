"""Predicted labels, one per frame."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import read_text
from boutline.data.benchmarks.mstcn import read_label_lines
from boutline.data.labels import UNANNOTATED, UNTRACKED, Labels

MSTCN_HEADER = re.compile(rb"(\xef\xbb\xbf)?\s*###.*###")


def label_text(labels: Labels, classes: Sequence[str]) -> str:
    return "".join(np.array([f"{name}\n" for name in classes], object)[labels].tolist())


def predicted_file(folder: Path, name: str) -> Path | None:
    """Our `<name>.txt`, or else MS-TCN's `<name>`."""
    return next((path for path in (folder / f"{name}.txt", folder / name) if path.is_file()), None)


def read_predicted(folder: Path, name: str, classes: Sequence[str]) -> Labels:
    """Indices into `classes`. An untracked frame has no label, and counts as `UNANNOTATED`."""
    named = list(dict.fromkeys([*classes, UNTRACKED]))
    labels = _read_file(folder, name, named)
    return np.where(labels == named.index(UNTRACKED), UNANNOTATED, labels)


def _read_file(folder: Path, name: str, classes: Sequence[str]) -> Labels:
    """One label per line, or MS-TCN's header line and then labels between spaces."""
    path = predicted_file(folder, name)
    if not path:
        raise InputError(f"there is no prediction for '{name}': {name}.txt is missing", folder)
    with path.open("rb") as file:
        if not MSTCN_HEADER.match(file.read(200)):
            return read_label_lines(path, classes)
    text = read_text(path)
    body = text.lstrip().partition("\n")[2]
    words = body.split()
    index = {label: i for i, label in enumerate(classes)}
    for word in dict.fromkeys(words):
        if word not in index:
            lines = enumerate(body.split("\n"), text.count("\n") - body.count("\n") + 1)
            line = next(number for number, line in lines if word in line.split())
            raise InputError(
                f"unknown label '{word[:60]}'. {did_you_mean(word, classes)}", path, line
            )
    if not words:
        raise InputError("the file holds no label", path)
    return np.fromiter(map(index.__getitem__, words), np.int16, len(words))
