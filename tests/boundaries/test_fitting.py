import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from boutline.boundaries.finding import find_boundaries
from boutline.boundaries.fitting import Example, fit, hold_out, train
from boutline.boundaries.model import BoundaryModel
from boutline.boundaries.settings import BoundarySettings
from boutline.boundaries.steps import Steps
from boutline.core.errors import InputError
from boutline.data.opening import open_dataset
from boutline.data.recording import Recording
from boutline.metrics.boundaries import Truth, count, truth_from_labels

SETTINGS = BoundarySettings.of(
    None, {"encoder.width": 16, "decoder.widths": [8], "batch": 8, "epochs": 2, "rate": 0.01}
).changed({"precision": "fp32", "step": 0.25})


def made_up(seed, length=200):
    """Four features follow the label. Four more change just as much, at other times."""
    rng = np.random.default_rng(seed)
    labels, other = (
        np.repeat(np.arange(length), rng.integers(9, 20, length))[:length] for _ in "ab"
    )
    corners = np.eye(4)[rng.integers(1, 4, (2, length)).cumsum(1) % 4]
    features = np.hstack([corners[0, labels], corners[1, other]]) + rng.normal(0, 0.1, (length, 8))
    return Recording(f"r{seed}", features.astype(np.float32), 4.0).with_labels(labels)


RECORDINGS, UNSEEN = [made_up(seed) for seed in range(10)], [made_up(20), made_up(21, 333)]
TRUTHS = {r.name: truth_from_labels(r.labels, 4) for r in RECORDINGS + UNSEEN}


def f1(model, parser=None):
    found = {name: each.times for name, each in model.find(UNSEEN, parser).items()}
    return count({name: TRUTHS[name] for name in found}, found, seconds=0.5).f1


