"""Training and import under SIGKILL and a full disk: nothing lost, nothing half-written."""

import itertools
import random
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import boutline
from boutline.data.benchmarks.prepared import prepare
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.nn import trainer
from boutline.segmentation import corpus

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
SETTINGS = {"width": 8, "schedule": 0.1, "pretrain.grid": 6, "classify.iterations": 2}
SETTINGS |= {"precision": "fp32", "boutline.channels": 8}


@pytest.fixture
def folder(tmp_path):
    write_mstcn(tmp_path / "data", simulate([150] * 4, 6, 3), class_names(3))
    return tmp_path / "data"


def python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code], stderr=subprocess.PIPE, text=True, **options
    )


def train(folder, output, **options):
    return boutline.train(folder, output, labelled=2, settings=SETTINGS, **options)


@posix
@pytest.mark.parametrize(
    ("method", "first", "later"),
    [("smc-nca", "pretrain:", "classify 1:"), ("boutline", "Training on", "Training committees")],
)
def test_training_killed_at_random_moments_goes_on_to_the_same_model(
    folder, tmp_path, method, first, later
):
    expected, output = train(folder, None, method=method), tmp_path / "model"
    code = (
        "import torch, boutline; from boutline.nn import trainer;"
        "trainer.CHECKPOINT_SECONDS, trainer.CHECKPOINT_SHARE = 0, float('inf');"
        f"torch.set_num_threads({torch.get_num_threads()});"
        f"boutline.train({str(folder)!r}, {str(output)!r}, labelled=2, settings={SETTINGS},"
        f"method={method!r})"
    )
    rng = random.Random(0)
    for marker in (first, later, "Error estimate 2"):
        with python(code) as process:
            assert any(line.startswith(marker) for line in process.stderr)
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
        assert not output.exists()
    with python(code) as process:
        log = process.stderr.read()
    assert process.returncode == 0 and "Resuming" in log
    assert "pretrain:" not in log.partition("Error estimate")[0]
    assert boutline.Model.load(output).fingerprint == expected.fingerprint
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model"]


def test_a_checkpoint_of_other_data_or_a_damaged_one_is_not_resumed(folder, tmp_path, monkeypatch):
    def fail(*arguments):
        raise KeyboardInterrupt

    def interrupted():
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(boutline.Model, "save", fail)
            train(folder, tmp_path / "model", estimate=False)
        return list(tmp_path.glob(".model.checkpoints/*.safetensors"))

    assert interrupted()
    np.save(folder / "features/sim001.npy", np.load(folder / "features/sim001.npy") + 1)
    expected = train(folder, None, estimate=False).fingerprint
    assert train(folder, tmp_path / "model", estimate=False).fingerprint == expected
    for path in interrupted():
        path.write_bytes(path.read_bytes()[:-100])
    assert train(folder, tmp_path / "model", estimate=False).fingerprint == expected


@posix
def test_a_full_disk_keeps_the_earlier_model(folder, tmp_path):
    output = tmp_path / "model"
    earlier = train(folder, output, method="supervised", estimate=False).fingerprint
    arguments = ["boutline", "train", str(folder), "-o", str(output), "--set", "schedule=0.001"]
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5));"
        f"sys.argv = {arguments}; from boutline.cli import main; main()"
    )
    with python(code) as process:
        log = process.stderr.read()
    assert process.returncode == 2 and "File too large" in log and "Traceback" not in log
    assert boutline.Model.load(output).fingerprint == earlier
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model"]


def test_two_processes_cannot_train_one_model(folder, tmp_path, monkeypatch):
    def second(*arguments):
        with pytest.raises(boutline.InputError, match="another process"):
            train(folder, tmp_path / "model")
        assert (tmp_path / ".model.checkpoints").is_dir()
        tried.append(True)

    tried = []
    monkeypatch.setattr(boutline.Model, "save", second)
    train(folder, tmp_path / "model", method="forest")
    assert tried


