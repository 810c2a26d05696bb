from itertools import groupby, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boutline
from boutline.data.benchmarks.simulated import simulate_labels
from boutline.data.labels import find_bouts, pool_labels
from boutline.metrics.segments import score
from boutline.segmentation.decoding.decoder import LONGEST, WIDE, BoutDecoder
from boutline.segmentation.decoding.edges import overruled, place_edges
from boutline.segmentation.decoding.script import MOST, balance, script_length
from boutline.segmentation.decoding.trials import HeldOut, thirds
from boutline.segmentation.decoding.tuning import tuned
from boutline.segmentation.decoding.viterbi import Chain, viterbi


def plain_score(labels, evidence, chain):
    bouts = [(label, len(list(run))) for label, run in groupby(labels)]
    total = evidence[np.arange(len(labels)), labels].sum() + chain.first[bouts[0][0]]
    total += sum(chain.transitions[a, b] for (a, _), (b, _) in pairwise(bouts))
    for label, length in bouts:
        beyond = max(0, length - len(chain.durations))
        total += chain.durations[length - beyond - 1, label] + beyond * chain.stay[label]
    return total


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6), st.lists(st.integers(1, 6), min_size=1, max_size=3), st.integers(1, 4)
)
def test_viterbi_finds_the_best_of_all_labellings(seed, lengths, longest):
    rng = np.random.default_rng(seed)
    transitions = np.where(np.eye(3), -np.inf, rng.normal(-1, 1, (3, 3)))
    chain = Chain(rng.normal(size=3), transitions, rng.normal(size=(longest, 3)), -rng.random(3))
    evidence = [rng.normal(size=(length, 3)) for length in lengths]
    for each, found in zip(evidence, viterbi(evidence, chain), strict=True):
        every = product(range(3), repeat=len(each))
        best = max(plain_score(list(labels), each, chain) for labels in every)
        assert plain_score(found, each, chain) == pytest.approx(best)


def test_transitions_by_hand():
    # Bouts 0 1 0 | 2 0, with a gap at the bar: 0 occurs three times, and is seen before 1 once.
    chain = BoutDecoder.fit([np.array([0, 0, 1, 0, -1, 2, 2, 0])], 4).chain
    expected = [[0, 2 / 3, 1 / 3, 0], [5 / 6, 0, 1 / 6, 0], [5 / 6, 1 / 6, 0, 0]]
    assert np.exp(chain.transitions[:3]) == pytest.approx(np.array(expected), abs=1e-9)
    assert np.exp(chain.first) == pytest.approx([3 / 5, 1 / 5, 1 / 5, 0], abs=1e-9)


@pytest.mark.parametrize("bout", [3, 40, 90, 2000])
def test_durations_sum_to_one_and_have_the_labelled_mean(bout):
    labels = simulate_labels(200 * bout, 2, bout, np.random.default_rng(0))
    chain = BoutDecoder.fit([labels], 2).chain
    tail = chain.durations[-1] + np.arange(1, 100_000)[:, None] * chain.stay
    chances = np.exp(np.vstack([chain.durations, tail]))
    assert len(chain.durations) == LONGEST
    assert chances.sum(0) == pytest.approx([1, 1], abs=1e-3)
    mean = len(labels) / len(find_bouts(labels).labels)
    any_length = LONGEST / np.sum(1 / np.arange(1, LONGEST + 1))
    expected = (1 - WIDE) * mean + WIDE * any_length
    assert np.arange(1, len(chances) + 1) @ chances == pytest.approx([expected] * 2, rel=0.1)


def votes_for(labels, noise, rng, blur=1):
    logits = (
        5 * np.eye(3)[labels]
        + noise * np.repeat(rng.normal(size=(len(labels), 3)), blur, 0)[: len(labels)]
    )
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)


def tuned_on(labelled, noise, rng):
    trials = [HeldOut(votes_for(each, noise, rng), each) for each in labelled]
    return tuned(BoutDecoder.fit(labelled, 3), trials)


def test_smoothing_adapts_to_the_votes():
    rng = np.random.default_rng(0)
    labelled, others = ([simulate_labels(900, 3, 30, rng) for _ in range(3)] for _ in range(2))
    weights = []
    for noise in (0.5, 6):
        votes = [votes_for(each, noise, rng) for each in others]
        decoder = tuned_on(labelled, noise, rng)
        assert score(zip(others, decoder.decode(votes), strict=True))["f1_50"] > 85
        weights.append(decoder.weight)
    assert score(zip(others, (each.argmax(1) for each in votes), strict=True))["f1_50"] < 10
    assert weights[1] < 1 <= weights[0]


@pytest.mark.parametrize("bout", [3, 12, 60, 3000])
def test_clear_bouts_survive_being_unlike_the_labelled_ones(bout):
    rng = np.random.default_rng(0)
    labelled = [simulate_labels(900, 3, 25, rng) for _ in range(3)]
    other = simulate_labels(9000, 3, bout, rng)
    votes = [votes_for(other, 0.1, rng)]
    (found,) = tuned_on(labelled, 0.1, rng).decode(votes)
    assert score([(other, found)])["f1_50"] > 98


def test_thirds_part_the_labels_and_stop_when_there_are_enough(monkeypatch):
    labels = {"a": np.array([0, 0, -1, -1, 1, 1, 1, 1]), "b": np.array([0] * 6)}
    held = [{n: y.tolist() for n, y in part.items()} for _, part in thirds(labels, 2)]
    assert held == [
        {"a": [-1] * 6 + [1, 1], "b": [0, 0] + [-1] * 4},
        {"a": [0, 0, -1, -1, 1, 1, -1, -1]},
        {"b": [-1, -1, 0, 0, 0, 0]},
    ]
    for taught, part in thirds(labels, 2):
        assert all((taught[n][y >= 0] == -1).all() for n, y in part.items() if n in taught)
    monkeypatch.setattr("boutline.segmentation.decoding.trials.ENOUGH_STEPS", 2)
    assert len(list(thirds(labels, 2))) == 1


