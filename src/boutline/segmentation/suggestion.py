"""Which recordings to annotate next: those whose steps resemble the most steps of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from boutline.core.arrays import Array, resample
from boutline.data.dataset import Dataset
from boutline.data.labels import UNANNOTATED, pool_labels
from boutline.data.recording import Recording
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.model import Model
from boutline.segmentation.settings import MethodSettings
from boutline.segmentation.step_inputs import StepInputs

MOMENTS = 2000
"""Steps, drawn from all recordings, that stand for the study."""
NEIGHBOURS = 100
"""The steps most like a moment, in other recordings than its own."""
SPAN = 5
"""Steps that are averaged to describe the one in their middle."""
BLOCK = 4096


@dataclass(frozen=True)
class Suggestion:
    name: str
    frames: int
    seconds: float | None


def rank(
    recordings: Sequence[Recording], dataset: Dataset, count: int, model: Model | None = None
) -> list[Suggestion]:
    """The best `count` of the recordings without labels, each given those before it.

    The choice is greedy on Σ log(1 + a moment's annotated neighbours), in which a model
    weights each moment by its own doubt there.
    """
    track = dataset.track_named(None)
    labels = {r.name: r.tracks[track] for r in recordings if track in r.tracks}
    corpus = Corpus.of(recordings, dataset.tracks[track], dataset.recipe, MethodSettings())
    window = corpus.choose_window(labels.values())
    _, steps = StepInputs.fit(corpus.features, window, seed=0)
    steps = {name: _smoothed(x) for name, x in steps.items()}
    lengths = [len(x) for x in steps.values()]
    owners = np.repeat(np.arange(len(steps)), lengths)
    moments = np.sort(np.random.default_rng(0).permutation(len(owners))[:MOMENTS])
    near = _neighbours(torch.cat(list(steps.values())), owners, moments)

    annotated = np.concatenate(
        [
            pool_labels(labels[name], window) != UNANNOTATED
            if name in labels
            else np.zeros(len(x), bool)
            for name, x in steps.items()
        ]
    )
    weights = _doubt(model, recordings, lengths)[moments] if model else np.ones(len(moments))
    moment, row = np.nonzero(near >= 0)[0], near[near >= 0]
    offers = np.zeros((len(recordings), len(moments)))
    np.add.at(offers, (owners[row], moment), 1)
    have = np.bincount(moment, annotated[row], len(moments))
    free = sorted(set(range(len(recordings))) - set(owners[annotated].tolist()))
    chosen = [recordings[i] for i in _greedy({i: offers[i] for i in free}, have, weights, count)]
    return [Suggestion(r.name, r.frames, len(r) / r.fps if r.fps else None) for r in chosen]


def _smoothed(steps: Tensor) -> Tensor:
    return torch.from_numpy(uniform_filter1d(steps.float().numpy(), SPAN, axis=0)).half()


def _neighbours(steps: Tensor, owners: Array, moments: Array) -> Array:
    """(moments, NEIGHBOURS) rows of `steps`, with −1 where other recordings have too few."""
    queries, homes = steps[moments].float(), owners[moments, None]
    best = torch.full((len(moments), NEIGHBOURS), torch.inf)
    rows = torch.full((len(moments), NEIGHBOURS), -1)
    for start in range(0, len(steps), BLOCK):
        x = steps[start : start + BLOCK].float()
        distances = torch.addmm(x.square().sum(1), queries, x.T, alpha=-2)
        distances.masked_fill_(torch.from_numpy(homes == owners[start : start + BLOCK]), torch.inf)
        best, at = torch.cat([best, distances], 1).topk(NEIGHBOURS, largest=False, sorted=False)
        kept = rows.gather(1, at.clamp_max(NEIGHBOURS - 1))
        rows = torch.where(at < NEIGHBOURS, kept, at - NEIGHBOURS + start)
    return rows.masked_fill(best.isinf(), -1).numpy()


def _doubt(model: Model, recordings: Sequence[Recording], lengths: Sequence[int]) -> Array:
    """For each step, the probability that the model leaves to all classes but its first."""
    parts = []
    for recording, found, steps in zip(
        recordings, model.predict_each(recordings), lengths, strict=True
    ):
        surest = resample(found.probabilities.max(1), steps)
        parts.append(np.where(resample(recording.untracked, steps), 1, surest))
    return 1.001 - np.concatenate(parts)  # a model that is sure everywhere weights all alike


def _greedy(offers: Mapping[int, Array], have: Array, weights: Array, count: int) -> list[int]:
    left, chosen = dict(offers), list[int]()
    while left and len(chosen) < count:
        gains = np.log1p(have + np.stack(list(left.values()))) @ weights
        chosen.append(list(left)[gains.argmax()])
        have = have + left.pop(chosen[-1])
    return chosen
