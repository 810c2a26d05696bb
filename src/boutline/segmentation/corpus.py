"""The features of many recordings, standardised once and kept in half precision."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from boutline.data.arrays import blocks
from boutline.data.recording import Array, Recording
from boutline.errors import InputError
from boutline.progress import track

MEMORY = 2**30
"""Bytes of features to hold in memory. More go to a temporary file, which is mapped."""
LARGEST = 60_000.0
"""Values are held within what half precision can store."""


@dataclass(frozen=True, eq=False)
class Normaliser:
    mean: Array
    scale: Array

    @classmethod
    def identity(cls, width: int) -> "Normaliser":
        return cls(np.zeros(width), np.ones(width))

    @classmethod
    def fit(cls, recordings: Sequence[Recording]) -> "Normaliser":
        counts, means, variances = [], [], []
        for recording in recordings:
            for block in blocks(recording.features):
                values = _tensor(recording.features[block])
                mean = values.mean(0)
                counts.append(len(values))
                means.append(mean.double().numpy())
                variances.append(values.sub_(mean).square_().mean(0).double().numpy())
        centre = np.average(means, 0, counts)
        spread = np.sqrt(np.average(np.add(variances, (means - centre) ** 2), 0, counts))
        return cls(centre, np.where(spread > 1e-6 * np.abs(centre), spread, 1))

    def blocks(self, features: Array) -> Iterator[Tensor]:
        mean, scale = torch.from_numpy(self.mean), torch.from_numpy(self.scale)
        for block in blocks(features):
            values = _tensor(features[block])
            values.sub_(mean.to(values.dtype)).div_(scale.to(values.dtype))
            yield values.clamp_(-LARGEST, LARGEST).half().contiguous()

    def __call__(self, features: Array) -> Tensor:
        return torch.cat(list(self.blocks(features)))


class Corpus:
    """Recordings without their labels. `features[name]` is (time, dim)."""

    def __init__(
        self, recordings: Sequence[Recording], normaliser: Normaliser, device: torch.device
    ) -> None:
        self.normaliser, self.device = normaliser, device
        self.width = len(normaliser.mean)
        lengths = [len(recording) for recording in recordings]
        shape, size = (sum(lengths), self.width), 2 * sum(lengths) * self.width
        parts = (
            part
            for recording in track(recordings, "Loading features")
            for part in normaliser.blocks(recording.features)
        )
        fits = device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 2
        if fits or size <= MEMORY:
            table = torch.empty(shape, dtype=torch.half, device=device if fits else "cpu")
            start = 0
            for part in parts:
                table[start : (start := start + len(part))] = part
        else:
            table = _spill(parts, shape)
        self.features = dict(zip((r.name for r in recordings), table.split(lengths), strict=True))


def max_pool(features: Tensor, window: int) -> Tensor:
    """(steps, dim): the maximum of each `window` rows, and of those left at the end."""
    whole, rest = divmod(len(features), window)
    pooled = features.new_empty(whole + bool(rest), features.shape[1])
    torch.amax(features[: whole * window].unflatten(0, (whole, window)), 1, out=pooled[:whole])
    if rest:
        torch.amax(features[-rest:], 0, out=pooled[whole])
    return pooled


def _tensor(values: Array) -> Tensor:
    """A copy in at least single precision, in the order that `values` has in memory."""
    return torch.from_numpy(values.astype(np.result_type(values.dtype, np.float32), order="K"))


def _spill(parts: Iterator[Tensor], shape: tuple[int, int]) -> Tensor:
    with tempfile.TemporaryFile() as file:
        try:
            for part in parts:
                file.write(part.numpy().data)
            file.flush()
        except OSError as error:
            cause = f"{error.strerror}. Set TMPDIR to a disk with room for the features."
            raise InputError(cause, tempfile.gettempdir()) from error
        return torch.from_numpy(np.memmap(file, np.float16, "r+", shape=shape))
