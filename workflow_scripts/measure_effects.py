"""How much of a planted difference between simulated animals a method keeps.

    python -m workflow_scripts.measure_effects [--draws 3] [--method boutline]

Three controls are annotated. Three more, and three animals of each treatment, are not. A frame is
its class's centre plus white noise, and the centres lie a given number of noise deviations apart.
"""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from boutline.data.labels import Labels, find_bouts
from boutline.segmentation.estimator import Segmenter

Animal = Callable[[np.random.Generator], Labels]
FEATURES, ANIMALS, FRAMES = 12, 3, 4000
GROOM, TWITCH = 2, 3
ROUTINE = (0, 1, GROOM, 3, 4) * 2
SEPARATIONS = (8, 3, 2, 1)


def roaming(rng: np.random.Generator, bout: float = 100, classes: int = 4) -> Labels:
    """Bouts of about `bout` frames, in any order."""
    count = 2 * int(FRAMES / bout) + 2
    lengths = np.round(bout * rng.lognormal(-0.08, 0.4, count)).clip(2).astype(int)
    return np.repeat(rng.integers(1, classes, count).cumsum() % classes, lengths)[:FRAMES]


def routine(
    rng: np.random.Generator, grooming: float = 1, order: tuple[int, ...] = ROUTINE
) -> Labels:
    """The same actions in the same order, each for much the same time."""
    usual = np.array([300, 500, 200 * grooming, 400, 100])[list(order)]
    return np.repeat(order, np.round(usual * rng.uniform(0.9, 1.1, len(order))).astype(int))


def twitching(rng: np.random.Generator, every: int = 400) -> Labels:
    """Long bouts, broken by a behaviour of four frames."""
    labels = roaming(rng, 300, TWITCH)
    for start in np.arange(20, FRAMES - every, every):
        labels[start + rng.integers(every // 2) :][:4] = TWITCH
    return labels


class Design(NamedTuple):
    control: Animal
    treatments: Mapping[str, tuple[Animal, Callable[[Labels], float]]]
    """Each with the measure that it changes."""


def bouts(labels: Labels, kind: int | None = None) -> float:
    kinds = find_bouts(labels).labels
    return len(kinds) if kind is None else int((kinds == kind).sum())


def grooming(labels: Labels) -> float:
    return int((labels == GROOM).sum())


def mean_moment_of_grooming(labels: Labels) -> float:
    return float(np.flatnonzero(labels == GROOM).sum() / max(1, grooming(labels)))


DESIGNS = {
    "lengths": Design(
        roaming,
        {
            f"Bouts {factor} times {way}": (partial(roaming, bout=100 * factor**power), bouts)
            for way, power in (("shorter", -1), ("longer", 1))
            for factor in (2, 8)
        },
    ),
    "routine": Design(
        routine,
        {
            "No grooming in a routine": (partial(routine, grooming=0), grooming),
            "A tenth of the grooming": (partial(routine, grooming=0.1), grooming),
            "Twice the grooming": (partial(routine, grooming=2), grooming),
            "Grooming comes first": (
                partial(routine, order=(GROOM, 4, 3, GROOM, 1, 0, 3, 1, 4, 0)),
                mean_moment_of_grooming,
            ),
        },
    ),
    "twitches": Design(
        twitching,
        {
            "Twitches of 4 frames, 3 times as often": (
                partial(twitching, every=133),
                partial(bouts, kind=TWITCH),
            )
        },
    ),
}


def trial(
    design: Design, separation: float, seed: int, **options: Any
) -> dict[str, list[tuple[Labels, Labels]]]:
    """The (truth, prediction) of each unannotated animal, under `control` or its treatment."""
    rng = np.random.default_rng(seed)
    makers = {"annotated": design.control, "control": design.control}
    makers |= {name: animal for name, (animal, _) in design.treatments.items()}
    truth = [make(rng) for make in makers.values() for _ in range(ANIMALS)]
    centres = np.linalg.qr(rng.normal(size=(FEATURES, FEATURES)))[0] * separation / 2**0.5
    X = [centres[labels] + rng.normal(size=(len(labels), FEATURES)) for labels in truth]
    y = [labels if i < ANIMALS else None for i, labels in enumerate(truth)]
    pairs = list(zip(truth, Segmenter(seed=seed, **options).fit(X, y).predict(X), strict=True))
    return {name: pairs[ANIMALS * i :][:ANIMALS] for i, name in enumerate(makers) if i}


def kept(design: Design, found: Mapping[str, list[tuple[Labels, Labels]]]) -> dict[str, float]:
    """By treatment: its predicted difference from the controls, in percent of the true one."""
    shares = {}
    for name, (_, measure) in design.treatments.items():
        treated, control = (
            np.mean([[*map(measure, pair)] for pair in found[group]], 0)
            for group in (name, "control")
        )
        true, predicted = treated - control
        shares[name] = float(100 * predicted / true)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--method", default="boutline")
    arguments = parser.parse_args()
    rows = [
        (name, separation, share)
        for design in DESIGNS.values()
        for separation in SEPARATIONS
        for seed in range(arguments.draws)
        for name, share in kept(
            design, trial(design, separation, seed, method=arguments.method)
        ).items()
    ]
    table = pd.DataFrame(rows, columns=["Effect kept, %", "Deviations apart", "share"])
    spans = table.groupby(["Effect kept, %", "Deviations apart"], sort=False)["share"]
    print(
        spans.agg(lambda x: f"{x.mean():.0f} ({x.min():.0f} to {x.max():.0f})")
        .unstack()
        .to_string()
    )


if __name__ == "__main__":
    main()