@posix
def test_a_killed_import_leaves_no_dataset_and_goes_on(folder, tmp_path):
    target = tmp_path / "store" / "prepared"
    code = (
        "import os, numpy, pathlib, boutline, boutline.data.benchmarks.prepared as p;"
        "save = numpy.save;"
        "numpy.save = lambda f, x: os.kill(os.getpid(), 9) if f.stem == 'sim002' else save(f, x);"
        f"p.prepare(boutline.open_dataset({str(folder)!r}), pathlib.Path({str(target)!r}))"
    )
    with python(code) as process:
        assert process.wait() == -9
    assert not target.exists()
    source = boutline.open_dataset(folder)
    read, again = source.read, []
    source.read = lambda name, **options: again.append(name) or read(name, **options)
    prepare(source, target)
    assert again == ["sim002", "sim003"]
    for name in source.names:
        ours, theirs = boutline.open_dataset(target).read(name), source.read(name)
        assert np.array_equal(ours.features, theirs.features)
        assert np.array_equal(ours.labels, theirs.labels)


def test_features_on_disk_train_the_same_model_as_in_memory(folder, monkeypatch):
    expected = train(folder, None, estimate=False).fingerprint
    monkeypatch.setattr(corpus, "MEMORY", 0)
    assert train(folder, None, estimate=False).fingerprint == expected


@posix
def test_more_recordings_than_the_shell_lets_a_process_open(tmp_path):
    write_mstcn(tmp_path, simulate([9] * 100, 2, 2), class_names(2))
    code = (
        "import resource as r, boutline; limit = r.RLIMIT_NOFILE;"
        "r.setrlimit(limit, (64, r.getrlimit(limit)[1]));"
        f"d = boutline.open_dataset({str(tmp_path)!r}); held = [d.read(n) for n in d.names]"
    )
    with python(code) as process:
        assert (process.stderr.read(), process.wait()) == ("", 0)


@posix
@pytest.mark.parametrize("fault", ["killed", "full disk"])
def test_a_prediction_cut_short_is_finished_by_the_same_command(folder, tmp_path, cli, fault):
    model, labels, whole = tmp_path / "model", tmp_path / "labels", tmp_path / "whole"
    train(folder, model, method="forest", estimate=False)
    arguments = ["predict", str(model), str(folder), "--fps", "10", "-o"]
    faults = {
        "killed": "move = os.replace; os.replace = lambda a, b: "
        "os.kill(os.getpid(), 9) if str(b).endswith('sim002.txt') else move(a, b)",
        "full disk": "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))",
    }
    code = (
        f"import os, resource, sys; from boutline.cli import main; {faults[fault]};"
        f"sys.argv = {['boutline', *arguments, str(labels)]}; main()"
    )
    with python(code) as process:
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (-9 if fault == "killed" else 2)
    assert cli("score", folder, labels)[0] == 2
    assert cli(*arguments, labels)[0] == cli(*arguments, whole)[0] == 0
    for path in whole.rglob("[!.]*.*"):
        assert (labels / path.relative_to(whole)).read_bytes() == path.read_bytes()


