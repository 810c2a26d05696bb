"""What every method and pre-training must do. A newly registered one is tested here too."""

import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier

import boutline
from boutline.bench.operations import Operations
from boutline.bench.training import CollectingContext
from boutline.data.benchmarks.simulated import simulate
from boutline.data.labels import Track, pool_labels
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.metrics.segments import score
from boutline.nn import trainer as training
from boutline.nn.backbones import BACKBONES
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.fitting import Fitter, run_method
from boutline.segmentation.methods.forest.trees import window_statistics
from boutline.segmentation.registry import METHODS, PREDICTORS, PRETRAININGS
from boutline.segmentation.settings import MethodSettings

LABELLED = ["sim003", "sim005"]
every_method = pytest.mark.parametrize("method", METHODS)
every_pretraining = pytest.mark.parametrize("name", PRETRAININGS)


@pytest.fixture
def train(folder, quick):
    def train(method, source=folder, output=None, **options):
        options = {"split": 1, "labelled": LABELLED, "settings": quick, **options}
        return boutline.train(source, output, method=method, **options)

    return train


@pytest.fixture
def fitter_of(corpus_of, quick):
    def make(method, *changes, **options):
        return Fitter(method, *corpus_of(METHODS.find(method), quick, *changes, **options), 0)

    return make


@pytest.fixture
def pretrain(corpus_of, quick):
    def run(name, changes):
        method, context = PRETRAININGS.find(name), Context()
        corpus, settings = corpus_of(method, quick, changes)
        return run_method(method, corpus, {}, settings, context).weights, context.history

    return run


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
    weights = [
        m.predictor.backbone.temporal.projection for m in (first, reseeded, train("smc-nca"))
    ]
    assert not torch.equal(weights[0], weights[1]) and not torch.equal(weights[0], weights[2])


@every_method
@pytest.mark.parametrize("decode", [False, True])
def test_one_frame_one_class_and_gaps(dataset, fitter_of, method, decode):
    recordings = [Recording("a", np.ones((1, 6))), dataset.read("sim001", labels=False)]
    changes = {"schedule": 0.1, "activities": True, "decode": decode}
    fitter = fitter_of(method, changes, recordings=recordings)
    gaps = np.where(np.arange(len(recordings[1])) < 50, -1, 2)
    for labels in ({"a": np.array([2])}, {"sim001": gaps}):
        model = fitter.fit(labels)
        assert model.card.unseen == ("background", "action1", "action3")
        assert model.predict(recordings[0]).labels.tolist() == [2]


@pytest.mark.parametrize("method", ["smc-nca", "unimatch", "boutline"])
@pytest.mark.usefixtures("checkpoint_every_update")
def test_resumes_at_the_interrupted_update(train, quick, method, tmp_path, monkeypatch):
    settings = quick | {"piece": 20, "schedule": 0.3}  # several updates to an epoch
    step, calls = training.Trainer.update, []

    def dies_often(*arguments):
        calls.append(output is None or len(calls) % 7 != 6)
        if not calls[-1]:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(training.Trainer, "update", dies_often)
    output = None
    expected, steps = train(method, settings=settings).fingerprint, len(calls)
    output = tmp_path / "model"
    while not output.exists():
        with suppress(KeyboardInterrupt):
            assert train(method, output=output, settings=settings).fingerprint == expected
    assert sum(calls) == 2 * steps < len(calls) - 2  # no update was taken twice
    assert not list(tmp_path.glob(".*"))


@every_pretraining
@pytest.mark.parametrize("activities", [False, True])
def test_pretraining_lowers_its_loss_and_repeats(pretrain, name, activities):
    changes = {"schedule": 8, "activities": activities}
    (weights, history), (again, _) = pretrain(name, changes), pretrain(name, changes)
    torch.testing.assert_close(weights, again, rtol=0, atol=0)
    losses = [row["loss"] for row in history[1:]]
    assert sum(losses[-6:]) < sum(losses[:6])


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize(
    ("registry", "name"),
    # Our own method is checked in test_boutline.py, and the forest has no updates.
    [
        (r, name)
        for r in (METHODS, PRETRAININGS)
        for name in r
        if name not in ("boutline", "forest")
    ],
    ids=lambda value: getattr(value, "kind", value),
)
def test_an_update_never_waits_for_the_device(dataset, corpus_of, quick, registry, name, backbone):
    """On the meta device, reading any value or mixing in a host tensor is an error.

    All that is drawn on the host comes with the batch, so the loss gets no generator.
    """
    once = {"classify.iterations": 1, "icc_stages.classify.iterations": 1}
    changes = {"precision": "fp32", "activities": True, "backbone": backbone, "earlier_epochs": []}
    corpus, settings = corpus_of(method := registry.find(name), quick, once, changes)
    corpus, context = replace(corpus, device=torch.device("meta")), CollectingContext()
    run_method(method, corpus, {n: dataset.labels(n) for n in LABELLED}, settings, context)
    (trainer,), (stage,), rng = context.trainers, context.stages.values(), np.random.default_rng(0)
    optimiser = torch.optim.SGD(trainer.network.parameters())
    batch = next(iter(stage.batches(rng)))
    with Operations() as counted:
        assert trainer.update(stage, batch, None, optimiser).is_meta
    assert not counted.uploads


