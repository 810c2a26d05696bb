"""A simulated resident-intruder study with two tracks and an arena, from files to report."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import boutline
from boutline.analysis.movement import Movement, smoothed
from boutline.core import files
from boutline.core.errors import InputError
from boutline.data.arena import outline
from boutline.data.labels import find_bouts
from boutline.metrics.estimate import folds

FRAMES, SUBJECTS = 900, ("resident", "intruder")
KEYS = """
features: pose/*.csv
annotations: scored.csv
fps: 10
units: seconds
metadata: animals.csv
subjects: {resident: one, intruder: two}
tracks:
  gait: {classes: [run]}
  posture: {classes: [stretch]}
pose: {zones: {left: [[-500, -500], [0, 500]]}, pixels_per_cm: 10}
"""


def write_pose(path, points):
    levels = [["net"], ["one", "two"], ["nose", "body", "tail"], ["x", "y"]]
    names = ["scorer", "individuals", "bodyparts", "coords"]
    values = np.stack([points.real, points.imag], -1).reshape(len(points), -1)
    pd.DataFrame(values, columns=pd.MultiIndex.from_product(levels, names=names)).to_csv(path)


def simulate(rng, treated):
    """Each animal circles and stretches at times of its own. A treated resident runs more."""
    shares = np.array([[0.7 if treated else 0.25, 0.4], [0.4, 0.4]])
    draws = rng.permuted(np.tile(np.arange(30)[:, None, None] / 30, (1, 2, 2)), axis=0)
    run, stretch = (draws < shares).repeat(30, 0).transpose(1, 0, 2)
    place = np.exp(1j * (np.where(run, 0.08, 0.005).cumsum(0) + rng.uniform(0, 6, 2)))[..., None]
    reach = np.stack([np.where(stretch, 35, 15), 0 * run, -20 + 0 * run], -1)
    noise = rng.normal(0, 0.2, (FRAMES, 2, 3, 2)) @ [1, 1j]
    return place * (np.array([[200], [120]]) + 1j * reach) + noise, {"run": run, "stretch": stretch}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    (folder / "pose").mkdir()
    truth, rows, animals = {}, ["recording,subject,start,end,label"], ["recording,group,animal"]
    for i in range(16):
        points, truth[f"m{i}"] = simulate(rng, i % 2)
        write_pose(folder / f"pose/m{i}.csv", points)
        animals.append(f"m{i},{['control', 'treated'][i % 2]},pair{i}")
        for label, flags in truth[f"m{i}"].items() if i < 2 else ():
            for subject, column in zip(SUBJECTS, flags.T, strict=True):
                _, starts, ends, *_ = find_bouts(column.astype(int), [0])
                rows += [
                    f"m{i},{subject},{a / 10},{b / 10},{label}"
                    for a, b in zip(starts, ends, strict=True)
                ]
    for name, lines in {"scored.csv": rows, "animals.csv": animals, "dataset.yaml": [KEYS]}.items():
        (folder / name).write_text("\n".join(lines))
    models = boutline.train(folder, folder / "model", method="forest")
    boutline.predict(folder / "model", folder, folder / "labels")
    return folder, truth, models


def test_one_model_tells_who_did_what_on_each_track(lab):
    folder, truth, models = lab
    for track, label in {"gait": "run", "posture": "stretch"}.items():
        assert models[track].card.classes == (label, "other")
        for i, subject in enumerate(SUBJECTS):
            found = np.array((folder / f"labels/{track}/m9@{subject}.txt").read_text().split())
            assert ((found == label) == truth["m9"][label][:, i]).mean() > 0.9
    bouts = pd.read_csv(folder / "labels/bouts.csv").query(
        "recording == 'm9' and behaviour == 'run'"
    )
    seconds = bouts.groupby(["track", "subject"]).duration_s.sum().to_dict()
    assert seconds == pytest.approx({("gait", "resident"): 63, ("gait", "intruder"): 36}, rel=0.1)
    exported = json.loads((folder / "labels/gait/boris/m9@intruder.boris").read_text())
    assert {event[1] for event in exported["observations"]["m9@intruder"]["events"]} == {"intruder"}


@pytest.mark.parametrize("pattern", ["boris/*", "elan/*", "bouts.csv", "*.txt"])
def test_a_subjects_predictions_read_back_as_its_annotation(lab, tmp_path, pattern):
    keys = (
        f"features: {lab[0] / 'pose'}\nannotations: {lab[0] / 'labels/gait' / pattern}\nfps: 10\n"
    )
    (tmp_path / "dataset.yaml").write_text(keys + "subjects: {resident: one, intruder: two}")
    assert boutline.score(tmp_path, lab[0] / "labels/gait").metrics["accuracy"] == 100
    assert len(boutline.open_dataset(tmp_path).annotated) == 32


def test_a_recordings_subjects_are_held_out_together(lab):
    dataset = boutline.open_dataset(lab[0])
    assert folds(dataset.annotated, dataset.metadata) == [
        [f"m{i}@{s}" for s in SUBJECTS] for i in (0, 1)
    ]
    model = boutline.train(dataset, method="forest", track="posture", labelled=["m1"])
    assert (model.card.track, model.card.labelled) == ("posture", ("m1@intruder", "m1@resident"))


def test_tracks_are_scored_side_by_side(lab, cli):
    both = json.loads(cli("score", lab[0], lab[0] / "labels", "--json")[1])
    one = json.loads(cli("score", lab[0], lab[0] / "labels", "--track", "posture", "--json")[1])
    assert list(both) == ["gait", "posture"] and both["posture"] == one and one["accuracy"] > 90
    assert "no track 'tail'" in cli("score", lab[0], lab[0] / "labels", "--track", "tail")[2]


def test_the_report_finds_the_difference_where_it_was_planted(lab, cli, tmp_path):
    assert cli("report", lab[0], lab[0] / "labels", "-o", tmp_path / "r.html")[0] == 0
    tests = pd.read_csv(tmp_path / "r_tables/comparisons.csv").query("significant")
    assert set(zip(tests.track, tests.subject, strict=True)) == {("gait", "resident")}
    assert "gait, resident" in (tmp_path / "r.html").read_text(encoding="utf-8")
    walks = pd.read_csv(tmp_path / "r_tables/arena.csv").set_index(["recording", "individual"])
    circled = 20 * (630 * 0.08 + 270 * 0.005)
    assert walks.distance_cm["m9", "resident"] == pytest.approx(circled, rel=0.03)
    zones = pd.read_csv(tmp_path / "r_tables/zones.csv").set_index(["recording", "individual"])
    assert zones.entries["m9", "resident"] in (8, 9)


def test_an_open_field_is_reported_with_no_label(lab, cli, tmp_path):
    keys = f"features: {lab[0] / 'pose'}\nfps: 10\nmetadata: {lab[0] / 'animals.csv'}\n"
    (tmp_path / "dataset.yaml").write_text(keys + KEYS.strip().split("\n")[-1])
    status, output, _ = cli("report", tmp_path, "-o", tmp_path / "r.html")
    assert status == 0 and "(arena): The groups differ in" in output
    assert not (tmp_path / "r_tables/behaviours.csv").exists()


def test_movement_worked_by_hand():
    path = np.r_[np.arange(20), np.full(30, np.nan), np.arange(20)[::-1]].astype(complex)
    path[3], path[15:17] = np.nan, np.nan  # short gaps are bridged, and the long one is not
    found = Movement.of(smoothed(path, 10), 10, [outline(((9.5, -1), (30, 1)))])
    assert (found.observed, found.distance, *found.zone_seconds, *found.entries) == (4, 38, 2, 1)


@pytest.fixture
def new(lab, tmp_path):
    """A folder with one more recording, that has been predicted."""
    (tmp_path / "new").mkdir()
    shutil.copy(lab[0] / "pose/m5.csv", tmp_path / "new/x.csv")
    boutline.predict(lab[2], tmp_path / "new", tmp_path / "labels")
    return tmp_path


def test_another_folders_namesake_does_not_replace_a_prediction(lab, new):
    before = (new / "labels/bouts.csv").read_bytes()
    shutil.copytree(new / "new", new / "moved")
    assert not boutline.predict(lab[2], new / "moved", new / "labels").predicted
    shutil.copy(lab[0] / "pose/m6.csv", new / "new/x.csv")
    with pytest.raises(InputError, match="another folder's 'x@resident'"):
        boutline.predict(lab[2], new / "new", new / "labels")
    assert (new / "labels/bouts.csv").read_bytes() == before


def test_a_replaced_recording_is_not_reported_until_it_is_predicted_again(lab, new):
    shutil.copy(lab[0] / "pose/m6.csv", new / "new/x.csv")
    with pytest.raises(InputError, match="not the files that were predicted: x@resident"):
        boutline.make_report(new / "new", new / "labels", new / "r.html")
    assert len(boutline.predict(lab[2], new / "new", new / "labels").predicted) == 2
    assert len(boutline.make_report(new / "new", new / "labels", new / "r.html").others) == 3


def test_unfamiliar_recordings_are_named(lab, new):
    rng = np.random.default_rng(1)
    write_pose(new / "new/noise.csv", rng.uniform(0, 500, (FRAMES, 2, 3, 2)) @ [1, 1j])
    points, _ = simulate(rng, True)
    points[:, 1, 0] = np.nan
    write_pose(new / "new/noseless.csv", points)
    doubtful = boutline.predict(lab[0] / "model/gait", new / "new", new / "gait").doubtful
    assert {name.partition("@")[0] for name in doubtful} == {"noise", "noseless"}
    assert doubtful["noseless@resident"] == "never tracked: two's nose"
    boutline.make_report(new / "new", new / "gait", new / "r.html")
    assert "not to be trusted: noise@resident" in (new / "r.html").read_text(encoding="utf-8")


def test_a_rename_that_is_blocked_for_a_moment_is_tried_again(lab, tmp_path, monkeypatch):
    replace, calls = Path.replace, []

    def blocked_twice(source, target):
        calls.append(source)
        if len(calls) % 3:
            raise PermissionError("a virus scanner has it open")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", blocked_twice)
    monkeypatch.setattr(files, "PAUSES", (0, 0))
    for _ in range(2):
        lab[2].save(tmp_path / "model")
    assert boutline.Model.load(tmp_path / "model/gait").fingerprint == lab[2]["gait"].fingerprint
