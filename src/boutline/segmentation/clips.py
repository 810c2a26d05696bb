"""Which short clips, or single moments, to annotate next, from anywhere in a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from boutline.core.arrays import Array, resample
from boutline.core.errors import InputError
from boutline.core.parallel import in_parallel
from boutline.data.dataset import Dataset
from boutline.data.formats.annotation import within
from boutline.data.labels import UNANNOTATED
from boutline.data.recording import Recording
from boutline.nn.devices import one_thread
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.model import Model
from boutline.segmentation.settings import MethodSettings
from boutline.segmentation.step_inputs import StepInputs

SPAN = 9
"""The steps that are averaged to describe the one in their middle."""
COMPONENTS = 32
"""Clips are compared in this many principal components."""
SAMPLE = 4000
"""The clips that stand for the study."""
TRIES = 16
"""Each clip is the best of this many draws."""


@dataclass(frozen=True)
class Clip:
    """In seconds from the start of the file. One that ends where it starts is a single moment."""

    name: str
    start_s: float
    end_s: float


class Slots(NamedTuple):
    """Where clips can lie in one recording. Each array is (slots,), in source frames."""

    recording: Recording
    starts: Array
    ends: Array
    done: Array
    """Whether somebody has looked at a part of it already."""

    @classmethod
    def of(cls, recording: Recording, dataset: Dataset, seconds: float) -> Slots:
        """End to end within the metadata's start and end, less those that are partly untracked."""
        name, frames, fps = recording.name, recording.frames, recording.source_fps
        if not fps:
            raise InputError("clips are given in seconds, and no frame rate is known. Give --fps.")
        span = dataset.metadata.get(name, {})
        first = int(np.ceil(float(span.get("start", 0)) * fps - 1e-6))
        last = int(min(frames, float(span.get("end", np.inf)) * fps + 1e-6))
        size = max(1, min(int(seconds * fps + 1e-6), last - first))
        stride = size if seconds else max(1, frames // len(recording))
        starts = np.arange(first, last - size + 1, stride)

        def touches(marked: Array) -> Array:
            so_far = np.r_[0, np.cumsum(resample(marked, frames))]
            touched: Array = so_far[starts + size] > so_far[starts]
            return touched

        starts = starts[~touches(recording.untracked)]
        return cls(recording, starts, starts + size, touches(_looked_at(recording, dataset)))

    def means(self, values: Array) -> Array:
        """(slots, dim): the mean of (time, dim) `values`, which may be at any rate."""
        first = self.starts * len(values) // self.recording.frames
        end = np.maximum(first + 1, self.ends * len(values) // self.recording.frames)
        sums = np.pad(values.cumsum(0, dtype=float), ((1, 0), (0, 0)))
        means: Array = (sums[end] - sums[first]) / (end - first)[:, None]
        return means.astype(np.float32)

    def clip(self, slot: int, moment: bool) -> Clip:
        fps = self.recording.source_fps or 1
        start, end = (round(float(edges[slot] / fps), 6) for edges in (self.starts, self.ends))
        return Clip(self.recording.name, start, start if moment else end)


@one_thread()
def choose_clips(
    recordings: Sequence[Recording],
    dataset: Dataset,
    seconds: float,
    count: int,
    model: Model | None = None,
    seed: int = 0,
) -> list[Clip]:
    """Up to `count` clips of `seconds` each, best first. With 0 seconds they are single moments.

    Clips are drawn by their worth, and so that together they resemble all that is of worth. With
    no model, a clip is worth more the more it changes. With one, it is worth more where the model
    is torn, and where it sees a rare behaviour.
    """
    slots = [Slots.of(recording, dataset, seconds) for recording in recordings]
    done = np.concatenate([each.done for each in slots])
    if done.all():
        return []
    looks, change = _describe(slots, dataset)
    worth = change**3 if seconds else np.ones(len(looks))
    if model:
        votes, worth = _doubts(slots, model)
        looks = np.hstack([looks, 2 * votes])
    chosen = _cover(looks, worth, done, count, np.random.default_rng(seed))
    return _clips_at(slots, chosen, moments=not seconds)


def random_clips(
    recordings: Sequence[Recording], dataset: Dataset, seconds: float, count: int, seed: int = 0
) -> list[Clip]:
    """What `choose_clips` is measured against."""
    slots = [Slots.of(recording, dataset, seconds) for recording in recordings]
    free = np.flatnonzero(~np.concatenate([each.done for each in slots]))
    chosen = np.random.default_rng(seed).permutation(free)[:count]
    return _clips_at(slots, chosen.tolist(), moments=not seconds)


def _looked_at(recording: Recording, dataset: Dataset) -> Array:
    """(frames,) that were annotated or watched. A mostly annotated recording counts whole."""
    stretches, everything = dataset.watched(recording.name), np.zeros(recording.frames, np.int8)
    seen: Array = within(everything, stretches, recording.source_fps or 1) != UNANNOTATED
    if recording.labels is not None:
        seen |= resample(recording.labels != UNANNOTATED, recording.frames)
    return seen | (not stretches and seen.mean() > 0.5)


def _describe(slots: Sequence[Slots], dataset: Dataset) -> tuple[Array, Array]:
    """What each slot looks like, as (slots, components), and how fast it changes, as (slots,)."""
    recordings, track = (
        [each.recording for each in slots],
        dataset.tracks[dataset.track_named(None)],
    )
    corpus = Corpus.of(recordings, track, dataset.recipe, MethodSettings())
    _, steps = StepInputs.fit(corpus.features, corpus.window, seed=0)

    def smoothed(x: torch.Tensor, span: int) -> Array:
        mean: Array = uniform_filter1d(x.float().numpy(), span, axis=0)
        return mean

    stride = 1 + sum(map(len, steps.values())) // SAMPLE
    sample = np.vstack([smoothed(x, SPAN)[::stride] for x in steps.values()])
    sample -= sample.mean(0)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -COMPONENTS:]
    axes /= max(1e-6, np.linalg.norm(sample @ axes) / len(sample) ** 0.5)

    def describe(each: Slots) -> tuple[Array, Array]:
        x = steps[each.recording.name]
        levels = smoothed(x[:, : x.shape[1] // 2].clamp(-3, 3), 3)
        change = np.abs(np.diff(levels, axis=0, append=levels[-1:]))
        return each.means(smoothed(x, SPAN) @ axes), each.means(change).mean(1)

    looks, changes = zip(*in_parallel(describe, slots), strict=True)
    return np.vstack(looks), np.concatenate(changes)


def _doubts(slots: Sequence[Slots], model: Model) -> tuple[Array, Array]:
    """Each slot's mean votes, and how torn they are over the root of their leader's share."""
    votes, torn, time = [], [], np.ones(len(model.card.classes))
    predicted = model.predict_each([each.recording for each in slots])
    for each, steps in zip(slots, predicted, strict=True):
        found = steps.probabilities
        ranked, leads = (
            np.sort(np.pad(found, ((0, 0), (1, 0))), 1),
            np.eye(len(time))[found.argmax(1)],
        )
        votes.append(each.means(found))
        torn.append(each.means(leads * (1 - ranked[:, -1:] + ranked[:, -2:-1])))
        time += leads.sum(0)
    return np.vstack(votes), np.vstack(torn) @ time**-0.5


def _cover(
    looks: Array, worth: Array, done: Array, count: int, rng: np.random.Generator
) -> list[int]:
    """Greedily, the slots that bring the slots of the study nearest to a chosen one, by worth."""
    worth = worth.astype(float) + 1e-6 * worth.mean() + 1e-30
    sample = rng.permutation(len(looks))[:SAMPLE]
    earlier = rng.permutation(np.flatnonzero(done))[:SAMPLE]
    nearest = cdist(looks[earlier], looks[sample]).min(0, initial=np.ptp(looks, axis=0).sum())
    odds, chosen = np.where(done, 0, worth), list[int]()
    for _ in range(min(count, int((~done).sum()))):
        tries = rng.choice(len(odds), TRIES, p=odds / odds.sum())
        reached = np.minimum(cdist(looks[tries], looks[sample]), nearest)
        best = int((reached @ worth[sample]).argmin())
        chosen.append(int(tries[best]))
        nearest, odds[chosen[-1]] = reached[best], 0
    return chosen


def _clips_at(slots: Sequence[Slots], chosen: Sequence[int], moments: bool) -> list[Clip]:
    """`chosen` counts through the slots of all recordings."""
    firsts = np.cumsum([0, *(len(each.starts) for each in slots)])
    owners = (np.searchsorted(firsts, chosen, "right") - 1).tolist()
    return [slots[i].clip(at - firsts[i], moments) for i, at in zip(owners, chosen, strict=True)]
