"""What was not seen gets no behaviour. These studies are pose files, from reading to the report."""

import numpy as np
import pandas as pd
import pytest

import boutline
from boutline.analysis.measures import TimeBudget
from boutline.data.recording import Recording

FPS, FRAMES = 30, 3600
SETTINGS = {
    "boutline": {"updates": 20, "layers": [2], "channels": 16, "rate": 0.01},
    "forest.trees": 10,
}
RUNNING = np.arange(FRAMES) // 150 % 2 == 1
LOSSES = {
    "both": (slice(0, 1200), [0, 1]),
    "one": (slice(1500, 2400), [1]),
    "brief": (slice(900, 960), [0, 1]),
}


def write_pose(path, running, lost=slice(0), animals=()):
    rng = np.random.default_rng(0)
    walk = np.cumsum(np.where(running, 6, 0.1))[:, None, None]
    x = walk + np.array([0, 30, 60]) + np.array([[0], [200]]) + rng.normal(0, 0.2, (FRAMES, 2, 3))
    points = np.stack([x, rng.normal(0, 0.2, x.shape), np.ones(x.shape)], 3)
    points[lost, list(animals)] = np.nan
    levels = ["net"], ["r1", "r2"], ["nose", "body", "tail"], ["x", "y", "likelihood"]
    columns = pd.MultiIndex.from_product(
        levels, names=["scorer", "individuals", "bodyparts", "coords"]
    )
    pd.DataFrame(points.reshape(FRAMES, -1), columns=columns).to_csv(path)


def write_study(folder, running):
    (folder / "pose").mkdir()
    for name in ("a", "b", *LOSSES):
        write_pose(folder / f"pose/{name}.csv", running, *LOSSES.get(name, ()))
    (folder / "scored").mkdir()
    for name in "ab":
        (folder / f"scored/{name}.txt").write_text("\n".join(np.where(running, "run", "rest")))
    (folder / "about.csv").write_text("recording,group\na,x\nb,x\nbrief,x\nboth,y\none,y\n")
    description = f"features: pose/*\nannotations: scored/*\nmetadata: about.csv\nfps: {FPS}\n"
    (folder / "dataset.yaml").write_text(description)
    return folder


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("study"), RUNNING)
    model = boutline.train(folder, settings=SETTINGS, estimate=False)
    outcome = boutline.predict(model, folder, folder / "labels")
    assert outcome.untracked == pytest.approx({"both": 100 / 3, "one": 25}) and not outcome.doubtful
    return folder


@pytest.mark.parametrize("name", LOSSES)
def test_a_long_loss_of_either_animal_is_untracked_and_a_short_one_is_not(study, name):
    labels = np.array((study / f"labels/{name}.txt").read_text().split())
    expected = np.zeros(FRAMES, bool)
    expected[LOSSES[name][0]] = name != "brief"
    assert np.array_equal(labels == "untracked", expected)
    assert ((labels == "run") == RUNNING)[~expected].mean() > 0.9
    assert "untracked" not in (study / "labels/bouts.csv").read_text()


def test_the_report_leaves_it_out_and_shows_it(study):
    boutline.make_report(study, study / "labels", study / "report.html")
    behaviours = pd.read_csv(
        study / "report_tables/behaviours.csv", index_col=["recording", "behaviour"]
    )
    run = behaviours.loc["both", "run"]
    assert set(behaviours.index.levels[1]) == {"rest", "run"}
    assert (run.observed_s, run.time_percent, run.latency_s) == pytest.approx((80, 50, 5), abs=1)
    lost = pd.read_csv(study / "report_tables/untracked.csv", index_col="recording").untracked_s
    assert lost.to_dict() == pytest.approx({"a": 0, "b": 0, "both": 40, "brief": 0, "one": 30})
    groups = pd.read_csv(study / "report_tables/untracked_groups.csv", index_col="group")
    assert groups.untracked_percent.to_dict() == pytest.approx({"x": 0, "y": 100 * 70 / 240})
    assert "Untracked time" in (study / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("file", ["both.txt", "boris/both.boris", "elan/both.eaf"])
def test_it_reads_back_as_unannotated(study, file):
    description = study / f"{file[-3:]}.yaml"
    description.write_text(f"features: pose/both.csv\nannotations: labels/{file}\nfps: {FPS}")
    dataset = boutline.open_dataset(description)
    assert dataset.classes == ("rest", "run")
    assert np.array_equal(dataset.labels("both") < 0, np.arange(FRAMES) < 1200)


def test_scores_leave_it_out_and_say_so(study):
    (study / "both.txt").write_text((study / "scored/a.txt").read_text())
    (study / "all.yaml").write_text(f"features: pose/both.csv\nannotations: both.txt\nfps: {FPS}")
    scores = boutline.score(study / "all.yaml", study / "labels")
    assert scores.metrics["accuracy"] > 90 and scores.untracked == pytest.approx(100 / 3)


def test_stray_points_do_not_end_a_loss_and_flicker_is_none():
    tracked = np.ones(1000, bool)
    tracked[100:400] = np.arange(300) % 50 == 25
    tracked[600:900] = np.arange(300) % 5 == 0
    lost = Recording("a", np.zeros((1000, 1)), 10, tracked=tracked).untracked
    assert np.flatnonzero(lost).tolist() == list(range(100, 400))
    assert Recording("b", np.zeros((20, 1)), 10, tracked=np.zeros(20, bool)).untracked.all()


def test_latency_by_hand():
    labels = np.array([0, -1, -1, 0, 1, -1, 1, 1])
    assert TimeBudget.of(labels, 2, 1, None, labels < 0).latency.tolist() == [[0, 2]]
    assert TimeBudget.of(labels, 2, 1, 5, labels < 0).latency[1, 1] == 0


def test_pose_is_read_frame_by_frame_for_a_brief_behaviour(tmp_path):
    darting = np.arange(FRAMES) % 100 // 4 == 9
    with (write_study(tmp_path, darting) / "dataset.yaml").open("a") as file:
        file.write("tracks: {gait: {}}")
    model = boutline.train(tmp_path, settings=SETTINGS, estimate=False)
    found = model.predict(boutline.open_dataset(tmp_path, model.card.recipe).read("a"))
    assert model.card.recipe.fps == FPS and (found.labels != darting).sum() <= 36
