"""What is particular to our own method. test_methods.py has what it shares with the others."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

import boutline
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.metrics.segments import score
from boutline.nn.packing import Packing
from boutline.nn.trainer import Trainer
from boutline.segmentation import step_inputs
from boutline.segmentation.decoding import tuning
from boutline.segmentation.decoding.decoder import BoutDecoder
from boutline.segmentation.methods.boutline import BoutlineSettings, algorithm
from boutline.segmentation.methods.boutline.algorithm import ROWS, Crops, crop_stage
from boutline.segmentation.methods.boutline.committee import Dilated
from boutline.segmentation.step_inputs import StepInputs


def test_step_inputs_by_hand(monkeypatch):
    monkeypatch.setattr(step_inputs, "BLOCK", 2)
    raw = StepInputs(torch.empty(0), torch.zeros(1), torch.ones(1))
    steps = raw(torch.tensor([[1.0], [3], [4], [0], [5]]), 2)
    expected = np.c_[[2, 2, 5], np.log(np.array([1, 2.5, 5]) + 0.05)]
    assert steps.numpy() == pytest.approx(expected, abs=2e-3)


def test_the_network_is_plain_dilated_convolutions_alone_or_packed():
    torch.manual_seed(0)
    network, recordings = Dilated(3, 8, 3, 4), [torch.randn(n, 3) for n in (1, 5, 30)]

    def plain(x):
        x = network.first(x).relu()
        for i, (norm, layer) in enumerate(zip(network.norms, network.layers, strict=True)):
            padded = torch.nn.functional.pad(norm(x).T, (2**i, 2**i), "replicate")
            weight = layer.weight.view(8, 3, 8).transpose(1, 2)
            x = x + torch.conv1d(padded, weight, layer.bias, dilation=2**i).T.relu()
        return network.last(x).log_softmax(1)

    packed = network(torch.cat(recordings), Packing([1, 5, 30], torch.device("cpu")))
    torch.testing.assert_close(packed, torch.cat([plain(x) for x in recordings]))


def stage_of(network):
    """Each step holds its recording's number and its own place."""
    lengths = {"a": 700, "b": 40, "c": 300}
    steps = {
        name: torch.stack([torch.full([n], i), torch.arange(n)], 1).half()
        for i, (name, n) in enumerate(lengths.items())
    }
    known = {"a": np.where(np.arange(700) < 10, 1, -1), "b": np.full(40, 2)}
    crops = Crops(steps, known, {"b": np.zeros(40, int)}, network.first.weight.device)
    return crop_stage("test", network, crops, BoutlineSettings())


def test_crops_keep_to_one_recording_and_to_true_labels():
    for batch in stage_of(Dilated(2, 4, 2, 3)).batches(np.random.default_rng(0)):
        assert batch.packing.rows == len(batch.steps) == ROWS
        for crop in batch.steps.split(batch.packing.lengths.tolist()):
            assert len(crop[:, 0].unique()) == 1 and (crop[:, 1].diff() >= 0).all()
        owner, place = batch.steps.T
        assert not (owner == 2).any()
        assert torch.equal(batch.labels, torch.where(owner == 1, 2, torch.where(place < 10, 1, -1)))


def test_an_update_never_waits_for_the_device():
    network, rng = Dilated(2, 4, 2, 3).to("meta"), np.random.default_rng(0)
    stage, optimiser = stage_of(network), torch.optim.SGD(network.parameters())
    assert Trainer(network, 0).update(stage, next(stage.batches(rng)), rng, optimiser).is_meta


@pytest.mark.parametrize(
    ("labelled", "rounds", "tuned_on"),
    [(2, [(2, 0), (2, 6), (2, 6)], 6), (7, [(5, 0), (7, 0)], 3), (8, [(5, 0), (8, 0)], 3)],
)
def test_smoothing_is_tuned_on_unseen_recordings_and_all_labels_are_used(
    dataset, quick, monkeypatch, labelled, rounds, tuned_on
):
    tuned, seen, counts = BoutDecoder.tuned, [], set()

    def spy(steps, known, guessed, device):
        seen.append((len(known), len(guessed)))
        return Crops(steps, known, guessed, device)

    monkeypatch.setattr(algorithm, "Crops", spy)
    monkeypatch.setattr(BoutDecoder, "tuned", lambda s, v, y: counts.add(len(v)) or tuned(s, v, y))
    boutline.train(dataset, labelled=labelled, settings=quick | {"schedule": 0.1}, estimate=False)
    assert (seen, counts) == (rounds, {tuned_on})


def test_a_large_pool_is_thinned(dataset, quick, monkeypatch):
    tuned, counts = BoutDecoder.tuned, set()
    monkeypatch.setattr(BoutDecoder, "tuned", lambda s, v, y: counts.add(len(v)) or tuned(s, v, y))
    monkeypatch.setattr(
        tuning, "MOST_UNLABELLED_STEPS", 300
    )  # of some 450 steps, in six recordings
    boutline.train(dataset, labelled=2, settings=quick, estimate=False)
    assert counts == {3}


def test_it_is_the_default_and_beats_its_trees_on_wide_noisy_features(tmp_path):
    write_mstcn(tmp_path, simulate([300] * 6, 600, 4, bout=30, noise=10), class_names(4))
    dataset, scores = boutline.open_dataset(tmp_path), {}
    for options in ({}, {"method": "forest"}):
        settings = {"boutline.rounds": 0, "forest.trees": 30}
        model = boutline.train(dataset, labelled=3, estimate=False, settings=settings, **options)
        rest = [dataset.read(name) for name in dataset.names if name not in model.card.labelled]
        scores[model.card.method] = score((r.labels, model.predict(r).labels) for r in rest)
    assert scores["boutline"]["f1_50"] > max(60, scores["forest"]["f1_50"] + 15)


@pytest.mark.parametrize("part", ["trees", "decode", "script"])
def test_each_part_can_go(dataset, quick, tmp_path, part):
    settings = quick | {f"boutline.{part}": False}
    model = boutline.train(dataset, tmp_path / "model", split=1, labelled=2, settings=settings)
    loaded = boutline.Model.load(tmp_path / "model")
    assert loaded.fingerprint == model.fingerprint
    committee, found = loaded.predictor, loaded.predict(dataset.read("sim000"))
    assert (committee.trees is None) == (part == "trees")
    assert (loaded.decoder.weight == 0) == (part == "decode")
    assert part != "decode" or np.array_equal(found.labels, found.probabilities.argmax(1))


def test_constant_features_and_damaged_weights(dataset, quick, tmp_path):
    folder = tmp_path / "model"
    model = boutline.train(dataset, folder, split=1, labelled=2, settings=quick)
    still = replace(dataset.read("sim000", labels=False), features=np.full((90, 6), 1e9))
    assert np.isfinite(model.predict(still).probabilities).all()
    weights = load_file(folder / "weights.safetensors")
    del weights["decoder/stay"]
    save_file(weights, folder / "weights.safetensors")
    with pytest.raises(boutline.InputError, match="damaged"):
        boutline.Model.load(folder)


def test_wide_features_are_reduced_by_the_seed_alone():
    features = {"a": torch.randn(300, 520).half()}
    state = torch.get_rng_state()
    (first, steps), (other, _) = (StepInputs.fit(features, 2, seed) for seed in (0, 1))
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(5)
    assert torch.equal(StepInputs.fit(features, 2, 0)[0].basis, first.basis)
    assert not torch.equal(other.basis, first.basis)
    assert torch.equal(steps["a"], first(features["a"], 2))
