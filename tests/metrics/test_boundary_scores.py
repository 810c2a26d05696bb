import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boutline.metrics.boundaries import (
    Truth,
    count,
    evenly_spaced,
    matches,
    score,
    truth_from_labels,
)


def as_truths(records):
    return {
        name: Truth(r["video_duration"], r["substages_timestamps"], r["f1_consis_avg"])
        for name, r in records.items()
    }


def assert_official(truths, detections, expected):
    assert len(expected) == 10
    for tolerance, wanted in expected.items():
        got = count(truths, detections, float(tolerance))
        assert got == (wanted["tp"], wanted["pos"], wanted["det"])
        assert (got.precision, got.recall) == (wanted["precision"], wanted["recall"])
        assert got.f1 == wanted["f1"]


def test_official_counts_on_synthetic_cases(real_data):
    cases = json.loads((real_data / "boundaries/scorer/synthetic_cases.json").read_text())
    assert len(cases) == 200
    for case in cases:
        assert_official(as_truths(case["gt"]), case["pred"], case["expected"])


def test_official_counts_of_even_guesses_on_tapos(real_data):
    folder = real_data / "boundaries/scorer"
    truths = as_truths(json.loads((folder / "tapos_gt_val.json").read_text()))
    for guesses, expected in json.loads((folder / "tapos_evenly_spaced.json").read_text()).items():
        assert_official(truths, evenly_spaced(truths, int(guesses)), expected)


def test_hand_worked_totals():
    truths = {
        "best rater": Truth(10, [[1.0, 9.0], [2.0, 5.0, 7.0]]),
        "raters disagree": Truth(10, [[1.0]], agreement=0.2),
        "nothing detected": Truth(10, [[1.0, 2.0], [3.0]]),
    }
    detections = {"best rater": [5.5, 2.0, 2.1, 10.5, -1], "raters disagree": [1.0]}
    assert count(truths, detections) == (2, 5, 3)
    assert count(truths, detections, seconds=0.2) == (1, 5, 3)
    assert score(truths, detections, 0.2)["f1_seconds"] == pytest.approx(25)


def test_average_f1_runs_over_ten_tolerances():
    assert score({"a": Truth(10, [[1.0]])}, {"a": [4.2]}) == {"f1": 0, "average_f1": 40}


times = st.lists(st.integers(0, 20).map(lambda n: n / 4), max_size=12)


@given(times, times, st.sampled_from([0, 0.25, 0.5, 2]))
def test_matching_equals_a_plain_search(marks, detections, reach):
    left = list(detections)
    for mark in marks:
        nearest = min(left, key=lambda time: abs(time - mark), default=np.inf)
        if abs(nearest - mark) <= reach:
            left.remove(nearest)
    assert matches(marks, detections, reach) == len(detections) - len(left)


@pytest.mark.parametrize("fps", [3, 15, 29.97])
def test_a_tolerance_of_whole_frames_is_inclusive(fps):
    truths = {"a": truth_from_labels(np.arange(2000) // 20, fps)}
    changes = np.arange(20, 2000, 20)
    assert count(truths, {"a": (changes + 5) / fps}, seconds=5 / fps).hits == 99
    assert count(truths, {"a": (changes + 6) / fps}, seconds=5 / fps).hits == 0


def test_unannotated_stretches_hold_neither_truths_nor_false_alarms():
    truth = truth_from_labels(np.array([0, 0, 1, 1, -1, -1, 2, 2, 0, -1]), 2)
    assert truth == (5, [[1, 4]], 1, [(2, 3), (4.5, 5)])
    assert count({"a": truth}, {"a": [1, 2, 2.5, 3.5]}, seconds=0.1) == (1, 2, 2)
