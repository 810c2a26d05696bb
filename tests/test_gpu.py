"""Run with `pytest -m gpu`. They need neither snakemake nor dvc, and no installation."""

import numpy as np
import pytest
import torch

import boutline
from boutline.bench.training import CollectingContext
from boutline.boundaries.model import BoundaryModel
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.data.labels import Track
from boutline.nn import trainer as training
from boutline.nn.backbones import BACKBONES
from boutline.nn.devices import repeatable
from boutline.nn.uploads import upload
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.fitting import run_method
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.registry import METHODS

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.filterwarnings("error::UserWarning"),  # such as of a kernel that is not repeatable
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
@pytest.mark.parametrize("backbone", BACKBONES)
def test_the_first_loss_and_gradient_agree_with_the_cpu(dataset, method, backbone):
    recordings = [dataset.read(name) for name in dataset.names]
    results = []
    for device in ("cpu", DEVICE):
        changes = {"width": 32, "device": device, "precision": "fp32", "backbone": backbone}
        settings, _ = resolve_settings(METHODS.find(method).settings, None, changes)
        corpus = Corpus.of(recordings, Track(dataset.classes), dataset.recipe, settings)
        context, labels = CollectingContext(), {r.name: r.labels for r in recordings}
        predictor = run_method(METHODS.find(method), corpus, labels, settings, context)
        context.trainers[0].network.eval()  # dropout draws differently on each device
        stage, rng = next(iter(context.stages.values())), np.random.default_rng(0)
        with repeatable(corpus.device):
            terms = stage.loss(upload(next(iter(stage.batches(rng))), corpus.device), rng)
        loss = sum(terms.values()) if isinstance(terms, dict) else terms
        weights = list(predictor.backbone.temporal.parameters())
        results.append((loss, *torch.autograd.grad(loss, weights, materialize_grads=True)))
    torch.testing.assert_close(*results, rtol=1e-2, atol=1e-3, check_device=False)


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_gives_the_very_same_weights(dataset, method):
    assert train(dataset, method, DEVICE).fingerprint == train(dataset, method, DEVICE).fingerprint


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("trained_on", ["cpu", DEVICE])
def test_a_model_moves_between_devices(dataset, tmp_path, method, trained_on):
    train(dataset, method, trained_on, tmp_path / "model")
    models = [boutline.Model.load(tmp_path / "model", device) for device in ("cpu", DEVICE)]
    here, there = (model.predict(dataset.read("sim000")).probabilities for model in models)
    assert np.allclose(here, there, atol=1e-3)


@pytest.mark.parametrize("interrupted_on", [DEVICE, "cpu"])
@pytest.mark.usefixtures("checkpoint_every_update")
def test_resumes(dataset, tmp_path, monkeypatch, capsys, interrupted_on):
    expected, epoch = train(dataset, "smc-nca", DEVICE).fingerprint, training.Trainer.epoch

    def dies(self, stage, number, optimiser):
        if (stage.name, number) == ("classify 2", 3):
            raise KeyboardInterrupt
        return epoch(self, stage, number, optimiser)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training.Trainer, "epoch", dies)
        train(dataset, "smc-nca", interrupted_on, tmp_path / "model")
    resumed = train(dataset, "smc-nca", DEVICE, tmp_path / "model")
    assert "Resuming 'classify 2'" in capsys.readouterr().err
    assert (resumed.fingerprint == expected) == (interrupted_on == DEVICE)


@pytest.mark.parametrize("method", ["uboco", "sboco"])
def test_a_boundary_model_moves_to_the_cpu(dataset, tmp_path, method):
    settings = {"epochs": 2, "device": DEVICE}
    trained = boutline.train(dataset, tmp_path / "model", method=method, settings=settings)
    models = trained, BoundaryModel.load(tmp_path / "model", "cpu")
    there, here = (next(model.scan([dataset.read("sim000")])).band for model in models)
    assert np.allclose(here, there, atol=0.05, equal_nan=True)  # NaN lies beyond the windows
