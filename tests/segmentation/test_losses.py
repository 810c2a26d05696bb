"""Each objective, as training calls it, against plain loops over the paper's equations."""

from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch import exp, log, sigmoid

from boutline.data.labels import Track, pool_labels
from boutline.nn.losses import cross_entropy
from boutline.nn.packing import Packing
from boutline.nn.uploads import upload
from boutline.segmentation.context import Context
from boutline.segmentation.corpus import Corpus
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.methods.consistency.algorithm import agreement
from boutline.segmentation.methods.contrast import Sample, sample_steps
from boutline.segmentation.methods.icc import IccSettings
from boutline.segmentation.methods.icc.algorithm import icc_loss
from boutline.segmentation.methods.smc_nca import Nca, SmcNcaSettings, losses, scvrl
from boutline.segmentation.methods.smc_nca.losses import (
    Judge,
    Semantic,
    nca_draws,
    sample_neighbourhoods,
    smc_draws,
)
from boutline.segmentation.network_training import NetworkTraining


class Both(SmcNcaSettings, IccSettings):
    pass


class Scene:
    """A batch of three pieces through a small network in double precision."""

    def __init__(self, dataset, **changes):
        small = {"width": 4, "window": 4, "device": "cpu"}
        small |= {"pretrain.grid": 3, "sampling.partner": 0.2}
        self.settings = settings = resolve_settings(Both, None, small, changes)[0]
        recordings = [dataset.read(name) for name in dataset.names[:3]]
        labels = {r.name: r.labels.copy() for r in recordings}
        labels["sim001"][:40] = -1
        corpus = Corpus.of(recordings, Track(dataset.classes), dataset.recipe, settings)
        torch.manual_seed(0)
        self.training = training = NetworkTraining(
            corpus,
            settings,
            Context(),
            semantic=lambda width: Semantic(corpus.width, width, settings.smc),
            judge=lambda width: Judge(width, 4),
        )
        self.networks, backbone = training.networks.double().eval(), training.backbone
        draws = smc_draws(settings.pretrain, settings) | nca_draws(settings.nca)
        draws["host"] = lambda packing, labels, rng: vars(self).update(packing=packing)
        self.batch = self.batch_of(training.loader(settings.pretrain, labels, draws))
        self.sample = Sample.of(backbone, self.batch)
        self.levels, self.rows = self.sample.encoded, self.sample.rows.numpy()
        self.all_x = backbone.represent(self.levels)
        self.x, semantic = self.all_x[self.rows], self.networks.semantic
        self.v = self.batch.features[self.rows]
        self.h = self.v @ semantic.weights[0].T + semantic.biases[0]
        self.labels, self.owner = (
            self.batch.targets[self.rows].numpy(),
            self.packing.owner[self.rows],
        )
        self.pairs = list(product(range(len(self.rows)), repeat=2))
        self.arguments = self.sample, semantic, settings

    def batch_of(self, loader):
        """The first and the last piece are of one activity."""
        loader = replace(loader, dtype=torch.double)
        with patch("boutline.segmentation.batches.activity_of", lambda name: name == "sim001"):
            batch = loader.pack(loader.pieces, [4] * 3, np.random.default_rng(0))
        return upload(batch, torch.device("cpu"))

    def assert_same(self, ours, plain):
        ours = sum(ours.values()) if isinstance(ours, dict) else ours
        torch.testing.assert_close(ours, plain)
        parameters = list(self.networks.parameters())
        options = {"retain_graph": True, "materialize_grads": True}
        gradients = [torch.autograd.grad(loss, parameters, **options) for loss in (ours, plain)]
        assert any(gradient.any() for gradient in gradients[1])
        torch.testing.assert_close(*gradients)


def mean(terms):
    terms = list(terms)
    return sum(terms) / len(terms)


def plain_smc(scene, positives, negatives, scale=1.0, terms=("ap", "aa", "pp")):
    side = {"a": scene.h, "p": scene.x}
    loss = mean(-log(sigmoid(scene.h[i] @ scene.x[j] / scale)) for i, j in positives)
    for a, b in terms:
        loss = loss + mean(-log(sigmoid(-side[a][i] @ side[b][j] / scale)) for i, j in negatives)
    return loss


def plain_info_nce(queries, keys, positives, negatives, temperature=0.1):
    def power(i, j):
        return exp(queries[i] @ keys[j] / temperature)

    return mean(
        -log(power(i, j) / (power(i, j) + sum(power(*pair) for pair in negatives if pair[0] == i)))
        for i, j in positives
    )


def plain_video_loss(scene):
    packing = scene.packing
    videos = [x.max(0).values for x in scene.all_x[: packing.steps].split(packing.lengths.tolist())]
    videos = [video / video.norm() for video in videos]
    return plain_info_nce(videos, videos, [(0, 2), (2, 0)], [(0, 1), (2, 1)])


@pytest.mark.parametrize("terms", [("ap", "aa", "pp"), ("aa",), ("ap",), ("pp",)])
def test_smc_with_labels(dataset, terms):
    scene = Scene(dataset, smc={"terms": terms, "scale": 0.5})
    y = scene.labels
    assert (y == -1).any()
    negatives = [(i, j) for i, j in scene.pairs if y[i] != y[j] and min(y[i], y[j]) >= 0]
    plain = plain_smc(scene, [(i, i) for i in range(len(y))], negatives, 0.5, terms)
    scene.assert_same(losses.smc_loss(*scene.arguments), plain)