def interrupted(monkeypatch, *arguments, **options):
    """Train until the third update, with a checkpoint after each."""
    update, count = trainer.Trainer.update, itertools.count()

    def dying(*given):
        if next(count) == 3:
            raise KeyboardInterrupt
        return update(*given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(trainer, "CHECKPOINT_SHARE", float("inf"))
        patch.setattr(trainer.Trainer, "update", dying)
        boutline.train(*arguments, **options)


SUPERVISED = {"method": "supervised", "estimate": False}


def test_a_corrected_frame_rate_resumes_no_other_window(tmp_path, monkeypatch, capsys):
    (study := tmp_path / "study").mkdir()
    for recording in simulate([4000] * 2, 3, 2, bout=200):
        np.save(study / f"{recording.name}.npy", recording.features)
        (study / f"{recording.name}.txt").write_text("\n".join("ab"[i] for i in recording.labels))
    description, options = (
        "features: '*.npy'\nannotations: '*.txt'\nfps: ",
        SUPERVISED | {"settings": SETTINGS},
    )
    (study / "dataset.yaml").write_text(description + "3")
    interrupted(monkeypatch, study, tmp_path / "model", **options)
    (study / "dataset.yaml").write_text(description + "30")
    model = boutline.train(study, tmp_path / "model", **options)
    assert "Resuming" not in capsys.readouterr().err
    assert (model.card.window, model.fingerprint) == (
        8,
        boutline.train(study, **options).fingerprint,
    )


def test_training_resumes_on_another_kind_of_device(folder, tmp_path, monkeypatch, capsys):
    """A GPU's generator has a state of 16 bytes, which a CPU's cannot take."""
    interrupted(monkeypatch, folder, tmp_path / "model", settings=SETTINGS, **SUPERVISED)
    (file,) = tmp_path.glob(".model.checkpoints/*.safetensors")
    with safe_open(file, "pt") as opened:
        metadata = opened.metadata()
    tensors = {key: value.clone() for key, value in load_file(file).items()}
    save_file(tensors | {"within:torch": torch.zeros(16, dtype=torch.uint8)}, file, metadata)
    boutline.train(folder, tmp_path / "model", settings=SETTINGS | {"device": "cpu"}, **SUPERVISED)
    assert "Resuming 'supervised'" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["supervised", "forest", "sboco"])
@pytest.mark.parametrize("damage", ["one bit", "another model's"])
def test_weights_that_are_not_the_models_own_are_refused(folder, tmp_path, method, damage):
    for seed in (0, 1):
        settings = {"schedule": 0.01}
        model = boutline.train(
            folder,
            tmp_path / f"{seed}",
            method=method,
            seed=seed,
            settings=settings,
            estimate=False,
        )
    weights, other = (tmp_path / f"{seed}/weights.safetensors" for seed in (0, 1))
    content = bytearray(weights.read_bytes())
    content[-20] ^= 1
    weights.write_bytes(content if damage == "one bit" else other.read_bytes())
    with pytest.raises(boutline.InputError, match="damaged, or are another model's"):
        type(model).load(tmp_path / "0")


@posix
def test_a_loop_of_links_is_named_wherever_a_path_is_given(folder, tmp_path, cli):
    model, loop = tmp_path / "model", tmp_path / "loop.html"
    train(folder, model, method="forest", estimate=False)
    loop.symlink_to(loop)
    for arguments in (
        ["train", folder, "-o", loop],
        ["train", folder, "-o", loop / "model"],
        ["train", loop, "-o", tmp_path / "other"],
        ["predict", model, folder, "-o", loop],
        ["predict", loop, folder, "-o", tmp_path / "labels"],
        ["score", folder, loop],
        ["report", folder, "-o", loop],
        ["inspect", loop],
        ["boundaries", loop],
    ):
        status, _, log = cli(*arguments)
        assert status == 2 and "loop.html" in log and "Loading" not in log, arguments


@pytest.mark.parametrize("receipt", ["tables", "recordings/sim001"])
@pytest.mark.parametrize(
    "content", ["{}", "[]", "null", '{"files": 1}', '{"files": {"a": 1}}', "{"]
)
def test_a_damaged_receipt_is_named_and_nothing_is_lost(folder, tmp_path, cli, receipt, content):
    model, labels = tmp_path / "model", tmp_path / "labels"
    train(folder, model, method="forest", estimate=False)
    boutline.predict(model, folder, labels)
    before = {path: path.read_bytes() for path in labels.glob("*.*") if path.is_file()}
    (labels / f".boutline/{receipt}.json").write_text(content)
    status, _, log = cli("predict", model, folder, "-o", labels)
    assert status == 2 and "this receipt is damaged" in log
    assert {path: path.read_bytes() for path in before} == before
