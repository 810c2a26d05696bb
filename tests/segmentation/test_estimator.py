"""`Segmenter` on arrays and DataFrames, and wrong types anywhere in the Python interface."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import boutline
from boutline import InputError, Segmenter
from boutline.data.benchmarks.simulated import class_names, simulate

RECORDINGS = simulate([120, 150, 90, 130], 4, 3, bout=20, noise=0.3)
X, Y = [r.features for r in RECORDINGS], [r.labels for r in RECORDINGS]
NAMES = np.array(["groom", "rest", "walk"])


def forest(**options):
    return Segmenter("forest", {"forest.trees": 10, "forest.spans": [1, 3]}, **options)


def test_it_fits_predicts_scores_and_saves(quick, tmp_path):
    segmenter = Segmenter(settings=quick).fit(X, [NAMES[Y[0]], NAMES[Y[1]], None, None])
    labels, probabilities = segmenter.predict(X[2:]), segmenter.predict_proba(X[2:])
    assert [p.shape for p in probabilities] == [(90, 3), (130, 3)]
    assert segmenter.classes_.tolist() == NAMES.tolist()
    accuracy = (np.concatenate(labels) == NAMES[np.concatenate(Y[2:])]).mean()
    assert segmenter.score(X[2:], [NAMES[y] for y in Y[2:]]) == pytest.approx(accuracy)
    assert accuracy > 0.85
    segmenter.save(tmp_path / "model")
    assert np.array_equal(Segmenter.load(tmp_path / "model").predict(X[3:])[0], labels[1])


@pytest.mark.parametrize("method", ["boutline", "smc-nca"])
def test_arrays_train_the_model_that_the_command_trains(dataset, quick, method):
    recordings = [dataset.read(name) for name in dataset.names]
    y = [r.labels if i in (3, 5) else None for i, r in enumerate(recordings)]
    segmenter = Segmenter(method, quick).fit(features := [r.features for r in recordings], y)
    options = {"labelled": ["sim003", "sim005"], "settings": quick, "estimate": False}
    expected = boutline.train(dataset, method=method, **options).predict(recordings[0])
    assert np.array_equal(segmenter.predict_proba(features[:1])[0], expected.probabilities)


GAPS = np.arange(120) % 40 < 10
FORMS = {
    "minus one": np.where(GAPS, -1, Y[0]),
    "None": [None if gap else int(label) for gap, label in zip(GAPS, Y[0], strict=True)],
    "NaN": np.where(GAPS, np.nan, Y[0]),
    "nullable": pd.Series(Y[0], dtype="Int64").mask(GAPS),
    "text": pd.Series(NAMES[Y[0]]).mask(GAPS),
    "empty text": np.where(GAPS, "", NAMES[Y[0]]),
    "categories": pd.Series(NAMES[Y[0]], dtype="category").mask(GAPS),
}


@pytest.mark.parametrize("form", FORMS)
def test_unannotated_frames_may_be_marked_in_any_usual_way(form):
    expected = forest().fit(X[:1], [FORMS["minus one"]])
    segmenter = forest().fit(X[:1], [FORMS[form]])
    assert segmenter.classes_.tolist() in ([0, 1, 2], NAMES.tolist())
    assert np.array_equal(segmenter.predict_proba(X[1:2])[0], expected.predict_proba(X[1:2])[0])


@pytest.mark.parametrize("classes", [[2, 10, 300], ["1", "10", "2"], [False, True, True]])
def test_labels_come_back_as_they_were_given_also_after_saving(classes, tmp_path):
    y = [np.array(classes)[labels] for labels in Y]
    forest().fit(X, y).save(tmp_path / "model")
    loaded = Segmenter.load(tmp_path / "model")
    (found,) = loaded.predict(X[:1])
    assert found.dtype.kind == y[0].dtype.kind and (found == y[0]).mean() > 0.95
    assert loaded.score(X, y) > 0.95


def test_columns_are_matched_by_name_in_python_and_in_files(tmp_path, cli):
    tables = [pd.DataFrame(x, columns=list("abcd")) for x in X]
    segmenter = forest(fps=10).fit(tables, [NAMES[y] for y in Y])
    shuffled = tables[0][list("dcab")].assign(remark="ignored")
    expected = segmenter.predict([X[0]])[0]
    assert np.array_equal(segmenter.predict([shuffled])[0], expected)
    with pytest.raises(InputError, match=r"X\[0\]: it lacks the column 'c'"):
        segmenter.predict([tables[0][list("abd")]])

    segmenter.save(tmp_path / "model")
    tables[0][list("dcab")].to_csv(tmp_path / "new.csv", index=False)
    assert cli("predict", tmp_path / "model", tmp_path / "new.csv", "-o", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/new.txt").read_text().split() == expected.tolist()


def test_a_class_that_training_never_saw_counts_as_wrong():
    segmenter = forest().fit(X, Y)
    assert segmenter.score(X[:1], [np.full(120, 7)]) == 0


def test_the_background_and_the_estimate():
    segmenter = forest(ignore=[0], estimate=True).fit(X, Y)
    assert segmenter.model_.card.estimate.recordings == ("0", "1", "2", "3")
    only_background = segmenter.evaluate(X[:1], [np.where(Y[0] == 0, 0, -1)])
    assert only_background["accuracy"] == only_background["f1_50"] == 100


def test_scikit_learn_clones_it_and_searches_its_parameters():
    assert clone(forest(seed=3)).get_params() == forest(seed=3).get_params()
    choices = [{"window": 100, "forest.trees": 3}, {"window": 1, "forest.trees": 3}]
    search = GridSearchCV(forest(), {"settings": choices}, cv=2).fit(X, Y)
    assert search.best_params_ == {"settings": choices[1]}


def poisoned():
    features = X[0].copy()
    features[7, 2] = np.nan
    return features


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (X[0], Y[0], r"for a single one, write \[X\]"),
        (pd.DataFrame(X[0]), Y[:1], "type DataFrame"),
        ("folder", Y, "`X` must be a list"),
        ([], [], "`X` holds no recording"),
        (X, None, "`y` must be a list"),
        (X[:1], Y[0], r"write \[y\]"),
        (X, Y[:2], "4 recordings, and `y` has 2"),
        (X, [None] * 4, "no label for any frame"),
        (X[:1], [np.full(120, -1)], "no label for any frame"),
        (X[:1], [Y[1]], r"y\[0\]: its shape is \(150,\), but the recording has 120"),
        (X[:1], [np.eye(3)[Y[0]]], r"its shape is \(120, 3\)"),
        (X[:1], ["rest"], r"`y\[0\]` must be a label for each frame"),
        (X[:1], [3], r"`y\[0\]` must be a label for each frame"),
        (X[:1], [Y[0] + 0.5], "text or a whole number, not"),
        (X[:1], [[{}] * 120], "text or a whole number"),
        (X[:2], [Y[0], NAMES[Y[1]]], "of one type, and here are int and str"),
        ([X[0], X[1].T], Y[:2], r"X\[1\]: it has 150 features, where 4"),
        ([X[0][:, 0]], Y[:1], r"shape \(120,\)"),
        ([None], Y[:1], "found NoneType"),
        ([[[1, 2], [3]]], [[0, 1]], "not an array of numbers"),
        ([poisoned()], Y[:1], r"X\[0\]: feature 2 of frame 7 is NaN"),
        ([pd.DataFrame({"speed": X[0][:, 0], "cage": "A"})], Y[:1], "its column 'cage' holds"),
        ([pd.DataFrame(X[0], columns=list("abca"))], Y[:1], "two columns 'a'"),
    ],
)
def test_bad_arrays_are_named(features, labels, message):
    with pytest.raises(InputError, match=message):
        forest().fit(features, labels)


@pytest.mark.parametrize(
    "options",
    [
        {"method": None},
        {"method": "uboco"},
        {"settings": "schedule=0.1"},
        {"settings": {1: 2}},
        {"settings": {"boutline": 3}},
        {"seed": None},
        {"seed": -1},
        {"preset": 1},
        {"fps": "fast"},
        {"ignore": "rest"},
        {"ignore": ["sleep"]},
    ],
    ids=str,
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(InputError):
        Segmenter(**options).fit(X, Y)


def test_wrong_types_are_input_errors_everywhere(folder, tmp_path):
    model, out = boutline.train(folder, method="forest", estimate=False), tmp_path / "out"
    dataset = boutline.open_dataset(folder)
    assert dataset.classes == class_names(4)
    for call in (
        lambda: Segmenter().predict(X),
        lambda: Segmenter().save(out),
        lambda: Segmenter().set_params(sead=1),
        lambda: Segmenter.load(None),
        lambda: model.predict(X[0]),
        lambda: model.save(3),
        lambda: dataset.read(0),
        lambda: dataset.labels("nobody"),
        lambda: boutline.open_dataset(X),
        lambda: boutline.open_dataset(folder, model),
        lambda: boutline.inspect(X[0]),
        lambda: boutline.train(X, Y),
        lambda: boutline.train(folder, 3),
        lambda: boutline.train(folder, method=None),
        lambda: boutline.train(folder, settings=["schedule=0.1"]),
        lambda: boutline.train(folder, method="uboco", settings="epochs=1"),
        lambda: boutline.train(folder, labelled=0.05),
        lambda: boutline.train(folder, split="1"),
        lambda: boutline.predict(None, folder, out),
        lambda: boutline.predict(model, X, out),
        lambda: boutline.predict(model, folder, None),
        lambda: boutline.suggest(folder, X),
        lambda: boutline.suggest(folder, count="3"),
        lambda: boutline.score(folder, Y),
        lambda: boutline.score(folder, folder / "groundTruth", ignore="background"),
        lambda: boutline.make_report(X, None, tmp_path / "report.html"),
        lambda: boutline.make_report(folder, Y, tmp_path / "report.html"),
        lambda: boutline.find_boundaries(X),
        lambda: boutline.find_boundaries(X[0], model),
        lambda: boutline.find_boundaries(X[0], fps="30"),
    ):
        with pytest.raises(InputError):
            call()
