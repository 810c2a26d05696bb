"""Training UBoCo on its own parses (Figure 2), and SBoCo on true boundaries (Figure 6)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from boutline.boundaries.losses import boco_loss, decoder_loss
from boutline.boundaries.model import BoundaryCard, BoundaryModel
from boutline.boundaries.network import Network, band_of
from boutline.boundaries.parsing import parse_recursively
from boutline.boundaries.scale import rows_per_step
from boutline.boundaries.settings import BoundaryMethod, BoundarySettings, ParsingSettings
from boutline.boundaries.steps import Steps, real_steps, stacked
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.progress import note
from boutline.data.dataset import Dataset
from boutline.data.reading import read_all
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.metrics.boundaries import MIN_AGREEMENT, ROUNDING, Truth, truth_from_labels
from boutline.nn.checkpoints import checkpoint_file, checksum
from boutline.nn.devices import choose_device, choose_dtype, describe_device
from boutline.nn.trainer import Group, Stage, Trainer

Observer = Callable[[BoundaryModel, int], Mapping[str, float] | None]
"""Called with the model as it stands and the epochs done, from 0. Its result joins the history."""


@dataclass(frozen=True, eq=False)
class Example:
    """One recording, in steps."""

    features: Array
    cuts: Array
    """(raters, steps): true where a boundary lies."""
    known: Array
    """(steps,): false where nobody annotated."""

    @classmethod
    def of(cls, steps: Steps, truth: Truth | None) -> Example:
        raters = truth.raters if truth else [[]]
        cuts, known = np.zeros((len(raters), len(steps)), bool), np.ones(len(steps), bool)
        for row, times in zip(cuts, raters, strict=True):
            places = np.floor(np.array(times, float) / steps.seconds + ROUNDING)
            row[places[(places >= 0) & (places < len(steps))].astype(int)] = True
        for stretch in truth.unannotated if truth else ():
            start, end = np.array(stretch) / steps.seconds
            known[int(start + ROUNDING) : int(np.ceil(end - ROUNDING))] = False
        return cls(steps.features, cuts, known)


class Batch(NamedTuple):
    features: Tensor
    mask: Tensor
    cuts: Tensor
    known: Tensor


def train(
    dataset: Dataset,
    method: BoundaryMethod,
    *,
    split: int | None = None,
    labelled: Sequence[str] | None = None,
    seed: int = 0,
    preset: str | None = None,
    changes: Mapping[str, Any] | None = None,
    checkpoints: Path | None = None,
) -> BoundaryModel:
    """Train on a split's training list. SBoCo uses `labelled`, or else all that are annotated."""
    settings = BoundarySettings.of(preset, changes or {})
    names = dataset.split(split).train
    if method == "sboco":
        chosen = set(dataset.annotated if labelled is None else labelled)
        names = tuple(name for name in names if name in chosen)
    recordings = list(read_all(dataset, names, names if method == "sboco" else ()).values())
    truths = {
        r.name: truth_from_labels(r.labels, r.fps or 1.0)
        for r in recordings
        if r.labels is not None
    }
    checkpoint = None
    if checkpoints:
        features = checksum((f"{r.name} {r.fps}", r.features) for r in recordings)
        checkpoint = checkpoint_file(checkpoints, settings, method, seed, truths, features)
    return fit(
        method, recordings, truths, settings, seed, recipe=dataset.recipe, checkpoint=checkpoint
    )


def fit(
    method: BoundaryMethod,
    recordings: Sequence[Recording],
    truths: Mapping[str, Truth] | None,
    settings: BoundarySettings,
    seed: int = 0,
    *,
    recipe: Recipe | None = None,
    checkpoint: Path | None = None,
    observer: Observer | None = None,
) -> BoundaryModel:
    """Train on `recordings`, whose own labels are never read. UBoCo drops `truths` unseen."""
    truths = (truths or {}) if method == "sboco" else {}
    if method == "sboco":
        usable = {n for n, t in truths.items() if t.raters and t.agreement >= MIN_AGREEMENT}
        recordings = [recording for recording in recordings if recording.name in usable]
        if not any(len(times) for r in recordings for times in truths[r.name].raters):
            raise InputError(
                "sboco learns from changes of label, and no training recording has one. "
                "uboco needs no labels."
            )
    if not recordings:
        raise InputError("there is no recording to train on")

    first = recordings[0]
    if settings.step:
        rows = max(1, round(settings.step * first.fps)) if first.fps else 1
    else:
        rows = rows_per_step(recordings, truths)
        note(f"A step averages {rows} rows, to suit the length of the events.")
    card = BoundaryCard(
        method=method,
        settings=settings,
        recipe=recipe or Recipe(width=first.features.shape[1], fps=first.fps),
        seed=seed,
        step=first.fps and rows / first.fps,
        rows=rows,
        labelled=tuple(recording.name for recording in recordings if truths),
    )
    device = choose_device(settings.device)
    note(f"Training on {describe_device(device, settings.precision)}.")
    torch.manual_seed(seed)
    model = BoundaryModel(card, card.network().to(device))
    share = settings.held_out if model.network.decoder else 0
    kept, held_out = hold_out(recordings, share, seed)
    examples = [Example.of(card.steps(r), truths.get(r.name)) for r in kept]
    if settings.standardise:
        _standardise(model.network, examples)

    def after_epoch(stage: str, done: int, epochs: int) -> Mapping[str, float]:
        merit = {"merit": model.tune(list(model.scan(held_out)), truths)} if held_out else {}
        seen = (observer and observer(model, done)) or {}
        return {key: value for key, value in seen.items() if key != "merit"} | merit

    dtype = choose_dtype(settings.precision, device)
    trainer = Trainer(model.network, seed, dtype, checkpoint, after_epoch)
    trainer.run(stage_of(model, examples))
    if model.network.decoder:
        model.tune(list(model.scan(held_out or kept)), truths)
    model.history = trainer.history
    return model


