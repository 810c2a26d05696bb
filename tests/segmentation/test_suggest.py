import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import boutline
from boutline.data.recording import Recording
from boutline.segmentation import suggestion
from workflow_scripts.measure_suggestions import PAIRS, trial


def test_neighbours_are_the_nearest_steps_of_other_recordings(monkeypatch):
    monkeypatch.setattr(suggestion, "BLOCK", 7)
    monkeypatch.setattr(suggestion, "NEIGHBOURS", 6)
    steps = torch.randn(30, 3, generator=torch.Generator().manual_seed(0))
    owners = np.repeat([0, 1, 2], [26, 3, 1])
    for moment, found in enumerate(suggestion._neighbours(steps, owners, np.arange(30))):
        others = np.flatnonzero(owners != owners[moment])
        nearest = others[(steps[others] - steps[moment]).norm(dim=1).argsort()[:6].numpy()]
        assert sorted(found) == [-1] * (6 - len(nearest)) + sorted(nearest)


@pytest.fixture
def kinds():
    """Four recordings of one kind, three of another, and one like no other."""
    rng, centres = np.random.default_rng(0), {"a": 0, "b": 1, "x": 2}
    names = ["a1", "a2", "a3", "a4", "b1", "b2", "b3", "x"]
    return [Recording(n, rng.normal(size=(150, 6)) + 9 * np.eye(6)[centres[n[0]]]) for n in names]


def letters(recordings, dataset, count, model=None):
    return "".join(each.name[0] for each in suggestion.rank(recordings, dataset, count, model))


def test_each_kind_comes_before_repeats_and_oddities(kinds, dataset):
    assert letters(kinds, dataset, 2) == "ab"
    assert letters(kinds, dataset, 100)[-1] == "x"


def test_what_is_annotated_is_covered_and_not_named(kinds, dataset):
    kinds[0] = kinds[0].with_labels(np.zeros(150, int))
    found = letters(kinds, dataset, 100)
    assert (found[0], found.count("a")) == ("b", 3)


def test_a_model_moves_its_doubts_forward(kinds, dataset):
    def votes(recording):
        sure = 0.5 if recording.name[0] == "b" else 0.99
        return SimpleNamespace(probabilities=np.tile([sure, 1 - sure], (150, 1)))

    model = SimpleNamespace(predict_each=lambda recordings: [*map(votes, recordings)])
    assert letters(kinds, dataset, 2, model) == "bb"


def run(*arguments):
    command = [sys.executable, "-m", "boutline", "suggest", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_needs_no_annotation(kinds, tmp_path):
    for recording in kinds:
        np.save(tmp_path / f"{recording.name}.npy", recording.features)
    (tmp_path / "dataset.yaml").write_text("features: '*.npy'\nfps: 5\n")
    found = json.loads(run(tmp_path, "--count", 2, "--json").stdout)
    assert [(each["name"][0], each["seconds"]) for each in found] == [("a", 30), ("b", 30)]


def test_with_a_model_and_with_nothing_left(folder, quick, tmp_path):
    with pytest.raises(boutline.InputError, match="every recording is annotated"):
        boutline.suggest(folder)
    for name in ("sim001", "sim006"):
        (folder / f"groundTruth/{name}.txt").unlink()
    boutline.train(folder, tmp_path / "model", settings=quick, estimate=False)
    lines = run(folder, "--model", tmp_path / "model").stdout.splitlines()
    assert sorted(line.split()[1] for line in lines[1:]) == ["sim001", "sim006"]


def test_a_trial_of_the_measurement_scores_every_choice(dataset):
    results = trial(dataset, 0, schedule=0.1)
    assert set(results) == {*PAIRS, *PAIRS.values()}
    assert all(each["accuracy"] > 40 for each in results.values())
