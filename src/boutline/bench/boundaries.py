"""Benchmarks of boundary detection, on simulated features."""

from collections.abc import Callable

import numpy as np

from boutline.boundaries.finding import find_boundaries
from boutline.boundaries.parsing import parse_recursively
from boutline.boundaries.settings import BoundarySettings
from boutline.core.arrays import Array


def events(length: int, width: int, usual: int) -> Array:
    """Noise around a mean that changes about every `usual` steps."""
    rng = np.random.default_rng(0)
    event = (rng.random(length) < 1 / usual).cumsum()
    features = rng.standard_normal((event[-1] + 1, width), np.float32)[event]
    for rows in np.array_split(features, length // 10_000 + 1):
        rows += rng.standard_normal(rows.shape, np.float32)
    return features


def finding(size: int) -> Callable[[], object]:
    """`size` times 100,000 steps of 128 features, with no model."""
    features = events(100_000 * size, 128, 40)
    return lambda: find_boundaries(features)


def training_step(size: int) -> Callable[[], object]:
    """`size` updates of UBoCo at the paper's width, each on 32 clips of 40 × 2,048."""
    import torch

    from boutline.boundaries.fitting import Example, stage_of
    from boutline.boundaries.model import BoundaryCard, BoundaryModel
    from boutline.boundaries.steps import Steps
    from boutline.data.recipe import Recipe
    from boutline.nn.devices import choose_device, choose_dtype
    from boutline.nn.trainer import Trainer

    settings, rng = BoundarySettings.of("paper"), np.random.default_rng(0)
    card = BoundaryCard(
        method="uboco", settings=settings, recipe=Recipe(width=2048), seed=0, step=None
    )
    device = choose_device()
    torch.manual_seed(0)
    network = card.network().to(device)
    clips = np.split(events(32 * 40 * size, 2048, 8), 32 * size)
    examples = [Example.of(Steps(clip, 0.25, 10), None) for clip in clips]
    stage = stage_of(BoundaryModel(card, network), examples)
    trainer = Trainer(network, 0, choose_dtype("auto", device))
    optimiser = trainer.optimiser(stage)
    return lambda: [trainer.update(stage, b, rng, optimiser).item() for b in stage.batches(rng)]


def parsing(size: int) -> Callable[[], object]:
    """A sampled parse of `size` batches of 32 matrices of 40 × 40."""
    import torch

    from boutline.boundaries.network import band_of, similarities

    count, settings = 32 * size, BoundarySettings.of("paper").parsing
    codes = torch.from_numpy(events(40 * count, 48, 8)).view(count, 1, 40, 48)
    matrices = similarities(codes, torch.ones(count, 40, dtype=torch.bool))[:, 0]
    parts, rng = (40 * np.arange(count), 40 * np.arange(count) + 40), np.random.default_rng(0)
    width = 2 * settings.reach + 1
    return lambda: parse_recursively(
        band_of(matrices, width).flatten(0, 1).numpy(), settings, parts=parts, rng=rng
    )


CASES: dict[str, Callable[[int], Callable[[], object]]] = {
    "boundaries": finding,
    "uboco-step": training_step,
    "uboco-parse": parsing,
}
