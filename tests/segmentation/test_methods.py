"""What every method and pre-training must do. A new file in their folders is tested here too."""

import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier

import boutline
from boutline import training
from boutline.bench.training import stages_of
from boutline.data.recording import Recording
from boutline.metrics.segments import score
from boutline.segmentation import catalogue
from boutline.segmentation.batches import pool_labels
from boutline.segmentation.learner import Learner, choose_window
from boutline.segmentation.presets import settings_from
from boutline.segmentation.trees import window_statistics

LABELLED = ["sim003", "sim005"]
every_method = pytest.mark.parametrize("method", catalogue.names())
every_pretraining = pytest.mark.parametrize("name", catalogue.names("pretraining"))


@pytest.fixture
def train(folder, quick):
    def train(method, source=folder, output=None, **options):
        options = {"split": 1, "labelled": LABELLED, "settings": quick, **options}
        return boutline.train(source, output, method=method, **options)

    return train


def learner_of(dataset, *changes):
    recordings = [dataset.read(name, labels=False) for name in dataset.names]
    return Learner.of(recordings, dataset, settings_from(None, *changes))


@every_method
def test_learns_and_survives_saving(train, quick, dataset, method, tmp_path):
    model = train(
        method, output=tmp_path / "model", labelled=None, settings=quick | {"schedule": 3}
    )
    loaded = boutline.Model.load(tmp_path / "model", "cpu")
    pairs = []
    for name in dataset.split(1).test:
        ours, again = (m.predict(dataset.read(name, labels=False)) for m in (model, loaded))
        assert np.array_equal(ours.probabilities, again.probabilities)
        assert np.allclose(ours.probabilities.sum(1), 1)
        pairs.append((dataset.labels(name), ours.labels))
    assert score(pairs)["accuracy"] > 45  # chance is 25


@every_method
def test_no_weight_depends_on_what_it_must_not_see(train, folder, method, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    np.save(other / "features/sim000.npy", np.full((6, 33), 1e4))
    (other / "groundTruth/sim000.txt").write_text("action1\n" * 33)
    (other / "groundTruth/sim007.txt").write_text("action2\n" * 200)
    assert train(method).fingerprint == train(method, other).fingerprint


def test_the_seed_and_the_unlabelled_features_matter(train, folder):
    first, reseeded = train("smc-nca"), train("smc-nca", seed=1)
    np.save(folder / "features/sim007.npy", np.load(folder / "features/sim007.npy")[:, ::-1])
    weights = [m.predictor.temporal.projection for m in (first, reseeded, train("smc-nca"))]
    assert not torch.equal(weights[0], weights[1]) and not torch.equal(weights[0], weights[2])


@every_method
def test_one_frame_one_class_and_gaps(dataset, quick, method):
    recordings = [Recording("a", np.ones((1, 6))), dataset.read("sim001", labels=False)]
    settings = settings_from(None, quick, {"schedule": 0.1, "activities": True})
    learner = Learner.of(recordings, dataset, settings)
    gaps = np.where(np.arange(len(recordings[1])) < 50, -1, 2)
    for labels in ({"a": np.array([2])}, {"sim001": gaps}):
        model, _ = learner.fit(method, labels)
        assert model.card.unseen == ("background", "action1", "action3")
        assert model.predict(recordings[0]).labels.tolist() == [2]


@pytest.mark.parametrize("method", ["smc-nca", "unimatch", "boutline"])
def test_resumes_at_the_interrupted_step(train, quick, method, tmp_path, monkeypatch):
    settings = quick | {"piece": 20, "schedule": 0.3}  # several steps to an epoch
    step, calls = training.Trainer.step, []

    def dies_often(*arguments):
        calls.append(output is None or len(calls) % 7 != 6)
        if not calls[-1]:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training.Trainer, "step", dies_often)
    output = None
    expected, steps = train(method, settings=settings).fingerprint, len(calls)
    output = tmp_path / "model"
    while not output.exists():
        with suppress(KeyboardInterrupt):
            assert train(method, output=output, settings=settings).fingerprint == expected
    assert sum(calls) == 2 * steps < len(calls) - 2  # no step was taken twice
    assert not list(tmp_path.glob(".*"))


@every_pretraining
@pytest.mark.parametrize("activities", [False, True])
def test_pretraining_lowers_its_loss_and_repeats(dataset, quick, name, activities):
    learner = learner_of(dataset, quick, {"schedule": 8, "activities": activities})
    (weights, history), (again, _) = learner.pretrain(name), learner.pretrain(name)
    torch.testing.assert_close(weights, again, rtol=0, atol=0)
    losses = [row["loss"] for row in history[1:]]
    assert sum(losses[-6:]) < sum(losses[:6])


