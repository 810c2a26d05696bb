"""What an update asks of a device, and when a checkpoint is written."""

import signal
import subprocess
import sys
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import boutline
from boutline.bench import training as bench
from boutline.bench.operations import Operations
from boutline.nn import trainer as training
from boutline.nn.trainer import Group, Stage, Trainer


@pytest.fixture
def epochs(monkeypatch):
    monkeypatch.setattr(bench, "WIDTH", 16)
    changes = {"width": 8, "precision": "bf16", "device": "cpu"}
    return lambda shape, name, stage: bench.epoch(shape, name, stage, changes, 1)


@pytest.mark.parametrize(
    ("shape", "name", "stage", "most"),
    [
        ("gtea", "supervised", "supervised", 400),
        ("gtea", "smc", "pretrain", 680),
        ("breakfast", "smc", "pretrain", 880),
        ("gtea", "smc-nca", "classify 1", 600),
        ("gtea", "fixmatch", "consistency", 1080),
    ],
)
def test_an_update_has_few_operations(epochs, shape, name, stage, most):
    assert 300 < epochs(shape, name, stage).operations() <= most


def test_the_rows_of_a_batch_fix_every_shape_of_its_update(epochs):
    work, rng, shapes = (
        epochs("gtea", "smc-nca", "classify 1"),
        np.random.default_rng(0),
        defaultdict(list),
    )
    work()  # The optimiser makes its state in the first update.
    for batch in (batch for _ in range(3) for batch in work.stage.batches(rng)):
        with Operations() as counted:
            work.trainer.update(work.stage, batch, rng, work.optimiser)
        shapes[len(batch.features)].append(tuple(counted.shapes))
    assert len(shapes) <= 10
    assert all(len(set(updates)) == 1 for updates in shapes.values())


def test_each_term_of_the_loss_has_a_history(epochs):
    terms = epochs("gtea", "smc-nca", "classify 1")()
    negatives = [f"negatives {pair}" for pair in ("ap", "aa", "pp")]
    assert list(terms) == ["loss", "positives", *negatives, "nca", "labels"]
    assert terms.pop("loss") == pytest.approx(sum(terms.values()))


@pytest.mark.parametrize(("writing", "expected"), [(0.01, 66), (4, 10)])
def test_checkpoints_take_a_fiftieth_of_the_time_at_most(tmp_path, monkeypatch, writing, expected):
    """On a pretended clock, 2,000 updates take a second each."""
    clock, written = [0.0], []

    def write(*_):
        clock[0] += writing
        written.append(writing)

    def loss(batch, rng):
        clock[0] += 1
        return network.weight.sum()

    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(training, "write_bytes", write)
    network = torch.nn.Linear(1, 1)
    stage = Stage("a", 1, lambda rng: range(2000), loss, [Group([network.weight], 0.1)])
    Trainer(network, 0, checkpoint=tmp_path / "a").run(stage)
    assert len(written) == pytest.approx(expected, abs=1)
    assert sum(written[1:]) <= 0.02 * clock[0]


TERMINATED = """
import os, signal, sys
import boutline
from boutline.nn.trainer import Trainer

update, calls = Trainer.update, []

def signalled(*arguments):
    calls.append(1)
    print(len(calls), flush=True)
    if len(calls) == 5:
        os.kill(os.getpid(), signal.SIGTERM)
    return update(*arguments)

Trainer.update = signalled
boutline.train(sys.argv[1], sys.argv[2], method="supervised", split=1, settings=eval(sys.argv[3]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_sigterm_keeps_the_update_under_way(folder, quick, tmp_path, monkeypatch):
    command = [sys.executable, "-c", TERMINATED, folder, tmp_path / "model", repr(quick)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.split()[-1]) == (-signal.SIGTERM, "5")

    update, calls = Trainer.update, []
    monkeypatch.setattr(Trainer, "update", lambda *given: calls.append(1) or update(*given))
    options = {"method": "supervised", "split": 1, "settings": quick}
    resumed, rest = boutline.train(folder, tmp_path / "model", **options), len(calls)
    assert resumed.fingerprint == boutline.train(folder, **options).fingerprint
    assert len(calls) == 2 * rest + 5
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
