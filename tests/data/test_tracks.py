"""Several tracks, partial labels, and where a recording was tracked."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boutline
from boutline.data.benchmarks.prepared import prepare, write_prepared
from boutline.data.labels import Track, find_bouts
from boutline.data.recording import Recording


def test_a_bout_knows_which_of_its_edges_were_seen():
    #                            a clip             a moment  to the end
    bouts = find_bouts(np.array([0, 0, 1, 1, 2, -1, 1, -1, 0, 2]))
    assert bouts.labels.tolist() == [0, 1, 2, 1, 0, 2]
    assert bouts.start_seen.tolist() == [False, True, True, False, False, True]
    assert bouts.end_seen.tolist() == [True, True, False, False, True, False]


@given(st.lists(st.integers(-1, 2), max_size=30))
def test_bouts_match_a_plain_loop(labels):
    expected, start = [], 0
    for label, frames in groupby(labels):
        end = start + len(list(frames))
        seen = start > 0 and labels[start - 1] >= 0, end < len(labels) and labels[end] >= 0
        expected += [(label, start, end, *seen)] * (label > 0)
        start = end
    assert list(zip(*find_bouts(np.array(labels, int), ignore=[0]), strict=True)) == expected


@pytest.fixture
def two_tracks(tmp_path):
    """Each track follows one feature. The second recording is annotated on one track only."""
    posture, sound = np.arange(300) // 30 % 2, np.arange(300) // 50 % 3
    features = np.c_[posture, sound].astype(np.float32)
    recordings = [
        Recording("a", features, tracks={"posture": posture, "sound/call": sound}),
        Recording("b", features, tracks={"sound/call": sound}),
    ]
    tracks = {
        "posture": Track(("sit", "walk")),
        "sound/call": Track(("none", "low", "high"), ("none",)),
    }
    write_prepared(tmp_path / "data", recordings, tracks)
    prepare(boutline.open_dataset(tmp_path / "data"), tmp_path / "copy")
    return boutline.open_dataset(tmp_path / "copy")


def test_a_dataset_holds_several_tracks(two_tracks):
    assert two_tracks.classes == ("sit", "walk")
    assert [list(two_tracks.read(name).tracks) for name in "ab"] == [
        ["posture", "sound/call"],
        ["sound/call"],
    ]
    assert two_tracks.labels("b") is None and two_tracks.labels("b", "sound/call")[100] == 2
    with pytest.raises(boutline.InputError, match="Did you mean 'posture'"):
        two_tracks.labels("a", "postur")


def test_one_model_is_fitted_for_each_track(two_tracks):
    for name, track in two_tracks.tracks.items():
        model = boutline.Segmenter("forest").fit_dataset(two_tracks, track=name).model_
        assert (model.card.classes, model.card.ignore) == (track.classes, track.ignore)
        assert np.array_equal(
            model.predict(two_tracks.read("a")).labels, two_tracks.labels("a", name)
        )
    assert model.card.labelled == ("a", "b")


def test_suggestions_are_for_the_track_that_is_named(two_tracks):
    """Every recording is annotated on one track, and `b` lacks the other."""
    models = boutline.train(two_tracks, method="forest", estimate=False)
    for model in (None, models):
        assert [one.name for one in boutline.suggest(two_tracks, model, track="posture")] == ["b"]
        with pytest.raises(boutline.InputError, match="every recording is annotated"):
            boutline.suggest(two_tracks, model, track="sound/call")
        with pytest.raises(boutline.InputError, match="Did you mean 'posture'"):
            boutline.suggest(two_tracks, model, track="postur")


def test_a_pose_recording_knows_where_every_animal_was_tracked(tmp_path):
    names = ["scorer", "individuals", "bodyparts", "coords"]
    levels = [["net"], ["one", "two"], ["nose", "tail"], ["x", "y", "likelihood"]]
    values = np.random.default_rng(0).uniform(0.5, 1, (30, 2, 2, 3))
    values[3:6, :, 0] = np.nan  # the tails are still there
    values[9:16, 1] = np.nan  # two whole rows of three frames, and a part of the next
    table = pd.DataFrame(
        values.reshape(30, -1), columns=pd.MultiIndex.from_product(levels, names=names)
    )
    table.to_csv(tmp_path / "pair.csv")
    (tmp_path / "dataset.yaml").write_text("features: pair.csv\nfps: 30")
    prepare(boutline.open_dataset(tmp_path), tmp_path / "prepared")
    for folder in (tmp_path, tmp_path / "prepared"):
        assert np.flatnonzero(~boutline.open_dataset(folder).read("pair").tracked).tolist() == [
            3,
            4,
        ]
