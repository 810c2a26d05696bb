"""`suggest --minutes`, and the error estimate from the clips that it names."""

import json

import numpy as np
import pytest

import boutline
from boutline.metrics.representative import Tested as Held
from boutline.metrics.representative import representative_estimate

FPS, FRAMES, NAMES = 10, 1800, "abcd"


@pytest.fixture
def truth():
    """Long bouts of rest and walk. In c and d, a restless dig takes a tenth of the time."""
    labels = {name: (np.arange(FRAMES) + 70 * i) // 200 % 2 for i, name in enumerate(NAMES)}
    for name in "cd":
        labels[name][np.arange(FRAMES) % 450 // 45 == 7] = 2
    return labels


@pytest.fixture
def study(tmp_path, truth):
    rng = np.random.default_rng(0)
    for name, labels in truth.items():
        noise = rng.normal(size=(FRAMES, 6)) * np.where(labels == 2, 1, 0.6)[:, None]
        np.save(tmp_path / f"{name}.npy", 3 * np.eye(6)[labels] + noise)
    (tmp_path / "dataset.yaml").write_text(f"features: '*.npy'\nfps: {FPS}\n")
    return tmp_path


def frames_of(clip):
    start = round(clip.start_s * FPS)
    return slice(start, max(start + 1, round(clip.end_s * FPS)))


def annotate(study, truth, table):
    """Answer the `table` that `suggest` printed, and use it as the table of what was watched."""
    rows = ["recording,start_s,end_s,label"]
    for name, start, end in (line.split(",") for line in table.splitlines()[1:]):
        for frame in range(round(float(start) * FPS), round(float(end) * FPS)):
            label = ("rest", "walk", "dig")[truth[name][frame]]
            rows.append(f"{name},{frame / FPS},{(frame + 1) / FPS},{label}")
    (study / "bouts.csv").write_text("\n".join(rows))
    (study / "watched.csv").write_text(table)
    with (study / "dataset.yaml").open("a") as file:
        file.write("annotations: bouts.csv\nwatched: watched.csv\n")


def test_clips_fill_the_minutes_within_each_recordings_span(study, cli):
    (study / "about.csv").write_text("recording,start,end\na,100.05,120\nb,,1.5\n")
    with (study / "dataset.yaml").open("a") as file:
        file.write("metadata: about.csv\n")
    clips = json.loads(cli("suggest", study, "--minutes", 60, "--json")[1])
    spans = {"a": (100.05, 120), "b": (0, 1.5), "c": (0, 180), "d": (0, 180)}
    assert all(
        spans[c["name"]][0] <= c["start_s"] < c["end_s"] <= spans[c["name"]][1] for c in clips
    )
    assert len({(c["name"], c["start_s"]) for c in clips}) == len(clips) == 9 + 1 + 90 + 90
    few = boutline.suggest(study, minutes=0.5, clip_seconds=5)
    assert [clip.end_s - clip.start_s for clip in few] == pytest.approx([5] * 6)
    assert few == boutline.suggest(study, minutes=0.5, clip_seconds=5)


def test_moments_have_no_length(study):
    moments = boutline.suggest(study, moments=30)
    assert len(set(moments)) == 30 and all(one.start_s == one.end_s for one in moments)


def test_two_rounds_seek_out_the_rare_behaviour(study, truth, cli, quick):
    def share_of_digging(clips):
        return np.concatenate([truth[clip.name][frames_of(clip)] == 2 for clip in clips]).mean()

    first = boutline.suggest(study, minutes=0.8)
    annotate(study, truth, cli("suggest", study, "--minutes", 0.8)[1])
    model = boutline.train(study, settings=quick | {"boutline.updates": 40})
    second = boutline.suggest(study, model, minutes=1)
    assert not set(first) & set(second)
    assert share_of_digging(first) > 0.1 and share_of_digging(second) > 0.1  # at random, 0.05

    estimate = model.card.estimate
    assert estimate.from_clips and list(estimate.overall) == ["accuracy"]
    assert estimate.overall["accuracy"].value > 90
    assert {b.name: b.share for b in estimate.behaviours}["dig"] == pytest.approx(5, abs=2)


def test_clips_from_one_recording_give_an_estimate(truth, quick):
    X = [3 * np.eye(6)[truth["a"]] + np.random.default_rng(0).normal(0, 0.3, (FRAMES, 6))]
    y = [np.where(np.arange(FRAMES) % 90 < 15, truth["a"], -1)]
    model = boutline.Segmenter("forest", quick, estimate=True).fit(X, y).model_
    assert model.card.estimate.overall["accuracy"].value > 95


@pytest.mark.parametrize("liking", ["sure", "doubtful", "rare"])
def test_the_estimate_does_not_depend_on_how_frames_were_chosen(liking):
    rng, frames = np.random.default_rng(0), 200_000
    predicted, confidence = (rng.random(frames) < 0.1).astype(int), rng.uniform(0.5, 1, frames)
    right = rng.random(frames) < confidence * np.where(predicted, 0.7, 1)
    truth = np.where(right, predicted, 1 - predicted)
    odds = {"sure": confidence**6, "doubtful": (1.3 - confidence) ** 3, "rare": predicted + 0.1}
    chosen = rng.random(frames) < 0.2 * odds[liking]
    tested = Held(np.where(chosen, truth, -1), predicted, confidence)
    estimate = representative_estimate([{"a": tested}], "xy")
    assert abs(right[chosen].mean() - right.mean()) > 0.04
    assert estimate.overall["accuracy"].value == pytest.approx(100 * right.mean(), abs=2)
    assert estimate.behaviours[1].recall == pytest.approx(100 * right[truth == 1].mean(), abs=2)


def test_it_says_when_no_clip_is_like_a_part_of_the_study():
    confidence = np.linspace(0.5, 1, 1000)
    tested = Held(np.where(confidence > 0.9, 0, -1), np.zeros(1000, int), confidence)
    assert "No clip is like 60%" in representative_estimate([{"a": tested}], "x").describe()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--minutes", 0], "above 0"),
        (["--minutes", "nan"], "above 0"),
        (["--minutes", 1e9], "at most"),
        (["--minutes", 1, "--moments", 3], "not for both"),
    ],
)
def test_a_senseless_request_is_refused(study, cli, options, cause):
    status, _, error = cli("suggest", study, *options)
    assert status == 2 and cause in error


def test_clips_need_a_frame_rate(study):
    (study / "dataset.yaml").write_text("features: '*.npy'\n")
    with pytest.raises(boutline.InputError, match="--fps"):
        boutline.suggest(study, minutes=1)
    assert len(boutline.suggest(study, minutes=1, fps=FPS)) == 30
