"""Line 11 of Algorithm 1, and the presets that follow the authors' code."""

import numpy as np
import pytest
import torch

import boutline
from boutline.segmentation.context import Context
from boutline.segmentation.epoch_choice import choose_epoch
from boutline.segmentation.fitting import Fitter, run_method
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.methods.smc_nca import SmcNcaSettings
from boutline.segmentation.network_training import NetworkTraining
from boutline.segmentation.registry import METHODS, PRETRAININGS

TEN = {"schedule": 1, "pretrain.epochs": 10, "icc.pretrain.epochs": 10}


@pytest.fixture
def labels(dataset):
    return {name: dataset.labels(name) for name in ("sim003", "sim005")}


@pytest.mark.parametrize("name", PRETRAININGS)
def test_a_kept_epoch_is_what_a_pretraining_of_that_length_gives(corpus_of, quick, name):
    def kept(*changes):
        corpus, settings = corpus_of(method := PRETRAININGS.find(name), quick, TEN, *changes)
        return run_method(method, corpus, {}, settings, Context()).weights

    long = kept()
    short = kept({"pretrain.epochs": 2, "icc.pretrain.epochs": 2, "earlier_epochs": []})
    assert (list(long), list(short)) == ([1, 2, 5, 10], [2])
    torch.testing.assert_close(long[2], short[2], rtol=0, atol=0)


@pytest.mark.parametrize("sound", [1, 2, 3])
def test_the_labels_choose_the_epoch_whose_features_show_them(corpus_of, quick, labels, sound):
    corpus, settings = corpus_of(method := PRETRAININGS.find("smc"), quick, TEN)
    weights = run_method(method, corpus, {}, settings, Context()).weights[10]
    blind = {key: x * (not key.endswith("projection")) for key, x in weights.items()}
    kept = {epoch: weights if epoch == sound else blind for epoch in (1, 2, 3)}
    assert choose_epoch(kept, corpus, labels, settings) == sound


@pytest.mark.parametrize("method", ["smc-nca", "icc"])
def test_a_fit_starts_from_the_chosen_epoch(corpus_of, quick, labels, monkeypatch, method):
    offered, started = {}, []
    choose = "boutline.segmentation.fitting.choose_epoch"
    monkeypatch.setattr(choose, lambda kept, *_: offered.update(kept) or 2)
    monkeypatch.setattr(Fitter, "fit_in", lambda _, context, y: started.append(context.pretrained))
    Fitter(method, *corpus_of(METHODS.find(method), quick, TEN), 0).fit(labels)
    assert started[0] is offered[2]


def test_the_release_presets_differ_where_the_release_does():
    def differences(name):
        paper, release = (
            resolve_settings(SmcNcaSettings, preset)[0].documented()
            for preset in (name, f"{name}-release")
        )
        return {
            key: new
            for (key, old, _), (_, new, _) in zip(paper, release, strict=True)
            if old != new
        }

    assert differences("gtea") == differences("50salads") == {"smc.negatives": "any"}
    assert differences("breakfast") == {
        "smc.scale": 1,
        "smc.negatives": "any",
        "smc.across_activities": True,
        "smc.video": False,
        "pretrain.rate": 1e-4,
    }
    with pytest.raises(boutline.InputError, match="gtea-release"):
        resolve_settings(SmcNcaSettings, "gtea-releas")


@pytest.mark.parametrize("augment", [True, False])
def test_without_augmentation_every_piece_has_the_one_window(corpus_of, quick, labels, augment):
    corpus, settings = corpus_of(METHODS.find("supervised"), quick, {"augment": augment})
    loader = NetworkTraining(corpus, settings, Context()).loader(settings.supervised, labels)
    rng = np.random.default_rng(0)
    steps = {sum(batch.starts[-1] for batch in loader.epoch(rng)) for _ in range(20)}
    assert (len(steps) > 1) == augment
