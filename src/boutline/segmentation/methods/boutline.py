"""Our own method: a committee labels the other recordings bout by bout, and learns from that."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from boutline.data.recording import UNANNOTATED, Array, Labels
from boutline.progress import note
from boutline.segmentation.batches import pool_labels
from boutline.segmentation.committee import Committee
from boutline.segmentation.crops import EPOCH, crop_stage
from boutline.segmentation.decoder import Decoder
from boutline.segmentation.dilated import Dilated, Inputs
from boutline.segmentation.run import Run
from boutline.segmentation.trees import Trees, grow_trees

READS = ("boutline", "forest")

FEW = 1500
"""Labelled steps beyond which the networks train for longer."""
TREE_STEPS = 8000
"""Labelled steps that the trees see at most. Neighbours say much the same."""
POOL = 300_000
"""Unlabelled steps that are guessed at most, roughly. The networks would not get to see more."""


def train(run: Run) -> Committee:
    settings, features = run.settings.boutline, run.corpus.features
    known = {name: pool_labels(own, run.window) for name, own in run.labels.items()}
    known = {name: own for name, own in known.items() if (own != UNANNOTATED).any()}
    others = [name for name in features if name not in known]
    plenty = 2 * len(others) < len(known)
    others = others[:: 1 + sum(len(features[name]) for name in others) // (POOL * run.window)]
    used = [name for name in features if name in known or name in others]
    inputs = Inputs.fit([features[name] for name in used], run.window)
    steps = {name: inputs(features[name], run.window) for name in used}
    decoder = Decoder.fit(list(known.values()), run.classes, scripts=settings.script)
    if decoder.script:
        note("The labelled recordings follow a script, so predictions lean towards their shares.")

    def trees_of(labels: Mapping[str, Labels]) -> Trees | None:
        options = run.classes, run.settings.forest, run.trainer.seed, TREE_STEPS
        return grow_trees(steps, labels, 1, *options) if settings.trees else None

    # Smoothing is tuned on recordings that the committee has no true labels of. If there are
    # few, a first round does without some labels, and the second has nothing to guess.
    held = list(known)[1::3] if plenty else []
    taught = {name: own for name, own in known.items() if name not in held}
    committee = Committee(inputs, [], trees_of(taught), decoder)
    trees = {name: committee.ask_trees(steps[name]) for name in others + held}

    guessed: dict[str, Labels] = {}
    rounds = 0 if plenty else settings.rounds
    for number in range(rounds + 1):
        networks = _networks(run, f"round {number}", steps, taught, guessed)
        committee = replace(committee, networks=networks)
        votes: dict[str, Array] = {n: committee.vote(steps[n], own) for n, own in trees.items()}
        if settings.decode:
            decoder = decoder.tuned(votes.values(), list(known.values()))
        if number < rounds:
            guessed = dict(zip(votes, decoder.decode(list(votes.values())), strict=True))
    if held:
        networks = _networks(run, "all labels", steps, known, {})
        return Committee(inputs, networks, trees_of(known), decoder)
    return replace(committee, decoder=decoder)


def _networks(
    run: Run,
    name: str,
    steps: Mapping[str, Tensor],
    known: Mapping[str, Labels],
    guessed: Mapping[str, Labels],
) -> list[Dilated]:
    """Each starts afresh, so that it does not inherit its teacher's mistakes twice."""
    settings, networks = run.settings.boutline, []
    labelled = sum(int((own != UNANNOTATED).sum()) for own in known.values())
    updates = settings.updates * max(1, labelled / FEW) ** (2 / 3)
    epochs = run.settings.scaled(math.ceil(updates / EPOCH))
    width = next(iter(steps.values())).shape[1]
    for number, layers in enumerate(settings.layers, 1):
        title = f"{name}, network {number}"
        torch.manual_seed(zlib.crc32(title.encode(), run.trainer.seed))
        network = Dilated(width, settings.channels, layers, run.classes).to(run.corpus.device)
        trainer = run.trainer.beside(network, title)
        trainer.run(crop_stage(title, network, steps, known, guessed, settings, epochs))
        trainer.save()
        networks.append(network)
    return networks
