"""The commands on MS-TCN folders: clean, as users save them, and broken."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import boutline
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.data.opening import open_dataset

QUICK = "--method", "supervised", "--set", "width=8", "--set", "schedule=0.01"


def contents(folder):
    dataset = open_dataset(folder)
    recordings = [dataset.read(name) for name in dataset.names]
    arrays = [(r.features.tolist(), r.labels.tolist()) for r in recordings]
    return dataset.names, dataset.classes, dataset.split(1), arrays


def rewrite(folder, pattern, change):
    for path in folder.glob(pattern):
        path.write_bytes(change(path.read_text()).encode())


def resave(folder, pattern, change):
    for path in folder.glob(f"features/{pattern}.npy"):
        np.save(path, change(np.load(path)))


def test_train_predict_score(cli, folder, tmp_path):
    model, labels = tmp_path / "model", tmp_path / "labels"
    status, out, _ = cli("train", folder, "-o", model, "--split", 1, "--labelled", 2, *QUICK)
    assert status == 0 and "Labelled recordings (2)" in out
    assert cli("predict", model, folder, "-o", labels, "--split", 1)[0] == 0
    assert len((labels / "sim000.txt").read_text().splitlines()) == 90
    result = json.loads(cli("score", folder, labels, "--split", 1, "--json")[1])
    assert result["accuracy"] == boutline.score(folder, labels, split=1).metrics["accuracy"]
    assert (result["ignored"], result["scored"], result["trained_on"]) == (["background"], 4, 0)
    assert (
        json.loads(cli("score", folder, labels, "--split", 1, "--json", "--ignore", "")[1])[
            "ignored"
        ]
        == []
    )


def test_a_recording_of_one_frame(cli, tmp_path):
    data, model, labels = tmp_path / "data", tmp_path / "model", tmp_path / "labels"
    write_mstcn(data, simulate([1], 5, 3), class_names(3), splits=0)
    assert cli("train", data, "-o", model, "--set", "width=8", "--set", "schedule=0.01")[0] == 0
    assert cli("predict", model, data, "-o", labels)[0] == 0
    assert json.loads(cli("score", data, labels, "--json")[1])["accuracy"] == 100


HARMLESS = {
    "time first": lambda f: resave(f, "*", np.transpose),
    "one file time first": lambda f: resave(f, "sim003", np.transpose),
    "doubles": lambda f: resave(f, "*", lambda x: x.astype(">f8")),
    "no final newline": lambda f: rewrite(f, "**/*.txt", str.rstrip),
    "windows": lambda f: rewrite(f, "**/*.txt", lambda t: "\ufeff" + t.replace("\n", " \r\n")),
    "empty rows": lambda f: rewrite(f, "**/*.txt", lambda t: t.replace("\n", "\n\n")),
    "letter case": lambda f: rewrite(f, "groundTruth/*", str.upper),
    "folder case": lambda f: (f / "groundTruth").rename(f / "groundtruth"),
    "mapping reordered": lambda f: rewrite(
        f, "mapping.txt", lambda t: "\n".join(t.replace(" ", "\t").splitlines()[::-1])
    ),
    "bundle prefixes": lambda f: rewrite(
        f, "splits/*", lambda t: "#bundle\n" + t.replace("sim", "./data/groundTruth/sim")
    ),
    "bare names": lambda f: rewrite(f, "splits/*", lambda t: t.replace(".txt", "")),
    "labels a little long": lambda f: rewrite(f, "groundTruth/*", lambda t: t + "action1\n" * 3),
    "hidden files": lambda f: (f / "features/._sim000.npy").write_bytes(b"junk"),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_files_as_users_save_them_read_like_clean_ones(folder, change):
    clean = contents(folder)
    HARMLESS[change](folder)
    assert contents(folder) == clean


@pytest.mark.parametrize("lengths", [[40], [40, 40], [7, 7], [7, 30], [1, 1]])
@pytest.mark.parametrize("time_first", [False, True])
def test_the_time_axis_is_found_from_labels_or_neighbours(tmp_path, lengths, time_first):
    recordings = simulate(lengths, 7, 3)
    write_mstcn(tmp_path, recordings, class_names(3))
    if time_first and lengths != [7, 7]:  # nothing can tell a square array's axes apart
        resave(tmp_path, "*", np.transpose)
    assert np.array_equal(open_dataset(tmp_path).read("sim000").features, recordings[0].features)


def test_dots_in_names_and_labels_a_little_short(folder):
    for path in list(folder.glob("*/sim001.*")):
        path.rename(path.with_stem("day1.cam.2"))
    rewrite(folder, "splits/*", lambda text: text.replace("sim001", "day1.cam.2"))
    rewrite(folder, "groundTruth/day*", lambda text: "\n".join(text.splitlines()[:-2]))
    dataset = open_dataset(folder)
    assert "day1.cam.2" in dataset.split(1).train
    assert (dataset.read("day1.cam.2").labels < 0).nonzero()[0].tolist() == [103, 104]


def poison(x):
    x[2, 17] = np.nan
    return x


BROKEN = {
    "sim001.npy: No such file": lambda f: (f / "features/sim001.npy").unlink(),
    "mapping.txt: No such file": lambda f: (f / "mapping.txt").unlink(),
    "test.split1.bundle: No such file": lambda f: (f / "splits/test.split1.bundle").unlink(),
    "bundle, line 5: features/ghost.npy": lambda f: rewrite(
        f, "splits/train*", lambda t: t + "ghost"
    ),
    "sim001.txt, line 2: unknown label 'acton1'. Did you mean 'action1'?": lambda f: rewrite(
        f, "groundTruth/sim001.txt", lambda t: "action1\nacton1\n" + t
    ),
    "sim001.npy: feature 2 of frame 17 is NaN": lambda f: resave(f, "sim001", poison),
    "sim001.txt: 210 labels, but": lambda f: rewrite(f, "groundTruth/sim001.txt", lambda t: t * 2),
    "test.split1.bundle, line 5: 'sim001' is in the training list too": lambda f: rewrite(
        f, "splits/test*", lambda t: t + "sim001.txt"
    ),
    "sim001.npy: its shape is (5, 105)": lambda f: resave(f, "sim001", lambda x: x[1:]),
    "sim001.npy: not a whole .npy": lambda f: resave(f, "sim001", lambda x: x.astype(object)),
    "sim003.npy: not a whole .npy": lambda f: (path := f / "features/sim003.npy").write_bytes(
        path.read_bytes()[:500]
    ),
    "mapping.txt, line 5: '4 action1' repeats": lambda f: rewrite(
        f, "mapping.txt", lambda t: t + "4 action1"
    ),
}


@pytest.mark.parametrize("message", BROKEN)
def test_bad_input_is_named(cli, folder, tmp_path, message):
    BROKEN[message](folder)
    status, _, err = cli("train", folder, "-o", tmp_path / "model", "--split", 1, *QUICK)
    assert status == 2 and message in err
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    assert cli("inspect", folder)[0] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--set", "pretrain.rat=1"), "Did you mean 'rate'?"),
        (("--set", "schedule=0"), "schedule: Input should be greater than 0"),
        (("--set", "schedule"), "KEY=VALUE"),
        (("--method", "smcnca"), "Did you mean 'smc-nca'?"),
        (("--preset", "gtae"), "Did you mean 'gtea'?"),
        (("--split", 9), "Splits found: 1, 2"),
        (("--split", 1, "--labelled-name", "sim000"), "not an annotated training recording"),
    ],
)
def test_bad_options_are_named(cli, folder, tmp_path, options, message):
    status, _, err = cli("train", folder, "-o", tmp_path / "model", *options)
    assert status == 2 and message in err


def test_another_width_and_damaged_models_are_refused(cli, folder, tmp_path):
    model, labels = tmp_path / "model", tmp_path / "labels"
    cli("train", folder, "-o", model, "--split", 1, *QUICK)
    other = shutil.copytree(folder, tmp_path / "other")
    resave(other, "*", lambda x: x[1:])
    status, _, err = cli("predict", model, other, "-o", labels)
    assert status == 2 and "sim000.npy: it has 5 features; the model takes 6" in err
    for name in ("weights.safetensors", "model.json"):
        (model / name).write_bytes((model / name).read_bytes()[:-20])
        status, _, err = cli("predict", model, folder, "-o", labels)
        assert status == 2 and name in err and "damaged" in err


def test_training_destroys_nothing_but_an_earlier_model(cli, folder, tmp_path):
    before = contents(folder)
    status, _, err = cli("train", folder, "-o", folder, *QUICK)
    assert status == 2 and "already holds" in err and contents(folder) == before
    for seed in (1, 2):
        cli("train", folder, "-o", tmp_path / "model", "--split", 1, "--seed", seed, *QUICK)
    assert boutline.Model.load(tmp_path / "model").card.seed == 2


def test_help_and_score_load_nothing_heavy(folder):
    for arguments in (["--help"], ["score", folder, folder / "groundTruth"]):
        command = [sys.executable, "-X", "importtime", "-m", "boutline", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "typer" in loaded and not loaded & {"torch", "pandas", "sklearn", "matplotlib"}
