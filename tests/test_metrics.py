import json
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boutline.data.labels import find_bouts
from boutline.metrics.conclusions import conclusions
from boutline.metrics.segments import METRICS, edit_score, hits, score


def labels(text):
    return np.array([{"?": -1, ".": 0}.get(c, ord(c)) for c in text])


@pytest.mark.parametrize(
    ("truth", "predicted", "edit", "counts"),
    [
        ("AAAABBBB", "AAAAAABB", 100, (2, 0, 0)),
        ("AAAAAAAA", "AAABAAAA", 100 / 3, (1, 2, 0)),
        ("AA..AA", "AAAAAA", 50, (0, 1, 2)),
        (".AA.", "....", 0, (0, 0, 1)),
        ("....", "....", 100, (0, 0, 0)),
    ],
)
def test_worked_cases(truth, predicted, edit, counts):
    true_runs, runs = find_bouts(labels(truth), [0]), find_bouts(labels(predicted), [0])
    found = hits(true_runs, runs)[2]
    assert edit_score(true_runs, runs) == pytest.approx(edit)
    assert (found, len(runs.labels) - found, len(true_runs.labels) - found) == counts


def test_unannotated_frames_leave_both_sequences_and_end_segments():
    pairs = [(labels("AA??AB"), labels("AABAAA")), (labels("??"), labels("AB"))]
    expected = {"f1_10": 80, "f1_25": 80, "f1_50": 80, "edit": 200 / 3, "accuracy": 75}
    assert score(pairs) == pytest.approx(expected)


def plain_hits(truth, predicted, overlap):
    def runs(sequence):
        groups = groupby(range(len(sequence)), sequence.__getitem__)
        return [(label, set(frames)) for label, frames in groups if label]

    claimed = set()
    for label, frames in runs(predicted):
        ious = [(label == true) * len(frames & f) / len(frames | f) for true, f in runs(truth)]
        if ious and max(ious) >= overlap:
            claimed.add(ious.index(max(ious)))
    return len(claimed)


sequences = st.lists(st.tuples(st.integers(0, 2), st.integers(1, 6)), min_size=1, max_size=20).map(
    lambda runs: np.resize(np.repeat(*zip(*runs, strict=True)), 60)
)


@given(sequences, sequences)
def test_hits_match_a_plain_loop(truth, predicted):
    expected = [plain_hits(truth, predicted, overlap) for overlap in (0.1, 0.25, 0.5)]
    assert hits(find_bouts(truth, [0]), find_bouts(predicted, [0])).tolist() == expected


@given(sequences, sequences)
def test_scores_ignore_the_frame_rate_and_reward_the_truth(truth, predicted):
    assert score([(truth, predicted)]) == pytest.approx(
        score([(truth.repeat(3), predicted.repeat(3))])
    )
    assert set(score([(truth, truth)], [0]).values()) == {100}


def test_the_command_matches_the_benchmarks_own_scorer(real_data, cli):
    root = real_data / "benchmark-labels"
    cases = json.loads((root / "expected-scores.json").read_text())
    assert len(cases) == 14
    for case in cases:
        name, split = case["dataset"], case["split"]
        predictions = root / "predictions" / name / f"split_{split}"
        options = "--split", split, "--ignore", ",".join(case["ignore"]), "--json"
        status, out, _ = cli("score", root / name, predictions, *options)
        assert status == 0
        for key in METRICS:
            assert json.loads(out)[key] == pytest.approx(case[key], abs=1e-3)


def test_conclusions_by_hand():
    def recording(frames, bouts=1):
        return np.concatenate([[1] * (frames // bouts) + [0] * ((20 - frames) // bouts)] * bouts)

    pairs = [(recording(t), recording(p, 2)) for t, p in [(2, 4), (4, 8), (10, 8), (12, 12)]]
    found = {key: values[1] for key, values in conclusions(pairs, 3).items()}
    # The halves differ by 8 with variances of 1 and 1, and are predicted 4 apart with 4 and 4.
    r = np.corrcoef([2, 4, 10, 12], [4, 8, 8, 12])[0, 1]
    expected = {
        "time_error": 400 / 28,
        "count_error": 100,
        "correlation": 100 * r,
        "effect_kept": 25,
    }
    assert found == pytest.approx(expected)
    assert np.isnan([values[2] for values in conclusions(pairs, 3).values()]).all()
    blind = conclusions([(truth, 0 * truth) for truth, _ in pairs], 2)
    assert [values[1] for values in blind.values()] == [100, 100, 0, 0]