def same_weights(first, second):
    pairs = zip(*(model.network.state_dict().values() for model in (first, second)), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.fixture(scope="module")
def supervised():
    return fit("sboco", RECORDINGS, TRUTHS, SETTINGS.changed({"epochs": 15}))


def test_sboco_learns_which_changes_count(supervised):
    assert f1(supervised) > 0.9
    without = SETTINGS.changed({"decoder.enabled": False, "epochs": 15})
    seen = []
    model = fit("sboco", RECORDINGS, TRUTHS, without, observer=lambda m, _: seen.append(f1(m)))
    assert model.parser == "rtp"
    assert seen[-1] > max(0.85, seen[0] + 0.1)


def test_uboco_lowers_its_loss_and_is_blind_to_labels():
    first = fit("uboco", RECORDINGS, TRUTHS, SETTINGS, observer=lambda m, done: {"merit": -done})
    second = fit("uboco", [r.with_labels(None) for r in RECORDINGS], None, SETTINGS)
    assert same_weights(first, second)
    assert first.history[2]["loss"] < first.history[1]["loss"]
    assert not first.card.labelled
    assert not same_weights(first, fit("uboco", RECORDINGS, None, SETTINGS, seed=1))
    with pytest.raises(InputError, match="no decoder"):
        first.find(UNSEEN, "decoder")


def test_boco_beside_cross_entropy_is_a_setting():
    changes = ({"epochs": 1, "held_out": 0, "decoder.boco": weight} for weight in (0, 0.5))
    alone, both = (fit("sboco", RECORDINGS, TRUTHS, SETTINGS.changed(c)) for c in changes)
    assert alone.history[1]["loss"] > both.history[1]["loss"] + 0.1


@pytest.mark.usefixtures("checkpoint_every_update")
def test_a_resumed_run_ends_on_the_same_model(tmp_path, monkeypatch):
    path = tmp_path / "checkpoint"

    def interrupt(model, done):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit("sboco", RECORDINGS, TRUTHS, SETTINGS, checkpoint=path, observer=interrupt)
    resumed = fit("sboco", RECORDINGS, TRUTHS, SETTINGS, checkpoint=path)
    whole = fit("sboco", RECORDINGS, TRUTHS, SETTINGS)
    assert same_weights(resumed, whole)
    assert resumed.thresholds == whole.thresholds


@pytest.mark.usefixtures("checkpoint_every_update")
def test_only_the_same_run_is_resumed(tmp_path, monkeypatch):
    (tmp_path / "dataset.yaml").write_text("features: '*.npy'\nfps: 4")
    path, kept = tmp_path / "checkpoints" / "uboco.safetensors", []
    for data, seed, rate in [(0, 0, 0.1), (0, 0, 0.1), (1, 0, 0.1), (0, 1, 0.1), (0, 0, 0.2)]:
        np.save(tmp_path / f"{data}.tmp.npy", RECORDINGS[data].features)
        (tmp_path / f"{data}.tmp.npy").replace(tmp_path / "a.npy")
        changes = {"epochs": 1, "batch": 2, "rate": rate}
        train(open_dataset(tmp_path), "uboco", seed=seed, changes=changes, checkpoints=path.parent)
        kept.append(len(list(path.parent.iterdir())))
    assert kept == [1, 1, 2, 3, 4]


def test_one_model_serves_every_parser(supervised):
    scans = list(supervised.scan(RECORDINGS[:3]))
    for parser in ("threshold", "maxima"):
        untuned = f1(supervised, parser)
        supervised.tune(scans, TRUTHS, parser)
        assert f1(supervised, parser) >= untuned - 0.02
    assert f1(supervised, "rtp") > f1(supervised, "rtp-unpadded")
    assert f1(supervised, "maxima") > f1(supervised, "threshold")


@pytest.mark.parametrize("length", [1, 4, 39, 40, 41, 333])
def test_a_recordings_result_does_not_depend_on_its_company(supervised, length):
    recording = made_up(5, length)
    (alone,) = supervised.scan([recording])
    _, among, _ = supervised.scan([UNSEEN[0], recording, UNSEEN[1]])
    np.testing.assert_allclose(alone.band, among.band, atol=1e-4)
    np.testing.assert_allclose(alone.logits, among.logits, atol=1e-4)
    assert alone.band.shape == (length, 40)
    assert all(np.isfinite(alone.band[: max(length - lag, 0), lag]).all() for lag in range(21))
    assert (find_boundaries(recording, supervised).times < length / 4).all()


def test_a_model_sees_nothing_where_nothing_happens(supervised):
    noise = np.random.default_rng(0).normal(size=(500, 8))
    assert supervised.find([Recording("noise", noise, 4.0)])["noise"]
    for features in (noise, np.ones((500, 8)), np.ones((30, 8))):
        assert not find_boundaries(features, supervised, fps=4, detail=3)


def test_faster_rows_are_averaged_to_the_models_step(supervised):
    slow = UNSEEN[0]
    fast = replace(slow, features=slow.features.repeat(3, 0), fps=12.0)
    assert find_boundaries(fast, supervised).times == pytest.approx(
        find_boundaries(slow, supervised).times
    )


def test_saving_and_loading(supervised, tmp_path):
    supervised.save(tmp_path)
    found, loaded = find_boundaries(UNSEEN[0], supervised), find_boundaries(UNSEEN[0], tmp_path)
    assert len(found) and loaded.times.tolist() == found.times.tolist()
    with pytest.raises(InputError, match="3 features per row, but the model takes 8"):
        find_boundaries(np.ones((50, 3)), tmp_path)
    card = json.loads((tmp_path / "model.json").read_text())
    for change, cause in [
        ({"method": "uboco"}, "do not fit"),
        ({"thresholds": {"decoder": "high"}}, "thresholds"),
    ]:
        (tmp_path / "model.json").write_text(json.dumps(card | change))
        with pytest.raises(InputError, match=cause):
            BoundaryModel.load(tmp_path)


def test_true_boundaries_fall_on_the_step_that_holds_them():
    truth = Truth(2.0, [[0.1, 0.5, 7.0], []], unannotated=[(1.0, 1.6)])
    example = Example.of(Steps(np.zeros((8, 1)), 0.25, 2.0), truth)
    assert [np.flatnonzero(row).tolist() for row in example.cuts] == [[0, 2], []]
    assert np.flatnonzero(~example.known).tolist() == [4, 5, 6]


@pytest.mark.parametrize(("total", "held"), [(1, 0), (2, 1), (3, 1), (10, 2)])
def test_holding_out(total, held):
    kept, held_out = hold_out(RECORDINGS[:total], 0.2, 0)
    assert len(held_out) == held
    assert sorted(r.name for r in kept + held_out) == [r.name for r in RECORDINGS[:total]]


def test_refusals():
    with pytest.raises(InputError, match="no training recording has one"):
        fit("sboco", RECORDINGS, {"r0": Truth(50, [[]])}, SETTINGS)
    with pytest.raises(InputError, match="Did you mean 'paper'"):
        BoundarySettings.of("papre")
    with pytest.raises(InputError, match="multiple of groups"):
        BoundarySettings.of(None, {"encoder.width": 30})


@pytest.mark.parametrize("method", ["uboco", "sboco"])
@pytest.mark.parametrize("fps", [None, 4])
def test_the_time_scale_comes_from_the_data(method, fps, tmp_path):
    """The same events, lasting ten times as long, give steps ten times as long."""
    rng, models = np.random.default_rng(0), []
    for rows in (16, 160):
        labels = np.arange(12).repeat(rows)
        features = 3 * np.eye(12)[labels] + rng.normal(0, 0.3, (len(labels), 12))
        recordings = [Recording(name, features.astype("f"), fps) for name in "ab"]
        truths = {name: truth_from_labels(labels, fps or 1) for name in "ab"}
        fit(method, recordings, truths, BoundarySettings(epochs=10)).save(tmp_path / "model")
        models.append(BoundaryModel.load(tmp_path / "model"))
    assert [model.card.rows for model in models] == [2, 20]
    found = models[1].find(recordings)["a"].times * (fps or 1)
    assert method == "sboco" or (8 <= len(found) <= 14 and found.max() > 1500)
