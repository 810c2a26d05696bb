"""Evidence beats priors: controls are annotated, treated animals differ, and any frame is clear."""

import numpy as np
import pytest

from boutline import Segmenter
from boutline.data.labels import find_bouts
from workflow_scripts.measure_effects import DESIGNS, GROOM, TWITCH, bouts, kept, roaming, trial


def per_class(labellings, classes):
    """Each class's number of bouts, and their mean length."""
    found = [find_bouts(labels) for labels in labellings]
    counts = sum(np.bincount(each.labels, minlength=classes) for each in found)
    time = sum(np.bincount(labels, minlength=classes) for labels in labellings)
    return np.r_[counts, time / counts.clip(1)]


def assert_measured_right(found, classes):
    for group, pairs in found.items():
        truth, predicted = zip(*pairs, strict=True)
        assert per_class(predicted, classes) == pytest.approx(
            per_class(truth, classes), rel=0.05
        ), group


def test_bouts_that_are_shorter_or_longer_are_counted():
    assert_measured_right(trial(DESIGNS["lengths"], 8, 1), 4)


@pytest.mark.parametrize("seed", range(2))
def test_a_routine_is_not_imposed(seed):
    found = trial(DESIGNS["routine"], 8, seed)
    assert_measured_right(found, 5)
    assert [bouts(labels, GROOM) for _, labels in found["No grooming in a routine"]] == [0, 0, 0]
    for truth, predicted in found["Grooming comes first"]:
        assert find_bouts(predicted).labels.tolist() == find_bouts(truth).labels.tolist()


def test_a_brief_behaviour_is_found_and_edges_are_right():
    for pairs in trial(DESIGNS["twitches"], 8, 1).values():
        for truth, predicted in pairs:
            assert bouts(predicted, TWITCH) == bouts(truth, TWITCH) > 5
            edges, found = find_bouts(truth).starts, find_bouts(predicted).starts
            assert np.abs(edges[:, None] - found).min(1).max() <= 2


@pytest.mark.parametrize("name", DESIGNS)
def test_most_of_an_effect_survives_noisy_classes(name):
    shares = kept(DESIGNS[name], trial(DESIGNS[name], 3, 0))
    assert all(85 < share < 115 for share in shares.values()), shares


def test_a_behaviour_that_was_annotated_once_is_not_spread_over_the_others():
    rng = np.random.default_rng(0)
    truth = [roaming(rng, 200, 2) for _ in range(5)]
    truth[0][1000:1020] = 2
    X = [6 * np.eye(6)[labels] + rng.normal(size=(len(labels), 6)) for labels in truth]
    predicted = Segmenter().fit(X, [*truth[:3], None, None]).predict(X[3:])
    assert per_class(predicted, 3) == pytest.approx(per_class(truth[3:], 3), rel=0.05)
