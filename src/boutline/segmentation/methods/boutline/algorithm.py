"""The `boutline` method from top to bottom. `committee.py` has the predictor that it builds."""

import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import Array
from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.losses import cross_entropy
from boutline.nn.packing import Packing
from boutline.nn.trainer import Group, Stage, one_cycle
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.tuning import Roles
from boutline.segmentation.methods.boutline import BoutlineSettings
from boutline.segmentation.methods.boutline.committee import Committee, Dilated, drop_channels
from boutline.segmentation.methods.forest.trees import grow_trees
from boutline.segmentation.predictor import Decoded
from boutline.segmentation.step_inputs import StepInputs

FEW_STEPS = 1500
"""Beyond this many labelled steps, the networks train for longer."""
MOST_TREE_STEPS = 8000
"""The trees see at most this many labelled steps, as neighbours say much the same."""
ROWS = 1024
"""The steps in a batch."""
BATCHES = 10
"""The batches in an epoch."""
TRUE_SHARE = 0.15
"""At least this share of the crops lies around a true label, however many labels are guessed."""


def fit(
    corpus: Corpus, labels: Mapping[str, Labels], settings: BoutlineSettings, context: Context
) -> Decoded:
    options, roles = settings.boutline, Roles.of(corpus, labels)

    # 1. Describe each step by its mean and its change.
    used = {
        n: x for n, x in corpus.features.items() if n in roles.labelled or n in roles.unlabelled
    }
    inputs, steps = StepInputs.fit(used, corpus.window, context.seed)

    # 2. Learn from the labels how long bouts last, and what follows what.
    decoder = roles.untuned_decoder(corpus.classes, scripts=options.script)

    def networks_for(
        name: str, known: Mapping[str, Labels], guessed: Mapping[str, Labels]
    ) -> list[Dilated]:
        crops = Crops(steps, known, guessed, corpus.device)
        return train_networks(name, crops, corpus.classes, settings, context)

    def committee_for(name: str, known: Mapping[str, Labels]) -> Committee:
        arguments = steps, known, 1, corpus.classes, settings.forest, context.seed, MOST_TREE_STEPS
        trees = grow_trees(*arguments) if options.trees else None
        return Committee(inputs, networks_for(name, known, {}), trees)

    def votes_of(committee: Committee) -> list[Array]:
        """For the recordings whose labels it has not learnt. Its trees are asked only once."""
        unseen = roles.unlabelled + roles.held
        for name in set(unseen) - set(tree_votes):
            tree_votes[name] = committee.ask_trees(steps[name])
        return [decoder.adjusted(committee.vote(steps[name], tree_votes[name])) for name in unseen]

    tree_votes: dict[str, Tensor | None] = {}
    truth = list(roles.labelled.values())

    # If most recordings are labelled, there is little to guess. A first committee then does
    # without some labels, only so that the decoder can be tuned on recordings that are new to it.
    if roles.held:
        if settings.decodes:
            taught = {n: known for n, known in roles.labelled.items() if n not in roles.held}
            decoder = decoder.tuned(votes_of(committee_for("round 0", taught)), truth)
        return Decoded(committee_for("all labels", roles.labelled), decoder)

    # 3. A committee of networks and trees learns the true labels.
    committee = committee_for("round 0", roles.labelled)

    # 4. Its votes on the other recordings are decoded, and new networks learn those labels too.
    for number in range(1, 1 + (options.rounds if roles.unlabelled else 0)):
        votes = votes_of(committee)
        guesser = decoder.tuned(votes, truth) if options.decode else decoder
        guessed = dict(zip(roles.unlabelled, guesser.decode(votes), strict=True))
        networks = networks_for(f"round {number}", roles.labelled, guessed)
        committee = replace(committee, networks=networks)

    # 5. The decoder is tuned to the last committee's votes.
    if settings.decodes:
        decoder = decoder.tuned(votes_of(committee), truth)
    return Decoded(committee, decoder)


class CropBatch(NamedTuple):
    steps: Tensor
    """(rows, dim): several crops, end to end."""
    packing: Packing
    labels: Tensor