def test_the_stages_follow_algorithm_1(dataset, fitter_of):
    fitter = fitter_of("smc-nca", {"classify.iterations": 3})
    heads = {}

    def watch(model, stage, epoch, epochs):
        if epoch in (0, epochs):
            heads.setdefault(stage, []).append(
                model.predictor.backbone.classifier.heads[0].weight.clone()
            )

    fitter.fit_in(Context(observer=watch), {n: dataset.labels(n) for n in LABELLED})
    moved = {stage: not torch.equal(*ends) for stage, ends in heads.items()}
    assert list(moved) == ["classify 1", "refine 1", "classify 2", "refine 2", "classify 3"]
    assert list(moved.values()) == [True, False, True, False, True]


def test_a_merit_makes_a_stage_end_on_its_best_weights(dataset, fitter_of):
    seen = {}

    def watch(model, stage, epoch, epochs):
        seen[epoch] = model.fingerprint
        return {"merit": -abs(epoch - 4)}

    labels = {n: dataset.labels(n) for n in LABELLED}
    model = fitter_of("supervised").fit_in(Context(observer=watch), labels)
    assert model.fingerprint == seen[4] != seen[25]


def test_a_loss_that_turns_nan_saves_nothing(train, quick, tmp_path):
    with pytest.raises(boutline.InputError, match="the loss became"):
        train("supervised", output=tmp_path / "model", settings=quick | {"supervised.rate": 1e30})
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize("rows", [8192, 9])
def test_stored_trees_vote_as_scikit_learn_does(dataset, fitter_of, rows, monkeypatch):
    monkeypatch.setattr("boutline.segmentation.methods.forest.trees.ROWS", rows)
    fitter, labels = fitter_of("forest"), dataset.labels("sim003")
    model = fitter.fit({"sim003": labels})
    known, new = (fitter.corpus.features[name] for name in ("sim003", "sim004"))
    forest = ExtraTreesClassifier(10, min_samples_leaf=3, random_state=0)
    forest.fit(window_statistics(known, 2, (1, 5, 15)), pool_labels(labels, 2))
    expected = forest.predict_proba(window_statistics(new, 2, (1, 5, 15)))
    assert np.allclose(model.predictor.probabilities(new, 2), expected, atol=1e-6)


def test_the_estimate_never_sees_the_labels_that_it_scores(train, monkeypatch):
    fit, seen = Fitter.fit, []
    monkeypatch.setattr(Fitter, "fit", lambda s, y, *a: seen.append(set(y)) or fit(s, y, *a))
    model = train("supervised", estimate=True)
    assert seen == [set(LABELLED), {"sim005"}, {"sim003"}]
    assert model.card.estimate.describe()


def test_settings_that_the_method_ignores_are_named(train, capsys):
    train("forest", settings={"forest.trees": 3, "classify.epochs": 5})
    assert "does not read these settings: classify.epochs." in capsys.readouterr().err


