"""Run with `pytest -m gpu`. They need neither snakemake nor dvc, and no installation."""

import numpy as np
import pytest
import torch

import boutline
from boutline import training
from boutline.boundaries.model import BoundaryModel
from boutline.data.simulated import class_names, simulate, write_mstcn
from boutline.segmentation import catalogue
from boutline.segmentation.learner import Learner
from boutline.segmentation.presets import settings_from

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]
DEVICE = "cuda"


@pytest.fixture
def dataset(tmp_path):
    write_mstcn(tmp_path / "data", simulate([300, 500, 90, 700], 12, 4), class_names(4))
    return boutline.open_dataset(tmp_path / "data")


def train(dataset, method, device, output=None):
    settings = {"width": 32, "schedule": 0.1, "device": device}
    return boutline.train(dataset, output, method=method, split=1, settings=settings)


@pytest.mark.parametrize("method", ["supervised", "icc", "smc-nca"])
def test_the_first_loss_and_gradient_agree_with_the_cpu(dataset, method):
    recordings = [dataset.read(name) for name in dataset.names]
    results = []
    for device in ("cpu", DEVICE):
        settings = settings_from(None, {"width": 32, "device": device, "precision": "fp32"})
        learner = Learner.of(recordings, dataset, settings)
        run = learner.start(catalogue.find(method), {r.name: r.labels for r in recordings})
        stages = []
        run.trainer.run = stages.append
        catalogue.find(method).load()(run)
        run.networks.eval()  # dropout draws differently on each device
        rng = np.random.default_rng(0)
        loss = stages[0].loss(next(iter(stages[0].batches(rng))), rng)
        results.append(
            (
                loss,
                *torch.autograd.grad(
                    loss, run.segmenter.temporal.parameters(), materialize_grads=True
                ),
            )
        )
    torch.testing.assert_close(*results, rtol=1e-2, atol=1e-3, check_device=False)


@pytest.mark.parametrize("method", catalogue.names())
@pytest.mark.parametrize("trained_on", ["cpu", DEVICE])
def test_a_model_moves_between_devices(dataset, tmp_path, method, trained_on):
    train(dataset, method, trained_on, tmp_path / "model")
    models = [boutline.Model.load(tmp_path / "model", device) for device in ("cpu", DEVICE)]
    here, there = (model.predict(dataset.read("sim000")).probabilities for model in models)
    assert np.allclose(here, there, atol=1e-3)


def test_resumes_to_the_same_result(dataset, tmp_path, monkeypatch):
    expected, epoch = train(dataset, "smc-nca", DEVICE).fingerprint, training.Trainer.epoch

    def dies(self, stage, number, optimiser):
        if (stage.name, number) == ("classify 2", 3):
            raise KeyboardInterrupt
        return epoch(self, stage, number, optimiser)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "CHECKPOINT_SECONDS", 0)
        patch.setattr(training.Trainer, "epoch", dies)
        train(dataset, "smc-nca", DEVICE, tmp_path / "model")
    assert train(dataset, "smc-nca", DEVICE, tmp_path / "model").fingerprint == expected


@pytest.mark.parametrize("method", ["uboco", "sboco"])
def test_a_boundary_model_moves_to_the_cpu(dataset, tmp_path, method):
    settings = {"epochs": 2, "device": DEVICE}
    trained = boutline.train(dataset, tmp_path / "model", method=method, settings=settings)
    models = trained, BoundaryModel.load(tmp_path / "model", "cpu")
    there, here = (next(model.scan([dataset.read("sim000")])).band for model in models)
    assert np.allclose(here, there, atol=0.05, equal_nan=True)  # NaN lies beyond the windows
