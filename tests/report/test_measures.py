from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose

from boutline.analysis.measures import TimeBudget
from boutline.analysis.transitions import transition_counts, transition_shares

LABELS = np.array([0, 0, 1, 1, 1, 1, -1, 1, 0, 0])


def test_a_budget_worked_by_hand():
    budget = TimeBudget.of(LABELS, 3, fps=2)
    assert_allclose(budget.time, [[2, 2.5, 0]])
    assert_allclose(budget.percent, [[400 / 9, 500 / 9, 0]])
    assert_allclose(budget.bouts, [[2, 2, 0]])
    assert_allclose(budget.duration, [[1, 1.25, nan]])
    assert_allclose(budget.latency, [[0, 1, nan]])


def test_time_is_split_at_a_bins_edge_and_a_bout_counts_where_it_starts():
    budget = TimeBudget.of(LABELS, 2, fps=2, width=2)
    assert_allclose(budget.time, [[1, 1], [0, 1.5], [1, 0]])
    assert_allclose(budget.bouts, [[1, 1], [0, 1], [1, 0]])
    assert_allclose(budget.duration, [[1, 2], [nan, 0.5], [1, nan]])
    assert_allclose(budget.latency, [[0, 1], [nan, 1.5], [0, nan]])


def test_pooling_weighs_by_time_across_frame_rates():
    short, long = (
        TimeBudget.of(np.array([1, 1]), 2, fps=2),
        TimeBudget.of(np.array([0, 0, 1]), 2, fps=1),
    )
    pooled = TimeBudget.pooled([short, long])
    assert_allclose(pooled.percent, [[50, 50]])
    assert_allclose(pooled.latency, [[0, 1]])


@given(st.lists(st.integers(-1, 2), min_size=1), st.floats(0.1, 5))
def test_bins_add_up_to_the_whole(labels, width):
    budget = TimeBudget.of(np.array(labels), 3, fps=10, width=width)
    runs = [label for label, _ in groupby(labels)]
    assert_allclose(budget.time.sum(0), [labels.count(i) / 10 for i in range(3)])
    assert budget.bouts.sum(0).tolist() == [runs.count(i) for i in range(3)]


def test_transitions_worked_by_hand():
    counts = transition_counts(LABELS, 3, interval=2)
    assert counts.tolist() == [[0, 2, 0], [1, 3, 0], [0, 0, 0]]
    assert_allclose(transition_shares(counts)[1:], [[25, 75, 0], [nan] * 3])
    assert_allclose(transition_shares(counts, changes_only=True)[1], [100, nan, 0])
    assert not transition_counts(LABELS, 3, interval=20).any()
