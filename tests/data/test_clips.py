"""Watched stretches, single moments, and behaviours that overlap."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boutline import Segmenter
from boutline.core.errors import InputError
from boutline.data.labels import (
    bout_lengths,
    fill_steps,
    mean_bout_length,
    pool_labels,
    resample_labels,
)
from boutline.data.opening import open_dataset
from boutline.data.study.inspection import inspect
from boutline.segmentation.decoding.decoder import BoutDecoder

OVERLAPPING = "start,end,label\n1.5,40,walk\n30,50,sniff\n52,55,rest\n"


def test_only_the_watched_stretches_are_annotated(study):
    files = {
        "scored/all.csv": "recording,start,end,label\na,1.5,2,dig\na,50,55,dig\n",
        "w.csv": "recording;start;end\na;1;3\na;0:10;0:10\nb;0;1\n",
    }
    found = inspect(study(files, "watched: w.csv"))
    expected = np.full(600, -1)
    expected[10:30], expected[15:20], expected[100] = 1, 0, 1
    assert found.dataset.labels("a").tolist() == expected.tolist()
    assert found.dataset.labels("b").tolist() == [1] * 10 + [-1] * 590
    assert "a: left out 5.0 s of bouts that lie outside w.csv" in found.notes


@pytest.mark.parametrize(
    ("row", "cause"), [("c,0,1", "no recording 'c'"), ("a,70,80", "lasts 60 s")]
)
def test_a_stretch_that_is_not_there_is_refused(study, row, cause):
    files = {"scored/a.csv": "start,end,label\n1.5,2,dig\n", "w.csv": f"recording,start,end\n{row}"}
    with pytest.raises(InputError, match=cause):
        open_dataset(study(files, "watched: w.csv")).labels("a")


@pytest.mark.parametrize(
    "table", ["time_s,label\n1,dig\n2.5,rest\n40,dig\n", "frame,label\n10,dig\n25,rest\n400,dig\n"]
)
def test_a_table_of_moments(study, bouts_of, table):
    with pytest.raises(InputError, match="gaps: unannotated"):
        bouts_of(study({"scored/a.csv": table}))
    found = bouts_of(study({"scored/a.csv": table}, "gaps: unannotated"))
    assert found == [("dig", 10, 11), ("rest", 25, 26), ("dig", 400, 401)]


@given(st.dictionaries(st.integers(0, 29), st.integers(0, 3), min_size=1), st.integers(1, 28))
def test_no_moment_is_lost_to_resampling_or_pooling(moments, offset):
    labels = np.full(900, -1)
    labels[np.array(list(moments)) * 30 + offset] = list(moments.values())
    steps = pool_labels(fill_steps(resample_labels(labels, 300), 10), 10)
    assert {i: label for i, label in enumerate(steps) if label >= 0} == moments


def test_moments_train_a_model():
    rng = np.random.default_rng(0)
    truth = [(np.arange(3000) + 70 * i) // 200 % 2 for i in range(3)]
    X = [y[:, None] + rng.normal(0, 0.3, (3000, 2)) for y in truth]
    y = [np.where(np.arange(3000) % 90 == 3, labels, -1) for labels in truth]
    segmenter = Segmenter("forest", {"decode": True}).fit(X, y)
    assert segmenter.model_.card.window == 6
    assert segmenter.score(X, truth) > 0.9


def test_a_cut_bout_is_not_taken_for_a_whole_one():
    whole = np.arange(40_000) // 40 % 2
    clips = np.where(np.arange(40_000) % 97 < 8, whole, -1)
    assert bout_lengths([clips]).mean() == pytest.approx(40, rel=0.2)
    medians = (np.exp(BoutDecoder.fit([clips], 2).chain.durations).cumsum(0) < 0.5).sum(0) + 1
    assert all(25 <= length <= 50 for length in medians)


@pytest.mark.parametrize("bout", [20, 100])
def test_single_moments_show_how_long_bouts_last(bout):
    rng = np.random.default_rng(0)
    whole = np.repeat(rng.integers(1, 6, 2000).cumsum() % 6, rng.geometric(1 / bout, 2000))
    moments = np.where(rng.random(len(whole)) < 1 / 60, whole, -1)
    assert mean_bout_length([moments]) == pytest.approx(bout, rel=0.2)


def test_inspect_drafts_the_tracks_that_an_overlap_needs(study, bouts_of, cli):
    folder = study({"scored/a.csv": OVERLAPPING})
    drafted = next(note for note in inspect(folder).notes if "tracks:" in note).split("\n", 1)[1]
    study({}, drafted)
    assert bouts_of(folder, track="rest") == [("sniff", 300, 500), ("rest", 520, 550)]
    assert bouts_of(folder, track="walk") == [("walk", 15, 400)]

    assert "already" in cli("inspect", folder, "--write")[2]
    (folder / "dataset.yaml").unlink()
    assert cli("inspect", folder, "--write")[0] == 0
    assert drafted in (folder / "dataset.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("tracks: {../up: {}}", "cannot name a file"),
        ("tracks: {x: {}, X: {}}", "letter case"),
        ("tracks: {x: {fps: 3}}", "cannot set 'fps'"),
        ("arenas: {c: {pixels_per_cm: 2}}", "no recording 'c'"),
        ("pose: {zones: {z: [[0, 0], [1, 1], [1, 0], [0, 1]]}}", "in order"),
    ],
)
def test_faults_in_the_description_are_named(study, keys, cause):
    with pytest.raises(InputError, match=cause):
        open_dataset(study({"scored/a.csv": "start,end,label\n1.5,40,walk\n"}, keys))
