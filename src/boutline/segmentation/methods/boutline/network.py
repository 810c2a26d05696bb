"""The committee's small network, and how it learns from crops of the recordings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Generator, Tensor, nn

from boutline.core.arrays import Array
from boutline.core.parallel import in_parallel
from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.losses import cross_entropy
from boutline.nn.trainer import Group, Stage, one_cycle
from boutline.segmentation.methods.boutline import BoutlineSettings

STRETCH = 8192
"""A recording is predicted this many places at a time, which bounds the memory."""
PLACES = 1024
"""The places in a batch. A place is a step, or for the network of rows a row."""
BATCHES = 10
"""The batches in an epoch."""
TRUE_SHARE = 0.15
"""At least this share of the crops lies around a true label, however many labels are guessed."""


class Dilated(nn.Module):
    """Residual layers of three taps, 1, 2, 4, ... places apart."""

    def __init__(self, inputs: int, channels: int, layers: int, classes: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, channels), nn.Linear(channels, classes)
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(layers))
        self.layers = nn.ModuleList(nn.Linear(3 * channels, channels) for _ in range(layers))

    @classmethod
    def of(cls, state: Mapping[str, Tensor]) -> Self:
        """The network whose `state_dict` was `state`."""
        channels, inputs = state["first.weight"].shape
        layers = sum(key.startswith("norms.") for key in state) // 2
        network = cls(inputs, channels, layers, len(state["last.bias"]))
        network.load_state_dict(state)
        return network

    def forward(self, x: Tensor, dropout: float = 0, dice: Generator | None = None) -> Tensor:
        """(crops, time, classes) log-probabilities of (crops, time, inputs) `x`."""
        x = self.first(x).relu()
        taps = _taps(x.shape[1], len(self.layers), x.device)
        for norm, layer, places in zip(self.norms, self.layers, taps, strict=True):
            around = norm(x).to(x.dtype).index_select(1, places)
            x = x + drop_channels(layer(around.view(*x.shape[:2], -1)).relu(), dropout, dice)
        scores: Tensor = self.last(x).float().log_softmax(2)
        return scores

    def probabilities(self, x: Tensor) -> Tensor:
        """(time, classes) for the (time, inputs) of one recording, on the host."""
        weight, margin = self.first.weight, 2 ** len(self.layers)

        @torch.no_grad()
        def votes_from(start: int) -> Tensor:
            before = min(start, margin)
            stretch = x[start - before : start + STRETCH + margin].to(weight)
            return self.forward(stretch[None])[0, before : before + STRETCH].exp().cpu()

        return torch.cat(list(in_parallel(votes_from, range(0, len(x), STRETCH))))


@lru_cache(16)
def _taps(length: int, layers: int, device: torch.device) -> tuple[Tensor, ...]:
    """For each layer, (length × 3,) places: the one before each, itself, and the one after."""
    with torch.inference_mode(False):
        offsets = 2 ** torch.arange(layers)[:, None, None] * torch.arange(-1, 2)
        places = (torch.arange(length)[:, None] + offsets).clamp_(0, length - 1)
        return places.flatten(1).to(device).unbind()


def drop_channels(x: Tensor, share: float, dice: Generator | None) -> Tensor:
    """Hide a share of the channels of each crop, for its whole length."""
    if not share:
        return x
    kept = x.new_empty(len(x), 1, x.shape[2]).bernoulli_(1 - share, generator=dice)
    return x * kept.div_(1 - share)


@dataclass(frozen=True)
class Lesson:
    """The size of one network, and how it is trained."""

    updates: float
    rate: float
    dropout: float
    layers: int = 1
    spliced: float = 0.0
    """The share of the batches whose crops are joined from short pieces of any order."""

    @property
    def crop(self) -> int:
        """The length of a crop: twice what the network sees, or else a quarter of a batch."""
        return min(2 ** (self.layers + 2), PLACES // 4)


class Batch(NamedTuple):
    """It is made with (crops, time) arrays, which reach the loss as tensors."""

    places: Any
    """Rows of the `Crops`' inputs."""
    labels: Any


