"""What is particular to our own method. test_methods.py has what it shares with the others."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

import boutline
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.data.labels import Track
from boutline.data.recipe import Recipe
from boutline.metrics.segments import score
from boutline.nn.trainer import Trainer
from boutline.segmentation import step_inputs
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.methods.boutline import BoutlineSettings, school
from boutline.segmentation.methods.boutline import network as networks
from boutline.segmentation.methods.boutline.committee import earned_trust
from boutline.segmentation.methods.boutline.network import (
    PLACES,
    Crops,
    Dilated,
    Lesson,
    crop_stage,
)
from boutline.segmentation.methods.boutline.school import School
from boutline.segmentation.step_inputs import StepInputs


def test_step_inputs_by_hand(monkeypatch):
    monkeypatch.setattr(step_inputs, "BLOCK", 2)
    raw = StepInputs(torch.empty(0), torch.zeros(1), torch.ones(1))
    steps = raw(torch.tensor([[1.0], [3], [4], [0], [5]]), 2)
    expected = np.c_[[2, 2, 5], np.log(np.array([1, 2.5, 5]) + 0.05)]
    assert steps.numpy() == pytest.approx(expected, abs=2e-3)


def test_the_network_is_plain_dilated_convolutions_also_in_stretches(monkeypatch):
    torch.manual_seed(0)
    network, recordings = Dilated(3, 8, 3, 4), [torch.randn(n, 3) for n in (1, 5, 30)]

    def plain(x):
        x = network.first(x).relu()
        for i, (norm, layer) in enumerate(zip(network.norms, network.layers, strict=True)):
            padded = torch.nn.functional.pad(norm(x).T, (2**i, 2**i), "replicate")
            weight = layer.weight.view(8, 3, 8).transpose(1, 2)
            x = x + torch.conv1d(padded, weight, layer.bias, dilation=2**i).T.relu()
        return network.last(x).log_softmax(1)

    monkeypatch.setattr(networks, "STRETCH", 7)
    for x in recordings:
        torch.testing.assert_close(network.probabilities(x), plain(x).exp())


def crops_on(device):
    """Each step holds its recording's number and its own place."""
    lengths = {"a": 700, "b": 40, "c": 300}
    steps = {
        name: torch.stack([torch.full([n], i), torch.arange(n)], 1).half()
        for i, (name, n) in enumerate(lengths.items())
    }
    known = {"a": np.where(np.arange(700) < 10, 1, -1), "b": np.full(40, 2)}
    return Crops(steps, known, {"b": np.zeros(40, int)}, device)


def stage_of(network, spliced=0):
    crops = crops_on(network.first.weight.device)
    lesson = Lesson(10, 0.01, 0.2, layers=4, spliced=spliced)
    return crop_stage("test", network, crops, lesson, BoutlineSettings())


def batches_of_crops(spliced):
    """Each place's recording, its step there, and its label."""
    for batch in stage_of(Dilated(2, 4, 2, 3), spliced).batches(np.random.default_rng(0)):
        yield *crops_on("cpu").inputs[batch.places].unbind(2), torch.from_numpy(batch.labels)