def hold_out(
    recordings: Sequence[Recording], share: float, seed: int
) -> tuple[list[Recording], list[Recording]]:
    """Recordings to learn from and to choose on. Given two or more, neither list is empty."""
    count = min(max(round(share * len(recordings)), share > 0), len(recordings) - 1)
    order = np.random.default_rng(seed).permutation(len(recordings)).tolist()
    return [recordings[i] for i in sorted(order[count:])], [recordings[i] for i in order[:count]]


def stage_of(model: BoundaryModel, examples: Sequence[Example]) -> Stage[Batch]:
    network, settings = model.network, model.card.settings

    def loss(batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
        matrices, logits = network(batch.features, batch.mask)
        cuts = batch.cuts
        if model.card.method == "uboco":
            cuts = pseudo_boundaries(matrices, batch.mask, settings.parsing, rng)
        boco = boco_loss(matrices, cuts, batch.known, settings.gap)
        if logits is None:
            return {"boco": boco}
        return {
            "labels": decoder_loss(logits, cuts, batch.known),
            "boco": settings.decoder.boco * boco,
        }

    return Stage(
        name=model.card.method,
        epochs=settings.scaled(settings.epochs),
        batches=lambda rng: _batches(examples, settings, network.centre.device, rng),
        loss=loss,
        groups=[Group(list(network.parameters()), settings.rate)],
        weight_decay=settings.weight_decay,
        optimiser=torch.optim.AdamW,
        clip=settings.clip,
    )


def pseudo_boundaries(
    matrices: Tensor, mask: Tensor, settings: ParsingSettings, rng: np.random.Generator
) -> Tensor:
    """(batch, time): a sampled parse of every matrix. Only their bands visit the host."""
    band = band_of(matrices.detach(), 2 * settings.reach + 1).flatten(0, 1).cpu().numpy()
    starts = np.arange(0, len(band), mask.shape[1])
    parts = starts, starts + mask.sum(1).cpu().numpy()
    cuts = np.zeros(len(band), bool)
    cuts[parse_recursively(band, settings, parts=parts, rng=rng).times] = True
    return torch.from_numpy(cuts).view(mask.shape).to(mask.device)


def _batches(
    examples: Sequence[Example],
    settings: BoundarySettings,
    device: torch.device,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """One epoch: as many windows of each recording as would tile it, each with a random rater.

    The last batch is filled from the first, so that every batch has one shape.
    """
    window = settings.window
    tiles = [max(1, round(len(example.known) / window)) for example in examples]
    order = rng.permutation(np.repeat(np.arange(len(examples)), tiles))
    for chosen in np.resize(order, (-(-len(order) // settings.batch), settings.batch)):
        features, cuts, known = [], [], []
        for example in (examples[index] for index in chosen.tolist()):
            start = rng.integers(max(len(example.known) - window, 0) + 1)
            features.append(example.features[start : start + window])
            cuts.append(example.cuts[rng.integers(len(example.cuts)), start : start + window])
            known.append(example.known[start : start + window])
        arrays = (
            stacked(features, window, np.float32),
            real_steps(features, window),
            stacked(cuts, window, bool),
            stacked(known, window, bool),
        )
        yield Batch(*(torch.from_numpy(array).to(device) for array in arrays))


def _standardise(network: Network, examples: Sequence[Example]) -> None:
    count = sum(len(example.features) for example in examples)
    centre = sum(example.features.sum(0, dtype=float) for example in examples) / count
    spread = np.sqrt(sum(np.square(e.features - centre).sum(0) for e in examples) / count)
    network.centre.copy_(torch.tensor(centre))
    network.spread.copy_(torch.tensor(np.where(spread > 1e-6 * np.abs(centre), spread, 1)))
