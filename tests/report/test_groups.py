import numpy as np
import pytest
from scipy import stats

from boutline.analysis.groups import Unit, compare_groups
from boutline.analysis.permutation import permutation_test
from boutline.report.analysis import analyse
from boutline.report.study import PREDICTED, TRAINED_ON, Session, Study


def units(**groups):
    return [
        Unit(f"{group}{i}", group, np.atleast_1d(row).astype(float))
        for group, rows in groups.items()
        for i, row in enumerate(rows)
    ]


def gap(a, b, axis):
    return abs(b.mean(axis) - a.mean(axis))


def test_separate_groups_worked_by_hand():
    (found,) = compare_groups(units(a=[1, 2, 3, 4], b=[11, 12, 13, 14]))
    assert (found.test.difference[0], found.test.p[0]) == pytest.approx((10, 2 / 70))
    assert found.effect[0] == pytest.approx(10 / np.sqrt(5 / 3) * 20 / 23)
    assert (found.test.low[0], found.test.high[0]) == pytest.approx((7, 13))


def test_p_agrees_with_scipy():
    a, b = np.split(np.random.default_rng(0).normal(size=(11, 4)), [5])
    (found,) = compare_groups(units(a=a, b=b))
    expected = stats.permutation_test((a, b), gap, alternative="greater").pvalue
    assert found.test.p == pytest.approx(expected)
    assert (found.adjusted >= found.test.p).all()


def test_an_animal_in_both_groups_is_compared_with_itself():
    rng = np.random.default_rng(0)
    before = 100 * rng.normal(size=(8, 2))
    after = before + rng.normal([3, 0], size=(8, 2))
    both = {"before": before, "after": after}
    (found,) = compare_groups([Unit(str(i), g, both[g][i]) for g in both for i in range(8)])
    expected = stats.permutation_test(
        (before, after), gap, permutation_type="samples", alternative="greater"
    )
    assert found.paired == 8
    assert found.test.p == pytest.approx(expected.pvalue)
    assert found.adjusted[0] < 0.05 < found.adjusted[1]


@pytest.mark.parametrize("blocks", [np.zeros(12), np.arange(12) // 2, np.arange(12) // 5])
def test_the_interval_holds_the_shifts_that_are_not_rejected(blocks):
    values, second = np.random.default_rng(1).normal(size=(12, 1)), np.arange(12) % 2 == 1
    values[3] = np.nan if blocks[2] == 0 else 0
    found = permutation_test(values, second, blocks)
    shifts = np.r_[found.low, found.low, found.high, found.high] + 1e-5 * np.array([-1, 1, -1, 1])
    p = permutation_test(values - np.outer(second, shifts), second, blocks).p
    assert (p > 0.05).tolist() == [False, True, True, False]


def test_three_against_three_is_too_few_to_tell():
    (found,) = compare_groups(units(a=[1, 2, 3], b=[101, 102, 103]))
    assert "too few" in found.verdict()
    assert (found.test.p[0], found.test.high[0]) == (0.1, np.inf)
    assert not compare_groups(units(a=[1], b=[101, 102, 103]))


def test_constant_and_missing_measures_are_not_tested():
    a = [[0.1, np.nan, i] for i in range(5)]
    (found,) = compare_groups(units(a=a, b=[[0.1, i, 9 + i] for i in range(5)]))
    assert np.isnan(found.adjusted).tolist() == [True, True, False]


def test_a_measure_is_tested_among_the_animals_that_have_it():
    (found,) = compare_groups(units(a=[50, 60, *[np.nan] * 4], b=range(6)))
    assert found.counts[:, 0].tolist() == [2, 6]
    assert found.test.p[0] == pytest.approx(1 / 28)
    assert found.adjusted[0] >= found.test.p[0]


def test_three_groups_are_compared_in_pairs():
    found = compare_groups(units(a=range(6), b=range(6), c=range(20, 26)))
    assert [c.groups for c in found] == [("a", "b"), ("a", "c"), ("b", "c")]
    assert [c.adjusted[0] for c in found] == pytest.approx([1, 6 / 924, 6 / 924])


@pytest.mark.parametrize("size", [5, 20], ids=["exact", "sampled"])
def test_false_positives_come_at_the_nominal_rate(size):
    """Skewed, correlated measures with gaps. The bounds are three standard errors."""
    rng = np.random.default_rng(0)
    single, family = [], []
    for _ in range(1000):
        values = np.exp(rng.normal(size=(2 * size, 8)) + rng.normal(size=(2 * size, 1)))
        values[rng.random(2 * size) < 0.2, :2] = np.nan
        (found,) = compare_groups(units(a=values[:size], b=values[size:]), most=400)
        single.append(found.test.p[-1] <= 0.05)
        family.append((found.adjusted <= 0.05).any())
    assert 0.029 < np.mean(single) < 0.071
    assert 0.029 < np.mean(family) < 0.071


def study(rows):
    """From (labels, group, animal, source)."""
    sessions = [
        Session(f"r{i}", labels, source, 30.0, group, name, about={"group": group, "animal": name})
        for i, (labels, group, name, source) in enumerate(rows)
    ]
    return analyse(Study("simulated", sessions, tuple("abcd"), ()))


def differing(analysis):
    (found,) = analysis.comparisons
    return {analysis.tests[i] for i in np.flatnonzero(found.adjusted <= 0.05)}


def test_a_planted_difference_is_found(animal):
    rng = np.random.default_rng(0)
    rows = [
        (animal(rng, 9000, 4, stretch), group, f"{group}{i}", PREDICTED)
        for group, stretch in [("control", 1), ("treated", 2)]
        for i in range(8)
    ]
    found = {(measure.key, name) for measure, name, _ in differing(study(rows))}
    assert found >= {("time_percent", "c"), ("mean_duration_s", "c")}
    assert not found & {("mean_duration_s", name) for name in "abd"}


def test_repeated_recordings_do_not_inflate_false_positives(animal):
    """Each animal is recorded three times, to the same result."""
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(200):
        rows = [(animal(rng, 1500, 4), "xy"[i % 2], f"m{i}", PREDICTED) for i in range(10)]
        analysis = study(3 * rows)
        assert analysis.comparisons[0].sizes == (5, 5)
        alarms += bool(differing(analysis))
    assert 2 <= alarms <= 19


def test_the_trained_on_recordings_better_labels_are_no_group_difference(animal):
    rng = np.random.default_rng(0)
    rows = [(animal(rng, 9000, 4, 3), "x", f"t{i}", TRAINED_ON) for i in range(9)]
    rows += [(animal(rng, 9000, 4), "xyyy"[i % 4], f"m{i}", PREDICTED) for i in range(16)]
    analysis = study(rows)
    assert not differing(analysis)
    assert analysis.comparisons[0].left_out == tuple(f"t{i}" for i in range(9))
    assert differing(study([(*row[:3], PREDICTED) for row in rows]))
