"""A folder of predictions as bouts, to look up any frame of any recording quickly."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.labels import UNANNOTATED
from boutline.predictions.files import Notes
from boutline.predictions.manifest import read_manifest
from boutline.predictions.receipts import Receipt


class Bout(NamedTuple):
    recording: str
    start: int
    end: int
    label: str
    confidence: float
    before: str
    after: str
    """The labels of its neighbours. They are empty where there is none."""


class Predicted:
    def __init__(self, folder: Path) -> None:
        if not (manifest := read_manifest(folder)):
            raise InputError("this was not written by `boutline predict`", folder)
        self.folder, self.manifest = folder, manifest
        self._bouts = lru_cache(64)(self._read)
        self._table = lru_cache(2)(self._joined)

    def at(self, name: str, frames: Array) -> tuple[Array, Array]:
        """The label of each of these frames, and the confidence of its bout."""
        if name not in self.manifest.recordings:
            return np.full(len(frames), UNANNOTATED), np.zeros(len(frames))
        labels, starts, _, confidences = self._bouts(name)
        bouts = np.searchsorted(starts, frames, "right") - 1
        return labels[bouts], confidences[bouts]

    def bouts(self, behaviour: str | None = None, among: Collection[str] = ()) -> Iterator[Bout]:
        """One behaviour's in the order of the study, or else all, the least certain first."""
        names = tuple(n for n in self.manifest.recordings if not among or n in among)
        if not names:
            return
        owners, labels, starts, ends, confidences = self._table(names)
        classes = self.manifest.classes
        if behaviour is None:
            order = np.lexsort((starts - ends, confidences))
        else:
            order = np.flatnonzero(labels == [*classes, behaviour].index(behaviour))
        named = [*classes, ""]
        for i in order[labels[order] != UNANNOTATED].tolist():
            before, after = (
                named[labels[j]] if 0 <= j < len(owners) and owners[j] == owners[i] else ""
                for j in (i - 1, i + 1)
            )
            span, sure = (int(starts[i]), int(ends[i])), float(confidences[i])
            yield Bout(names[owners[i]], *span, classes[labels[i]], sure, before, after)

    def _joined(self, names: tuple[str, ...]) -> tuple[Array, ...]:
        """For every bout of these: its recording's number, label, start, end and confidence."""
        each = [self._read(name) for name in names]
        owners = np.repeat(np.arange(len(each)), [len(found[0]) for found in each])
        return owners, *map(np.concatenate, zip(*each, strict=True))

    def _read(self, name: str) -> tuple[Array, ...]:
        """An untracked stretch has no label."""
        found = Receipt(self.folder, f"recordings/{name}").read(Notes).bouts
        labels = np.array(found.labels)
        labels[labels >= len(self.manifest.classes)] = UNANNOTATED
        return labels, *map(np.array, (found.starts, found.ends, found.confidences))