class Crops:
    """All recordings that have `known` or `guessed` labels, end to end, to cut crops from."""

    def __init__(
        self,
        inputs: Mapping[str, Tensor],
        known: Mapping[str, Labels],
        guessed: Mapping[str, Labels],
        device: torch.device,
    ) -> None:
        names = sorted({*known, *guessed})
        self.inputs = torch.cat([inputs[name] for name in names]).to(device)
        self.lengths = np.array([len(inputs[name]) for name in names])
        self.ends = np.cumsum(self.lengths)

        def joined(labels: Mapping[str, Labels]) -> Labels:
            parts = [labels.get(name, np.full(len(inputs[name]), UNANNOTATED)) for name in names]
            return np.concatenate(parts).astype(np.int64)

        truth = joined(known)
        self.labels = np.where(truth == UNANNOTATED, joined(guessed), truth)
        self.true_places = np.flatnonzero(truth != UNANNOTATED)
        self.labelled_places = np.flatnonzero(self.labels != UNANNOTATED)
        kinds = truth[self.true_places]
        self.evenly = np.cumsum(np.bincount(kinds)[kinds] ** -0.5)
        """Cumulative odds of the true places, which give a rare class more than its share."""

    def epoch(self, lesson: Lesson, warp: float, rng: np.random.Generator) -> Iterator[Batch]:
        for _ in range(BATCHES):
            if rng.random() < lesson.spliced:
                piece = min(lesson.crop, 2 ** int(rng.integers(1, 5)))
                odds = rng.random(PLACES // piece) * self.evenly[-1]
                centres = self.true_places[np.searchsorted(self.evenly, odds)]
            else:
                piece, count = lesson.crop, PLACES // lesson.crop
                true, labelled = (
                    rng.choice(p, count) for p in (self.true_places, self.labelled_places)
                )
                centres = np.where(rng.random(count) < TRUE_SHARE, true, labelled)
            places, labels = self._pieces(centres, piece, warp, rng)
            yield Batch(places.reshape(-1, lesson.crop), labels.reshape(-1, lesson.crop))

    def _pieces(
        self, centres: Array, length: int, warp: float, rng: np.random.Generator
    ) -> tuple[Array, Labels]:
        """(centres, length) places and labels around each centre, played faster or slower.

        A recording that is too short repeats its last place, without a label.
        """
        recordings = np.searchsorted(self.ends, centres, "right")
        ends, lengths = self.ends[recordings], self.lengths[recordings]
        speeds = np.exp(rng.uniform(-warp, warp, len(centres)))
        spans = np.minimum(length * speeds, lengths)
        starts = np.clip(
            centres + 0.5 - rng.random(len(centres)) * spans, ends - lengths, ends - spans
        )
        wanted = (starts[:, None] + speeds[:, None] * (np.arange(length) + 0.5)).astype(np.int64)
        places = np.minimum(wanted, ends[:, None] - 1)
        return places, np.where(places == wanted, self.labels[places], UNANNOTATED)


def crop_stage(
    name: str,
    network: Dilated,
    crops: Crops,
    lesson: Lesson,
    settings: BoutlineSettings,
    dice: Generator | None = None,
) -> Stage[Batch]:
    """Cross-entropy on crops that are disturbed by an offset, dropout and changes of speed."""
    options = settings.boutline

    def loss(batch: Batch, _: np.random.Generator) -> Tensor:
        x = nn.functional.embedding(batch.places, crops.inputs).float()
        x = drop_channels(x, lesson.dropout, dice)
        x = x + options.noise * x.new_empty(len(x), 1, x.shape[2]).normal_(generator=dice)
        return cross_entropy(network(x, lesson.dropout, dice).flatten(0, 1), batch.labels.ravel())

    return Stage(
        name,
        epochs=settings.scaled(math.ceil(lesson.updates / BATCHES)),
        batches=lambda rng: crops.epoch(lesson, options.warp, rng),
        loss=loss,
        groups=[Group(list(network.parameters()), lesson.rate, one_cycle)],
        weight_decay=settings.weight_decay,
    )
