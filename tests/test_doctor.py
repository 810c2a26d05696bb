"""What is said about the device. The GPUs here are made up: a script stands in for nvidia-smi."""

import os

import pytest
import torch

from boutline.bench.doctor import examination
from boutline.core.errors import InputError
from boutline.nn.devices import describe_device, repeatable
from boutline.nn.gpu import Card, advice

without_cuda = pytest.mark.skipif(torch.cuda.is_available(), reason="pretends that CUDA fails")


@pytest.mark.parametrize(
    ("card", "installed", "said"),
    [
        (Card("V100", "580.65.06", 7.0), "cu130", "make setup TORCH=cu126"),
        (Card("V100", "580.65.06", 7.0), "cu128", "make setup TORCH=cu126"),
        (Card("P100", "535.104", 6.0), "cu130", "make setup TORCH=cu126"),
        (Card("A100", "550.54.15", 8.0), "cu130", "make setup TORCH=cu126"),
        (Card("H100", "580.65.06", 9.0), "cpu", "make setup TORCH=cu132"),
        (Card("B200", "580.65.06", 10.0), "cu126", "make setup TORCH=cu132"),
        (Card("B200", "570.1", 10.0), "cu130", "needs 580 or later"),
        (Card("T4", "470.82"), "cu130", "needs 525 or later"),
        (Card("K80", "470.82", 3.7), "cu126", "No build"),
        (Card("H100", "580.65.06", 9.0), "cu130", "CUDA_VISIBLE_DEVICES"),
        (None, "cu130", "a job that asks for a GPU"),
    ],
)
def test_the_advice_fits_the_card_and_the_driver(card, installed, said):
    assert said in advice(card, installed)


def test_the_cpu_takes_a_real_step():
    *_, training, verdict = examination("cpu")
    assert "on the CPU" in training and "a loss of" in training
    assert verdict == "This machine can train."


@without_cuda
@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a script")
def test_a_gpu_that_torch_cannot_use_is_a_fault(tmp_path, monkeypatch):
    (program := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla V100, 550.54.15, 7.0'")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    lines = []
    with pytest.raises(InputError, match=r"CUDA does not work.*TORCH=cu126"):
        lines.extend(examination())
    assert lines[-1].endswith("Tesla V100, compute capability 7.0, driver 550.54.15")
    assert "boutline doctor" in describe_device(torch.device("cpu"))


def test_the_callers_settings_are_put_back():
    def settings():
        return (
            torch.are_deterministic_algorithms_enabled(),
            torch.backends.cudnn.conv.fp32_precision,
        )

    before = settings()
    with repeatable(torch.device("cuda")):
        assert settings() == (True, "ieee")
    assert settings() == before == (False, "tf32")
