"""Line 11 of SMC-NCA's Algorithm 1, without test data: which epoch of a pre-training to go on from.

A linear probe learns two thirds of the labels that the fit is given, and is scored on the rest.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from boutline.core.progress import note
from boutline.data.labels import Labels, is_annotated, pool_labels
from boutline.metrics.segments import score
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.decoding.trials import thirds
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.predictor import Weights
from boutline.segmentation.probe import fit_probe
from boutline.segmentation.settings import MethodSettings, NetworkSettings

MOST_STEPS = 30_000
"""Beyond about this many steps, an evenly spaced part of the labelled recordings chooses."""


def choose_epoch(
    kept: Mapping[int, Weights],
    corpus: Corpus,
    labels: Mapping[str, Labels],
    settings: MethodSettings,
) -> int:
    """The epoch with the best mean of accuracy and Edit, by which the authors judge a stage."""
    rows = sum(map(len, labels.values()))
    steps = {
        name: pool_labels(labels[name], corpus.window)
        for name in sorted(labels)[:: 1 + rows // (MOST_STEPS * corpus.window)]
    }
    steps = {name: known for name, known in steps.items() if is_annotated(known)}
    trials = list(thirds(steps, 1)) if steps else []
    if len(kept) == 1 or not trials or not isinstance(settings, NetworkSettings):
        return max(kept)

    merits = {}
    for epoch, weights in kept.items():
        network = NetworkTraining(corpus, settings, Context(pretrained=weights)).predictor
        x = {name: network.representation(corpus.features[name], corpus.window) for name in steps}
        pairs = [pair for taught, held in trials for pair in _probed(x, taught, held)]
        scores = score(pairs, corpus.track.ignored_indices)
        merits[epoch] = scores["accuracy"] + scores["edit"]
    best = max(merits, key=lambda epoch: (merits[epoch], epoch))
    note(
        f"Of the epochs {', '.join(map(str, kept))} of pre-training, {best} suits the labels best."
    )
    return best


def _probed(
    x: Mapping[str, Tensor], taught: Mapping[str, Labels], held: Mapping[str, Labels]
) -> list[tuple[Labels, Labels]]:
    """The `held` labels of each recording, and those of a probe that learnt the `taught` ones."""
    known = torch.cat([x[name] for name in taught])
    label = fit_probe(known, torch.from_numpy(np.concatenate([*taught.values()])).to(known.device))
    return [(truth, label(x[name]).cpu().numpy()) for name, truth in held.items()]
