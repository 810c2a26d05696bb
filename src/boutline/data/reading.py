"""Going through many recordings: side by side where that helps, and in bounded memory."""

from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np

from boutline.core.parallel import in_parallel
from boutline.core.progress import note, with_progress
from boutline.data.dataset import Dataset
from boutline.data.recording import Recording
from boutline.data.video import is_video

LARGE_FILE = 200 * 2**20
SAMPLE_BYTES = 2**30
"""The features of a sample take this much memory: some 50 hours of two animals' pose."""


def each_recording[Result](
    dataset: Dataset, names: Sequence[str], work: Callable[[str], Result]
) -> Generator[Result]:
    """`work` for each name, in order. A video or a large file has all the cores to itself."""
    alone = any(_is_heavy(dataset, name) for name in names)
    return in_parallel(work, names, 1 if alone else None)


def read_all(
    dataset: Dataset, names: Sequence[str], labelled: Collection[str] | None = None
) -> dict[str, Recording]:
    """Only the `labelled` have their labels read. By default, all do."""
    found = _read(dataset, names, labelled)
    return dict(zip(names, with_progress(found, "Reading", len(names)), strict=True))


def read_sample(
    dataset: Dataset, names: Sequence[str], labelled: Collection[str] | None = None
) -> dict[str, Recording]:
    """As `read_all`. Of a large study, only the annotated recordings and a random part of all.

    That part is the same every time, so the clips that are suggested from it stay within it.
    """
    order = [names[i] for i in np.random.default_rng(0).permutation(len(names)).tolist()]
    kept, size = {}, 0
    with closing(_read(dataset, order, labelled)) as found:
        for name, recording in zip(order, with_progress(found, "Reading", len(order)), strict=True):
            kept[name], size = recording, size + memory_of(recording)
            if size > SAMPLE_BYTES:
                break
    wanted = dataset.annotated if labelled is None else labelled
    if rest := [name for name in order if name in wanted and name not in kept]:
        kept |= read_all(dataset, rest)
    if len(kept) < len(names):
        note(f"The study is large, so {len(kept):,} of its {len(names):,} recordings stand for it.")
    return {name: kept[name] for name in names if name in kept}


def memory_of(recording: Recording) -> int:
    """Features that are mapped from their file count for an eighth, as the disk holds them."""
    features: Any = recording.features
    while features is not None and not isinstance(features, np.memmap):
        features = getattr(features, "base", None)
    return recording.features.nbytes // (1 if features is None else 8)


def _read(
    dataset: Dataset, names: Sequence[str], labelled: Collection[str] | None
) -> Generator[Recording]:
    def read(name: str) -> Recording:
        return dataset.read(name, labels=labelled is None or name in labelled)

    return each_recording(dataset, names, read)


def _is_heavy(dataset: Dataset, name: str) -> bool:
    with suppress(OSError):  # Reading the file names the fault.
        if file := dataset.file(name):
            return is_video(file) or file.stat().st_size > LARGE_FILE
    return False
