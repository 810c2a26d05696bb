import numpy as np
import pytest

from boutline.metrics.estimate import Estimate, estimate_from

HELD_OUT = {
    "a": (np.array([0, 0, 0, 0, 1, 1, -1, -1]), np.array([0, 0, 0, 1, 1, 1, 2, 2])),
    "b": (np.array([0, 0, 1, 1, 1, 1, 2, 2]), np.array([0, 0, 1, 0, 1, 1, 1, 1])),
}
CLASSES = ("rest", "walk", "rare", "never")


def test_scores_worked_by_hand():
    estimate = estimate_from(HELD_OUT, CLASSES, ["rest"])
    rest, walk, rare, never = estimate.behaviours
    assert (walk.precision, walk.recall, walk.f1) == pytest.approx((500 / 8, 500 / 6, 1000 / 14))
    assert dict(walk.time_error) == pytest.approx({"value": 100 / 3, "low": 25, "high": 50})
    assert (walk.bouts, walk.predicted_bouts, walk.recordings) == (2, 3, 2)
    assert dict(rest.time_error) == pytest.approx({"value": 0, "low": -25, "high": 50})
    assert (rare.precision, rare.recall, rare.f1, rare.time_error.value) == (None, 0, 0, -100)
    assert (never.f1, never.time_error) == (None, None)
    assert dict(estimate.overall["accuracy"]) == pytest.approx(
        {"value": 1000 / 14, "low": 500 / 8, "high": 500 / 6}
    )


def test_it_says_what_it_cannot_tell():
    text = " ".join(estimate_from(HELD_OUT, CLASSES, []).describe().split())
    assert "'rare' is annotated in one recording only" in text
    assert "'never' is in no held-out recording" in text
    assert "'walk' has only 2 annotated bouts" in text
    assert "Only 88% of the held-out frames are annotated" in text
    assert "too little to tell" in estimate_from({}, CLASSES, []).describe()


def test_only_a_poor_model_is_cautioned_when_there_is_enough():
    truth = np.tile([0, 0, 0, 1], 10)
    assert not estimate_from(dict.fromkeys("abcde", (truth, truth)), "xy", []).cautions()
    lazy = estimate_from(dict.fromkeys("abcde", (truth, 0 * truth)), "xy", []).describe()
    assert "Calling every frame 'x'" in lazy
    assert "'y' is recognised poorly" in lazy


def test_it_survives_json():
    estimate = estimate_from(HELD_OUT, CLASSES, [])
    assert Estimate.model_validate_json(estimate.model_dump_json()) == estimate