@pytest.mark.parametrize(
    "method",
    [
        catalogue.find(name, kind)
        for kind in ("methods", "pretraining")
        for name in catalogue.names(kind)
        if name != "boutline"  # it has trainers of its own: see test_boutline.py
    ],
    ids=lambda method: method.module.split(".", 2)[2],
)
def test_a_step_never_waits_for_the_device(dataset, quick, method):
    """On the meta device, reading any value or mixing in a host tensor is an error."""
    learner = learner_of(dataset, quick, {"precision": "fp32", "activities": True})
    learner.corpus.device = torch.device("meta")
    learner = replace(learner, settings=learner.settings.changed({"classify.iterations": 1}))
    learner = replace(
        learner, settings=learner.settings.changed({"icc_stages.classify.iterations": 1})
    )
    trainer, stages = stages_of(learner, method, {n: dataset.labels(n) for n in LABELLED})
    rng = np.random.default_rng(0)
    for stage in stages.values():
        optimiser = torch.optim.SGD(trainer.network.parameters())
        assert trainer.step(stage, next(iter(stage.batches(rng))), rng, optimiser).is_meta


def test_the_stages_follow_algorithm_1(dataset, quick):
    learner = learner_of(dataset, quick, {"classify.iterations": 3})
    heads = {}

    def watch(model, stage, epoch, epochs):
        if epoch in (0, epochs):
            heads.setdefault(stage, []).append(model.predictor.classifier.heads[0].weight.clone())

    learner.fit("smc-nca", {n: dataset.labels(n) for n in LABELLED}, watch=watch)
    moved = {stage: not torch.equal(*ends) for stage, ends in heads.items()}
    assert list(moved) == ["classify 1", "refine 1", "classify 2", "refine 2", "classify 3"]
    assert list(moved.values()) == [True, False, True, False, True]


def test_a_merit_makes_a_stage_end_on_its_best_weights(dataset, quick):
    seen = {}

    def watch(model, stage, epoch, epochs):
        seen[epoch] = model.fingerprint
        return {"merit": -abs(epoch - 4)}

    labels = {n: dataset.labels(n) for n in LABELLED}
    model, _ = learner_of(dataset, quick).fit("supervised", labels, watch=watch)
    assert model.fingerprint == seen[4] != seen[25]


def test_a_loss_that_turns_nan_saves_nothing(train, quick, tmp_path):
    with pytest.raises(boutline.InputError, match="the loss became"):
        train("supervised", output=tmp_path / "model", settings=quick | {"supervised.rate": 1e30})
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize("rows", [8192, 9])
def test_stored_trees_vote_as_scikit_learn_does(dataset, quick, rows, monkeypatch):
    monkeypatch.setattr("boutline.segmentation.trees.ROWS", rows)
    learner, labels = learner_of(dataset, quick), dataset.labels("sim003")
    model, _ = learner.fit("forest", {"sim003": labels})
    known, new = (learner.corpus.features[name] for name in ("sim003", "sim004"))
    forest = ExtraTreesClassifier(10, min_samples_leaf=3, random_state=0)
    forest.fit(window_statistics(known, 2, (1, 5, 15)), pool_labels(labels, 2))
    expected = forest.predict_proba(window_statistics(new, 2, (1, 5, 15)))
    assert np.allclose(model.predictor.probabilities(new, 2), expected, atol=1e-6)


def test_the_estimate_never_sees_the_labels_that_it_scores(train, monkeypatch):
    fit, seen = Learner.fit, []
    monkeypatch.setattr(Learner, "fit", lambda s, m, y, *a: seen.append(set(y)) or fit(s, m, y, *a))
    model = train("supervised", estimate=True)
    assert seen == [set(LABELLED), {"sim005"}, {"sim003"}]
    assert model.card.estimate.describe()


def test_settings_that_the_method_ignores_are_named(train, capsys):
    train("forest", settings={"forest.trees": 3, "classify.epochs": 5})
    assert "does not read the settings under: classify." in capsys.readouterr().err


def test_the_window_comes_from_the_data():
    long = Recording("a", np.zeros((10_000, 1)))
    assert choose_window([long]) == 20
    assert choose_window([replace(long, fps=10)]) == 7
    assert choose_window([long], [np.arange(10_000) // 12 % 2]) == 3
    assert choose_window([Recording("a", np.zeros((1, 1)))]) == 1


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
@pytest.mark.parametrize("extractor", ["mlp", "conv"])
def test_deep_extractors_train_in_both_precisions(dataset, quick, precision, extractor):
    changes = {"precision": precision, "schedule": 2, "smc": {"extractor": extractor, "layers": 3}}
    _, history = learner_of(dataset, quick, changes).pretrain("smc")
    assert history[-1]["loss"] < history[1]["loss"]
