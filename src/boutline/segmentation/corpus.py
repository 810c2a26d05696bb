"""The features of many recordings, standardised once and kept in half precision."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import Array, blocks
from boutline.core.errors import InputError
from boutline.core.progress import with_progress
from boutline.data.labels import (
    Labels,
    Track,
    bout_lengths,
    is_annotated,
)
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.nn.devices import choose_device
from boutline.segmentation.settings import MethodSettings

MEMORY = 2**30
"""Bytes of features to hold in memory. More go to a temporary file, which is mapped."""
LARGEST = 60_000.0
"""Values are held within what half precision can store."""
TYPICAL_STEPS = 500
LONGEST_STEP_SECONDS = 0.7
STEPS_PER_BOUT, STEPS_PER_SOUND = 4, 16
"""Sound takes more, since pooling would close the brief silences between its bouts."""


@dataclass(frozen=True, eq=False)
class Normaliser:
    mean: Array
    scale: Array

    @classmethod
    def identity(cls, width: int) -> Normaliser:
        return cls(np.zeros(width), np.ones(width))

    @classmethod
    def fit(cls, recordings: Sequence[Recording]) -> Normaliser:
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
        table = torch.empty(features.shape, dtype=torch.half)
        for block, part in zip(blocks(features), self.blocks(features), strict=True):
            table[block] = part
        return table


@dataclass(frozen=True, eq=False)
class Corpus:
    """The training recordings, without their labels."""

    features: dict[str, Tensor]
    """(rows, dim) for each recording, standardised, in half precision."""
    normaliser: Normaliser
    device: torch.device
    """Where to train. The features lie there only if they fit."""
    track: Track
    recipe: Recipe
    fps: float | None = None
    """Rows per second, where known."""
    window: int = 1
    """The rows that are pooled into one step."""
    untracked: Mapping[str, Array] = field(default_factory=dict)
    """(rows,) for each recording in which an animal is lost for long."""
    has_groups: bool = False
    """Whether the recordings are of groups that are to be compared."""

    @classmethod
    def of(
        cls, recordings: Sequence[Recording], track: Track, recipe: Recipe, settings: MethodSettings
    ) -> Corpus:
        if settings.standardise:
            normaliser = Normaliser.fit(recordings)
        else:
            normaliser = Normaliser.identity(recipe.width)
        device = choose_device(settings.device)
        features = load_features(recordings, normaliser, device)
        lost = {r.name: r.untracked for r in recordings if r.untracked.any()}
        corpus = cls(features, normaliser, device, track, recipe, recordings[0].fps, untracked=lost)
        return replace(corpus, window=settings.window or corpus.choose_window())

    @property
    def width(self) -> int:
        return self.recipe.width

    @property
    def classes(self) -> int:
        return len(self.track.classes)

    def untracked_steps(self, name: str) -> Array:
        """(steps,): whether a step begins in a long loss of an animal."""
        return self.untracked.get(name, np.zeros(len(self.features[name]), bool))[:: self.window]

    def choose_window(self, labels: Collection[Labels] = ()) -> int:
        """About 500 steps to a recording, but none over 0.7 s, and four to a typical bout."""
        limits = [round(float(np.median([len(x) for x in self.features.values()])) / TYPICAL_STEPS)]
        if self.fps:
            limits.append(int(LONGEST_STEP_SECONDS * self.fps))
        if any(map(is_annotated, labels)):
            steps = STEPS_PER_SOUND if self.recipe.audio else STEPS_PER_BOUT
            limits.append(int(np.median(bout_lengths(labels)) / steps))
        return max(1, min(limits))


def load_features(
    recordings: Sequence[Recording], normaliser: Normaliser, device: torch.device
) -> dict[str, Tensor]:
    """The features go to the GPU if they fit, or else into memory, or else into a mapped file."""
    lengths, width = [len(recording) for recording in recordings], len(normaliser.mean)
    shape, size = (sum(lengths), width), 2 * sum(lengths) * width
    parts = (
        part
        for recording in with_progress(recordings, "Loading features")
        for part in normaliser.blocks(recording.features)
    )
    fits = device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 2
    if fits or size <= MEMORY:
        table = torch.empty(shape, dtype=torch.half, device=device if fits else "cpu")
        start = 0
        for part in parts:
            table[start : start + len(part)] = part
            start += len(part)
    else:
        table = _spill(parts, shape)
    return dict(zip((r.name for r in recordings), table.split(lengths), strict=True))


def max_pool(features: Tensor, window: int) -> Tensor:
    """(steps, dim): the maximum of each `window` rows, and of those left at the end."""
    return torch.cat(window_maxima(features, window))


def window_maxima(features: Tensor, window: int) -> list[Tensor]:
    """`max_pool` in two parts: the whole windows, and any rows that are left."""
    whole, rest = divmod(len(features), window)
    parts = [features[: whole * window].unflatten(0, (whole, window)).amax(1)]
    return [*parts, features[-rest:].amax(0, keepdim=True)] if rest else parts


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
