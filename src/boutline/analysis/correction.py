"""Prediction-powered inference (Angelopoulos et al., 2023) of each animal's time per behaviour.

An animal's predicted share is corrected by the model's errors at randomly drawn moments, each
weighted by the time that it stands for. The result is unbiased however the model errs. A better
model only makes it less noisy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boutline.core.arrays import Array

EVEN_SHARE = 0.25
"""This share of the checks is spread evenly, so that a confident mistake is found too."""
PRIOR, PRIOR_CHECKS = np.array([0, 0.5, 0.5]), 4
"""What an answer is expected to be, given the `predictors`, and how many checks that counts as."""
UNSEEN_CHECKS = 2
"""Each group's noise allows for this many surprises, so that no interval has a width of zero."""


class Checked(NamedTuple):
    """One animal, with its n checks."""

    mean: Array
    """(classes, 3): the mean of the `predictors` over all its time."""
    predictors: Array
    """(n, classes, 3): at each check."""
    answers: Array
    """(n, classes): 1 for the class that was seen. A check that could not be judged has none."""
    weights: Array
    """(n,): the share of the animal's time that each stands for."""


class Corrected(NamedTuple):
    """Both are (animals, classes)."""

    shares: Array
    """Each is noisy, and may lie outside 0 to 1. Their mean over a group is its estimate."""
    noise: Array
    """The variance that each has from the luck of the draw."""


def doubt(probabilities: Array, shares: Array) -> Array:
    """(frames,): how much a check would tell. A class with a small share adds more."""
    variances = probabilities * (1 - probabilities)
    worth: Array = np.sqrt(variances @ (1 / np.sqrt(shares.clip(0.01))))
    return worth


def chances(doubts: Array, mean_doubt: float) -> Array:
    """In proportion to the chance of being drawn. Their mean over the study is 1."""
    return EVEN_SHARE + (1 - EVEN_SHARE) * (doubts / mean_doubt if mean_doubt else 1 + doubts)


def predictors(probabilities: Array, labels: Array) -> Array:
    """(n, classes, 3): a constant, each class's probability, and whether it is the label."""
    is_label = labels[:, None] == np.arange(probabilities.shape[1])
    return np.stack([np.ones_like(probabilities), probabilities, is_label], 2)


def correct(animals: Sequence[Checked], groups: Sequence[object]) -> Corrected:
    """Shares are of the time that can be judged. A group with no judged check gets NaN."""
    totals, errors = [], []
    for animal, line in zip(animals, _calibrations(animals), strict=True):
        errors.append(animal.answers - (animal.predictors * line).sum(2))
        totals.append((animal.mean * line).sum(1) + animal.weights @ errors[-1])

    time = np.array(totals)
    shares, noise = np.full((2, *time.shape), np.nan)
    for group in dict.fromkeys(groups):
        members = [i for i, each in enumerate(groups) if each == group]
        judged = time[members].sum(1, keepdims=True)
        if judged.mean() <= 0 or not any(animals[i].answers.any() for i in members):
            continue
        # The group's share is a ratio of two estimates. These are its terms to first order.
        mean = time[members].mean(0) / judged.mean()
        shares[members] = mean + (time[members] - mean * judged) / judged.mean()
        weights = np.concatenate([animals[i].weights for i in members])
        surprise = UNSEEN_CHECKS * np.mean(weights**2) / len(members)
        for i in members:
            missed = errors[i] - mean * errors[i].sum(1, keepdims=True)
            noise[i] = (animals[i].weights ** 2 @ missed**2 + surprise) / judged.mean() ** 2
    return Corrected(shares, noise)


def _calibrations(animals: Sequence[Checked]) -> Array:
    """(animals, classes, 3): the line from the predictors to the answers, for each class.

    An animal's line is fitted on the other animals' checks, so that its own errors stay honest.
    """
    usual = np.concatenate([animal.weights for animal in animals]).mean()
    squares, products = [], []
    for animal in animals:
        weighted = animal.predictors * (animal.weights / usual)[:, None, None]
        squares.append(np.einsum("nki,nkj->kij", weighted, animal.predictors))
        products.append(np.einsum("nki,nk->ki", weighted, animal.answers))
    others = np.sum(squares, 0) - squares + PRIOR_CHECKS * np.eye(len(PRIOR))
    targets = np.sum(products, 0) - products + PRIOR_CHECKS * PRIOR
    lines: Array = np.linalg.solve(others, targets[..., None])[..., 0]
    return lines