def test_crops_keep_to_one_recording_and_to_true_labels():
    for owner, place, labels in batches_of_crops(spliced=0):
        assert labels.shape == (PLACES // 64, 64) and not (owner == 2).any()
        assert (owner == owner[:, :1]).all() and (place.diff() >= 0).all()
        expected = torch.where(owner == 1, 2, torch.where(place < 10, 1, -1))
        past_the_end = (owner == 1) & (place == 39) & (labels == -1)
        assert ((labels == expected) | past_the_end).all()


def test_spliced_crops_join_recordings_and_keep_their_labels():
    for owner, place, labels in batches_of_crops(spliced=1):
        assert (owner.diff() != 0).any()
        assert torch.equal(labels, torch.where(owner == 1, 2, torch.where(place < 10, 1, -1)))


def test_trust_by_hand():
    truth = np.array([0, 1, -1] * 50)
    right, unsure = torch.eye(2)[truth], torch.full((150, 2), 0.5)
    # Fifty rows of each class, each with a gap of a half, and one more that favours the close-up.
    assert earned_trust([(unsure, right)], [truth], 2).tolist() == [1, 1]
    assert earned_trust([(right, unsure)], [truth], 2).tolist() == pytest.approx([1 / 26] * 2)
    assert earned_trust([(right, right)], [truth], 2).tolist() == [1, 1]


def test_an_update_never_waits_for_the_device():
    network, rng = Dilated(2, 4, 2, 3).to("meta"), np.random.default_rng(0)
    stage, optimiser = stage_of(network), torch.optim.SGD(network.parameters())
    assert Trainer(network, 0).update(stage, next(stage.batches(rng)), rng, optimiser).is_meta


@pytest.fixture
def taught(monkeypatch):
    """The (known, guessed) labels of each pair of networks that is trained, by its name."""
    seen, networks = {}, School._networks

    def spy(self, name, known, guessed, *effort):
        seen[name] = known, guessed
        return networks(self, name, known, guessed, *effort)

    monkeypatch.setattr(School, "_networks", spy)
    return seen


def annotated(labels):
    return sum(int((known >= 0).sum()) for known in labels.values())


@pytest.mark.parametrize(("labelled", "guessed"), [(2, [6]), (7, []), (8, [])])
def test_trials_do_without_a_third_and_all_labels_are_used(
    dataset, quick, taught, labelled, guessed
):
    boutline.train(dataset, labelled=labelled, settings=quick, estimate=False)
    known = taught["round 0"][0]
    trials = [annotated(taught[f"trial {n}"][0]) for n in (1, 2, 3)]
    assert len(known) == labelled and sum(trials) == 2 * annotated(known)
    assert [len(guesses) for _, guesses in taught.values() if guesses] == guessed


def test_the_rest_of_a_recording_with_clips_is_guessed_but_not_its_untracked_part(quick, taught):
    recordings = list(simulate([400] * 3, 6, 3, bout=40, noise=0.3))
    clips = {r.name: np.where(np.arange(400) % 50 < 8, r.labels, -1) for r in recordings}
    lost = (np.arange(400) >= 108) & (np.arange(400) < 150)
    recordings[0] = replace(recordings[0], tracked=~lost, fps=2)
    segmenter = boutline.Segmenter(settings=quick)
    settings = segmenter.resolved_settings()[0]
    corpus = Corpus.of(recordings, Track(class_names(3)), Recipe(width=6), settings)
    segmenter.fit_corpus(corpus, clips, Context())
    known, guessed = taught["round 1"]
    assert [int((labels < 0).sum()) for labels in guessed.values()] == [21, 0, 0]
    assert all((guessed[n] == known[n])[known[n] >= 0].mean() > 0.95 for n in clips)


def test_a_large_pool_is_thinned(dataset, quick, taught, monkeypatch):
    monkeypatch.setattr(school, "MOST_UNLABELLED_STEPS", 300)  # of some 450, in six recordings
    boutline.train(dataset, labelled=2, settings=quick, estimate=False)
    assert len(taught["round 1"][1]) == 3


def test_it_is_the_default_and_beats_its_trees_on_wide_noisy_features(tmp_path):
    write_mstcn(tmp_path, simulate([300] * 6, 600, 4, bout=30, noise=10), class_names(4))
    dataset, scores = boutline.open_dataset(tmp_path), {}
    for options in ({}, {"method": "forest"}):
        settings = {"boutline.rounds": 0, "forest.trees": 30}
        model = boutline.train(dataset, labelled=3, estimate=False, settings=settings, **options)
        rest = [dataset.read(name) for name in dataset.names if name not in model.card.labelled]
        scores[model.card.method] = score((r.labels, model.predict(r).labels) for r in rest)
    assert scores["boutline"]["f1_50"] > max(60, scores["forest"]["f1_50"] + 15)


@pytest.mark.parametrize("part", ["trees", "decode", "script", "close_up"])
def test_each_part_can_go(dataset, quick, tmp_path, part):
    settings = quick | {f"boutline.{part}": False}
    model = boutline.train(dataset, tmp_path / "model", split=1, labelled=2, settings=settings)
    loaded = boutline.Model.load(tmp_path / "model")
    assert loaded.fingerprint == model.fingerprint
    committee, found = loaded.predictor, loaded.predict(dataset.read("sim000"))
    assert (committee.trees is None) == (part == "trees")
    assert (not committee.trust.any()) == (part == "close_up")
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