def test_every_trial_learns_each_action_of_a_single_routine():
    for taught, held in thirds({"a": np.repeat([0, 1, 2], 30)}, 1):
        assert np.bincount(taught["a"] + 1).tolist() == [30, 20, 20, 20]
        assert np.bincount(held["a"] + 1).tolist() == [60, 10, 10, 10]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 6))
def test_edges_move_to_the_true_rows_and_by_a_step_at_most(seed, window):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(6) % 3, rng.integers(3 * window, 5 * window, 6))
    steps = pool_labels(truth, window)
    assert place_edges(steps, np.eye(3)[truth], window).tolist() == truth.tolist()
    moved = place_edges(steps, rng.normal(size=(len(truth), 3)), window)
    changed, edges = np.flatnonzero(moved != truth), find_bouts(steps).starts * window
    assert (np.abs(changed[:, None] + 0.5 - edges).min(1) < window).all()


def test_a_clear_vote_keeps_all_of_its_lead():
    second = np.array([0.1, 0.6, 0.99, 0.7, 0.2, 0.8, 0.1])
    found = overruled(np.zeros(7, int), np.c_[1 - second, second], clear=0.95)
    assert found.tolist() == [0, 1, 1, 1, 0, 0, 0]


def test_a_rare_class_is_lifted_only_if_it_is_missed():
    labels = np.tile([0] * 30 + [1] * 10, 20)
    decoder, sure = BoutDecoder.fit([labels], 2, scripts=False), 0.01 + 0.98 * np.eye(2)
    assert tuned(decoder, [HeldOut(sure[labels], labels)]).lift == pytest.approx([1, 1])
    assert tuned(decoder, [HeldOut(sure[0 * labels], labels)]).lift == pytest.approx([1, 3])


def recipe(rng, actions=10):
    order = rng.permutation(actions)
    return np.repeat(order, ((5 + 4 * order) * rng.uniform(0.8, 1.25, actions)).astype(int))


def test_only_whole_recordings_that_follow_a_script_count_as_one():
    rng = np.random.default_rng(0)
    cooks = [recipe(rng) for _ in range(3)]
    assert script_length(cooks) == min(map(len, cooks)) // 2
    assert script_length(cooks[:1]) == 0
    assert script_length([np.r_[each, np.full(100, -1)] for each in cooks]) == 0
    assert script_length([np.zeros(50, int)] * 3) == 0


@pytest.mark.parametrize("column", ["group", "genotype"])
def test_a_study_of_groups_is_not_pulled_towards_a_script(tmp_path, column):
    """Nor when the groups are entered after training."""
    rng, folder, page = np.random.default_rng(0), tmp_path / "labels", tmp_path / "report.html"
    for name in "xyz":
        labels = recipe(rng)
        np.save(tmp_path / f"{name}.npy", rng.normal(size=(len(labels), 2)))
        (tmp_path / f"{name}.txt").write_text("\n".join(f"step{label}" for label in labels))
    description = "features: '*.npy'\nannotations: '*.txt'\nmetadata: groups.csv"
    (tmp_path / "dataset.yaml").write_text(description)

    def trained():
        return boutline.train(tmp_path, settings={"schedule": 0.05}, estimate=False)

    def shares():
        return (folder / "probabilities/x.csv").read_bytes()

    (tmp_path / "groups.csv").write_text(f"recording,animal,{column}\nx,1,a\ny,2,a\nz,3,a")
    model = trained()
    assert model.decoder.script
    boutline.predict(model, tmp_path, folder)
    leant = shares()

    (tmp_path / "groups.csv").write_text(f"recording,animal,{column}\nx,1,a\ny,2,a\nz,3,b")
    assert not trained().decoder.script
    with pytest.raises(boutline.InputError, match="leant to a script"):
        boutline.make_report(tmp_path, folder, page, by=column)
    boutline.predict(model, tmp_path, folder)
    assert shares() != leant
    assert list(boutline.make_report(tmp_path, folder, page, by=column).groups) == ["a", "b"]


def test_free_behaviour_is_not_taken_for_a_script():
    rng = np.random.default_rng(0)

    def animal():
        return np.repeat(rng.integers(0, 4, 60), rng.geometric(0.1, 60))

    assert sum(script_length([animal() for _ in range(3)]) > 0 for _ in range(200)) <= 1


def test_balancing_parts_lookalikes_and_yields_to_clear_votes():
    shares = np.array([0.5, 0.5])
    unsure = np.repeat([[0.7, 0.3], [0.55, 0.45]], 10, 0)
    assert balance(unsure, shares).argmax(1).tolist() == [0] * 10 + [1] * 10
    sure = np.tile([1 - 0.9 / MOST**2, 0.9 / MOST**2], (20, 1))
    assert not balance(sure, shares).argmax(1).any()


def test_a_clip_too_short_for_the_script_is_left_alone():
    rng = np.random.default_rng(0)
    decoder, votes = (
        BoutDecoder.fit([recipe(rng) for _ in range(3)], 10),
        rng.dirichlet([1] * 10, 300),
    )
    assert np.array_equal(decoder.adjusted(votes[:20]), votes[:20])
    assert not np.allclose(decoder.adjusted(votes), votes)