class Crops:
    """The steps of all recordings that have `known` or `guessed` labels, to cut crops from."""

    def __init__(
        self,
        steps: Mapping[str, Tensor],
        known: Mapping[str, Labels],
        guessed: Mapping[str, Labels],
        device: torch.device,
    ) -> None:
        names = sorted({*known, *guessed})
        self.steps = torch.cat([steps[name] for name in names]).to(device)
        self.lengths = np.array([len(steps[name]) for name in names])
        self.ends = np.cumsum(self.lengths)

        def joined(labels: Mapping[str, Labels]) -> Labels:
            parts = [labels.get(name, np.full(len(steps[name]), UNANNOTATED)) for name in names]
            return np.concatenate(parts)

        truth = joined(known)
        self.labels = np.where(truth == UNANNOTATED, joined(guessed), truth)
        self.true_rows = np.flatnonzero(truth != UNANNOTATED)
        self.labelled_rows = np.flatnonzero(self.labels != UNANNOTATED)

    def epoch(self, longest: int, warp: float, rng: np.random.Generator) -> Iterator[CropBatch]:
        for _ in range(BATCHES):
            crops: list[Array] = []
            while room := ROWS - sum(map(len, crops)):
                crops.append(self._crop(longest, warp, rng)[:room])
            packing = Packing([len(crop) for crop in crops], self.steps.device)
            rows = np.concatenate(crops)
            labels = packing.tensor(self.labels[rows])
            yield CropBatch(self.steps[packing.tensor(rows)], packing, labels)

    def _crop(self, longest: int, warp: float, rng: np.random.Generator) -> Array:
        """Up to `longest` rows of one recording around a label, played faster or slower."""
        centres = self.true_rows if rng.random() < TRUE_SHARE else self.labelled_rows
        centre = centres[rng.integers(len(centres))]
        recording = np.searchsorted(self.ends, centre, "right")
        end, length = self.ends[recording], self.lengths[recording]
        speed = np.exp(rng.uniform(-warp, warp))
        span = min(longest * speed, length)
        start = np.clip(centre - rng.random() * span, end - length, end - span)
        return (start + speed * np.arange(max(1, int(span / speed)))).astype(int)


def train_networks(
    name: str, crops: Crops, classes: int, settings: BoutlineSettings, context: Context
) -> list[Dilated]:
    """Each network starts afresh, so that it does not inherit its teacher's mistakes twice."""
    networks = []
    for number, layers in enumerate(settings.boutline.layers, 1):
        title = f"{name}, network {number}"
        torch.manual_seed(zlib.crc32(title.encode(), context.seed))
        network = Dilated(crops.steps.shape[1], settings.boutline.channels, layers, classes)
        trainer = context.trainer(network.to(crops.steps.device), settings, title)
        trainer.run(crop_stage(title, network, crops, settings))
        trainer.save_finished()
        networks.append(network)
    return networks


def crop_stage(
    name: str, network: Dilated, crops: Crops, settings: BoutlineSettings
) -> Stage[CropBatch]:
    """Cross-entropy on crops that are disturbed by noise, dropout and changes of speed."""
    options = settings.boutline
    updates = options.updates * max(1, len(crops.true_rows) / FEW_STEPS) ** (2 / 3)
    longest = max(128, 3 * 2 ** len(network.layers) // 2)

    def loss(batch: CropBatch, _: np.random.Generator) -> Tensor:
        packing = batch.packing
        x = drop_channels(batch.steps.float(), packing, options.dropout)
        offsets = torch.randn_like(x[: len(packing.lengths)])[packing.tensor(packing.owner)]
        x = x + options.noise * (offsets + torch.randn_like(x))
        return cross_entropy(network(x, packing, options.dropout), batch.labels)

    return Stage(
        name,
        epochs=settings.scaled(math.ceil(updates / BATCHES)),
        batches=lambda rng: crops.epoch(longest, options.warp, rng),
        loss=loss,
        groups=[Group(list(network.parameters()), options.rate, one_cycle)],
        weight_decay=settings.weight_decay,
    )