def test_the_window_comes_from_the_data():
    def choose_window(recordings, labels=()):
        corpus = Corpus.of(recordings, Track(()), Recipe(width=1), MethodSettings())
        return corpus.choose_window(labels)

    long = Recording("a", np.zeros((10_000, 1)))
    assert choose_window([long]) == 20
    assert choose_window([replace(long, fps=10)]) == 7
    assert choose_window([long], [np.arange(10_000) // 12 % 2]) == 3
    assert choose_window([Recording("a", np.zeros((1, 1)))]) == 1


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
@pytest.mark.parametrize("extractor", ["mlp", "conv"])
def test_deep_extractors_train_in_both_precisions(pretrain, precision, extractor):
    changes = {"precision": precision, "schedule": 2, "smc": {"extractor": extractor, "layers": 3}}
    _, history = pretrain("smc", changes)
    assert history[-1]["loss"] < history[1]["loss"]


@pytest.mark.parametrize("method", ["supervised", "smc-nca"])
def test_ms_tcn_learns_and_survives_saving(train, quick, dataset, method, tmp_path):
    settings = quick | {"backbone": "ms-tcn", "width": 64, "schedule": 3}
    model = train(method, output=tmp_path / "model", labelled=None, settings=settings)
    loaded = boutline.Model.load(tmp_path / "model")
    assert (loaded.card.predictor, loaded.fingerprint) == ("ms-tcn", model.fingerprint)
    tested = map(dataset.read, dataset.split(1).test)
    assert score((r.labels, loaded.predict(r).labels) for r in tested)["accuracy"] > 60


@every_method
@pytest.mark.parametrize("labelled", [LABELLED, None], ids=["few", "all"])
def test_decoding_follows_any_method_and_leaves_its_training_alone(
    train, quick, dataset, method, labelled, tmp_path
):
    options = {"labelled": labelled, "output": tmp_path / "model"}
    plain = train(method, settings=quick | {"decode": False, "schedule": 0.4}, **options)
    decoded = train(method, settings=quick | {"decode": True, "schedule": 0.4}, **options)
    torch.testing.assert_close(plain.predictor.state_dict(), decoded.predictor.state_dict())
    loaded, recording = boutline.Model.load(tmp_path / "model"), dataset.read("sim006")
    assert loaded.decoder.weight > 0
    assert np.array_equal(loaded.predict(recording).labels, decoded.predict(recording).labels)
    found = plain.predict(recording)
    assert np.array_equal(found.labels, found.probabilities.argmax(1))


def test_decoding_mends_a_forest_that_flickers():
    recordings = simulate([600] * 6, 4, 3, bout=40, noise=2)
    X, y = [r.features for r in recordings], [r.labels for r in recordings]
    scores = {}
    for decode in (False, True):
        settings = {"decode": decode, "forest.spans": [1], "forest.trees": 20}
        segmenter = boutline.Segmenter("forest", settings).fit(X, y[:2] + [None] * 4)
        scores[decode] = segmenter.evaluate(X[2:], y[2:])["f1_50"]
    assert scores[False] < 10 and scores[True] > 35


def test_the_default_method_reads_weight_decay_and_names_what_it_does_not(train, quick, capsys):
    small = {"boutline": quick["boutline"], "forest.trees": 2}
    plain = train("boutline", settings=small).predictor.state_dict()
    assert "does not read" not in capsys.readouterr().err
    idle = train("boutline", settings=small | {"width": 8, "piece": 9}).predictor.state_dict()
    assert "does not read these settings: width, piece." in capsys.readouterr().err
    torch.testing.assert_close(idle, plain)
    decayed = train("boutline", settings=small | {"weight_decay": 10}).predictor.state_dict()
    key = "networks.0.first.weight"
    assert decayed[key].norm() < 0.98 * plain[key].norm()


@pytest.mark.parametrize("method", ["forest", "smc-nca"])
def test_held_out_labels_have_no_say_in_their_own_prediction(quick, method):
    """Short bouts make the window short, but not in the fit that holds them out."""
    X = [r.features for r in simulate([3000] * 2, 3, 2)]
    long, short = (np.arange(3000) // length % 2 for length in (100, 4))
    settings = quick | {"window": None, "schedule": 0.1}
    models = [
        boutline.Segmenter(method, settings, estimate=True).fit(X, [first, long]).model_
        for first in (long, short)
    ]
    assert [model.card.window for model in models] == [6, 1]
    first, second = (model.predict_held_out("0").probabilities for model in models)
    assert np.array_equal(first, second)


def test_a_model_keeps_its_held_out_predictions(train, dataset, tmp_path):
    model = train("forest", output=tmp_path / "model", estimate=True)
    loaded = boutline.Model.load(tmp_path / "model")
    kept = {name: loaded.predict_held_out(name) for name in LABELLED}
    without = train("forest", labelled=["sim005"]).predict(dataset.read("sim003"))
    assert np.array_equal(kept["sim003"].probabilities, without.probabilities)
    pairs = [(dataset.labels(name), found.labels) for name, found in kept.items()]
    assert score(pairs)["accuracy"] == model.card.estimate.overall["accuracy"].value
    with pytest.raises(boutline.InputError, match="no held-out prediction for 'sim001'"):
        loaded.predict_held_out("sim001")


def test_a_predictor_that_could_not_be_loaded_is_refused(train, monkeypatch):
    monkeypatch.delitem(PREDICTORS, "trees")
    with pytest.raises(boutline.InputError, match="unknown predictor 'trees'"):
        train("forest")