@pytest.mark.parametrize(
    ("rule", "dynamic", "positives"),
    [(all, True, "identity"), (any, True, "identity"), (all, False, "input")],
)
def test_smc_with_clusters(dataset, monkeypatch, rule, dynamic, positives):
    changes = {"negatives": rule.__name__, "dynamic": dynamic, "positives": positives}
    scene = Scene(dataset, smc=changes)
    views = [scene.v, scene.x, scene.h][: 3 if dynamic else 1]
    clusters = torch.randint(3, (len(views), len(scene.rows)))

    def kmeans(grams, _):
        norms = grams.diagonal(dim1=1, dim2=2)
        distances = torch.stack([torch.cdist(view, view) ** 2 for view in views])
        torch.testing.assert_close(norms[:, None] + norms[:, :, None] - 2 * grams, distances)
        return clusters

    monkeypatch.setattr(losses, "kmeans", kmeans)
    negatives = [(i, j) for i, j in scene.pairs if rule(c[i] != c[j] for c in clusters)]
    together = clusters[0] if positives == "input" else range(len(scene.rows))
    plain = plain_smc(
        scene, [(i, j) for i, j in scene.pairs if together[i] == together[j]], negatives
    )
    scene.assert_same(losses.smc_loss(*scene.arguments, clusters=3), plain)


def test_nca(dataset):
    scene = Scene(dataset, nca={"anchors": 2, "pairs": 3})
    judge, (windows, counts) = scene.networks.judge, scene.batch.drawn["neighbourhoods"]

    def g(a, b):
        pair = torch.cat([scene.all_x[a].max(0).values, scene.all_x[b].max(0).values])
        return sigmoid(judge.last(judge.first(pair).relu()))[0]

    plain = mean(
        -log(g(rows[0], rows[1 + j])) - log(1 - g(rows[0], rows[4 + j]))
        for rows in windows[counts > 0]
        for j in range(3)
    )
    scene.assert_same(losses.nca_loss(scene.sample, judge, scene.settings.nca), plain)


@pytest.mark.parametrize("activities", [False, True])
def test_icc(dataset, activities):
    scene = Scene(dataset, activities=activities, icc={"reach": 0.3})
    packing, y, owner = scene.packing, scene.labels, scene.owner
    time = packing.time[scene.rows] / packing.lengths[owner]
    activity = scene.batch.activities[owner] * activities
    positives, negatives = [], []
    for i, j in scene.pairs:
        near = abs(time[i] - time[j]) <= 0.3 or (owner[i] != owner[j] and not activities)
        if activity[i] != activity[j] or (y[i] != y[j] and min(y[i], y[j]) >= 0):
            negatives.append((i, j))
        elif i != j and y[i] == y[j] >= 0 and near:
            positives.append((i, j))
    plain = plain_info_nce(scene.x, scene.x.detach(), positives, negatives)
    plain = plain + (plain_video_loss(scene) if activities else 0)
    scene.assert_same(icc_loss(scene.sample, scene.sample.marks().label, scene.settings), plain)


def test_scvrl(dataset, monkeypatch):
    scene = Scene(dataset)
    stages = []
    scene.training.trainer.run = stages.append
    monkeypatch.setattr(scvrl, "NetworkTraining", lambda *_, **helpers: scene.training)
    scvrl.pretrain(scene.training.corpus, {}, scene.settings, Context())
    batch, n = scene.batch_of(stages[0].batches.__self__), len(scene.rows)
    shuffled = batch.drawn["shuffle"].tolist()
    assert shuffled != sorted(shuffled) == list(range(n))
    assert (scene.owner[shuffled] == scene.owner).all()
    plain = plain_smc(scene, [(i, i) for i in range(n)], list(enumerate(shuffled)), terms=["aa"])
    scene.assert_same(stages[0].loss(batch, None), plain)


def test_cross_entropy_skips_unannotated_steps(dataset):
    scene = Scene(dataset)
    scores = scene.training.backbone.classify(scene.levels)
    plain = mean(-scores[t, y] for t, y in enumerate(scene.batch.targets) if y >= 0)
    scene.assert_same(cross_entropy(scores, scene.batch.targets), plain)


def test_only_confident_predictions_become_targets():
    weak = torch.tensor([[0.99, 0.01], [0.6, 0.4], [0.02, 0.98]]).log()
    strong = torch.tensor([[0.5, 0.5], [0.1, 0.9], [0.75, 0.25]]).log()
    assert agreement(weak, strong, 0.95).item() == pytest.approx(np.log(2 * 4) / 3)


def test_neighbourhoods_are_whole_and_rightly_labelled():
    labels = np.r_[[0] * 10, [1] * 10, [-1] * 5, [2] * 30, [0, 1, 0]]
    packing = Packing([25, 30, 3])
    windows, counts = sample_neighbourhoods(
        packing, labels, np.random.default_rng(0), Nca(anchors=5)
    )
    assert windows.shape == (15, 21, 8)
    assert counts.tolist() == [1] * 5 + [0] * 10  # one label, or no whole window, gives none
    windows = windows[:5]
    assert windows.min() >= 0 and windows.max() < 25
    centres = labels[windows[..., 4]]
    assert (centres[:, :11] == centres[:, :1]).all()
    assert (centres[:, 11:] == 1 - centres[:, :1]).all()


def test_steps_come_from_equal_bins_with_earlier_partners():
    packing = Packing([1, 400])
    one, long = sample_steps(packing, 41, 0.05, np.random.default_rng(0)).reshape(2, 2, 40)
    assert not one.any()
    assert ((long[0] - 1) // 10 == np.arange(40)).all()
    assert set((long[0] - long[1])[2:]) <= set(range(1, 21))


def test_a_pooled_step_takes_its_majority_label():
    assert pool_labels(np.array([0, 1, 1, -1, -1, 2, 2]), 3).tolist() == [1, -1, 2]
