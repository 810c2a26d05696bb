"""The packed network against a plain one, which takes a video at a time through torch's layers."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from boutline.nn import winograd
from boutline.nn.backbones import BACKBONES
from boutline.nn.backbones.c2f_tcn import C2fTcn
from boutline.nn.backbones.ms_tcn import MsTcn
from boutline.nn.lookups import Lookup
from boutline.nn.matmul import dot, gram
from boutline.nn.packing import Packing
from boutline.nn.uploads import upload
from boutline.segmentation import predictor
from boutline.segmentation.corpus import max_pool
from boutline.segmentation.methods.smc_nca import Smc
from boutline.segmentation.methods.smc_nca.losses import Semantic
from boutline.segmentation.predictor import BackbonePredictor

CPU = torch.device("cpu")
lengths = st.lists(st.integers(1, 70), min_size=1, max_size=4)


def tables(net, packing):
    return upload(net.tables(packing), CPU)


def convolve(video, weight):
    """`video` is (1, channels, time)."""
    return F.conv1d(video, weight.view(3, -1, weight.shape[1]).permute(1, 2, 0), padding=1)


def stretch(video, factor, length):
    return F.interpolate(video, scale_factor=factor, mode="linear")[..., :length]


def plain_block(block, videos):
    for layer in (block.first, block.second):
        videos = [convolve(video, layer.weight) for video in videos]
        joined = torch.cat(videos, 2)[0]
        mean, variance = layer.mean, layer.variance
        if layer.training:
            mean, variance = joined.mean(1), joined.var(1, correction=0)
        scale = layer.gain / (variance + 1e-5).sqrt()
        videos = [((v.mT - mean) * scale + layer.shift).relu().mT for v in videos]
    return videos


def plain_forward(net, videos):
    """X and the log-probabilities of all videos, joined."""
    temporal, skips = net.temporal, []
    for level, block in enumerate(temporal.encoder):
        pooled = [F.max_pool1d(v, 2, ceil_mode=True) for v in videos] if level else videos
        skips.append(videos := plain_block(block, pooled))

    def pyramid(v, size):
        windows = torch.stack([w.amax(2) for w in v.split(size, 2)], 1)
        return stretch(temporal.pyramid(windows).mT, size, v.shape[2])

    videos = [torch.cat([*(pyramid(v, s) for s in (2, 3, 5, 6)), v], 1) for v in videos]
    parts, probabilities = [], []
    for level in reversed(range(6)):
        pairs = zip(skips[level], videos, strict=True)
        joined = [torch.cat([skip, stretch(v, 2, skip.shape[2])], 1) for skip, v in pairs]
        videos = plain_block(temporal.decoder[level], joined)

        def full(outputs, level=level):
            pairs = zip(outputs, skips[0], strict=True)
            return torch.cat([stretch(o.mT, 2**level, s.shape[2]) for o, s in pairs], 2)[0].T

        weight, bias = temporal.projection[level], temporal.projection_bias[level]
        parts.insert(0, F.normalize(full([v.mT @ weight + bias for v in videos])))
        probabilities.append(full([net.classifier.heads[level](v.mT) for v in videos]).softmax(1))
    return torch.cat(parts, 1) / 6**0.5, (sum(probabilities) / 6 + 1e-8).log()


@pytest.mark.parametrize("training", [True, False])
def test_packed_network_matches_plain_one_in_value_and_gradient(training):
    torch.manual_seed(0)
    sizes = [1, 70, 500, 129, 2]
    net = C2fTcn(5, 8, 3).double().train(training)
    for parameter in net.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    x = torch.randn(sum(sizes), 5, dtype=torch.double)
    levels = net.temporal(x, tables(net, Packing(sizes)))
    packed = net.temporal.represent(levels), net.classifier(levels)
    plain = plain_forward(net, [video.T[None] for video in x.split(sizes)])
    torch.testing.assert_close(packed, plain)

    directions = [torch.randn_like(output) for output in plain]
    gradients = [
        torch.autograd.grad(o, list(net.parameters()), directions) for o in (packed, plain)
    ]
    torch.testing.assert_close(*gradients, rtol=1e-5, atol=1e-5)


@given(lengths, st.integers(0, 20))
def test_tiles_give_the_plain_convolution_in_value_and_gradient(sizes, spare):
    torch.manual_seed(0)
    packing = Packing(sizes, sum(sizes) + spare)
    x, weight = (torch.randn(n, 5, requires_grad=True) for n in (packing.rows, 3 * 4))
    tiled = upload(winograd.Tiles.of(packing), CPU).convolve(x, weight)
    videos = x.tensor_split(np.flatnonzero(packing.time == 0)[1:].tolist())
    plain = torch.cat([convolve(video.T[None], weight)[0].T for video in videos])
    direction = torch.randn_like(plain)
    found = [(y, *torch.autograd.grad(y, [x, weight], direction)) for y in (tiled, plain)]
    torch.testing.assert_close(*found, rtol=1e-4, atol=2e-4)


def test_a_wide_network_scores_alike_with_tiles_and_without():
    torch.manual_seed(0)
    net, x, found = C2fTcn(5, 256, 3).eval(), torch.randn(1100, 5), []
    for slow in (True, False):
        levels = net.encode(x, tables(net, Packing([1000, 100], slow=slow)))
        tiled = [isinstance(taps, winograd.Tiles) for taps in levels.tables.taps]
        assert tiled == [slow] * 2 + [False] * 5
        found.append(net.represent(levels))
    torch.testing.assert_close(*found)


def test_packed_ms_tcn_matches_plain_convolutions_in_scores_loss_and_gradient():
    torch.manual_seed(0)
    sizes, net = [1, 70, 600], MsTcn(5, 8, 3).double().eval()
    x, labels = torch.randn(sum(sizes), 5, dtype=torch.double), torch.randint(-1, 3, (sum(sizes),))

    def plain_stack(stack, video):
        video = stack.first(video)
        for i, (dilated, mixing) in enumerate(zip(stack.dilated, stack.mixing, strict=True)):
            weight = dilated.weight.view(8, 3, 8).transpose(1, 2)
            around = F.conv1d(video.T, weight, dilated.bias, padding=2**i, dilation=2**i).T
            video = video + mixing(around.relu())
        return video

    videos, plain = x.split(sizes), 0
    stacks = [net.temporal, *net.classifier.stacks]
    for stack, head in zip(stacks, net.classifier.heads, strict=True):
        scores = [head(plain_stack(stack, video)).log_softmax(1) for video in videos]
        jumps = torch.cat([(s[1:] - s[:-1].detach()).abs().clamp_max(4) ** 2 for s in scores])
        plain = plain + F.nll_loss(torch.cat(scores), labels, ignore_index=-1) + 0.15 * jumps.mean()
        videos = [s.exp() for s in scores]

    encoded = net.encode(x, tables(net, Packing(sizes)))
    torch.testing.assert_close(net.classify(encoded), torch.cat(scores))
    torch.testing.assert_close(packed := net.loss(encoded, labels), plain)
    weights, options = list(net.parameters()), {"materialize_grads": True}
    gradients = [torch.autograd.grad(loss, weights, **options) for loss in (packed, plain)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("name", BACKBONES)
@given(lengths)
def test_prediction_is_the_same_alone_and_in_a_batch(name, sizes):
    torch.manual_seed(0)
    net = BACKBONES.find(name)(3, 8, 4).eval()
    x = torch.randn(sum(sizes), 3)
    alone = [BackbonePredictor(name, net).probabilities(video, 1) for video in x.split(sizes)]
    torch.testing.assert_close(net(x, tables(net, Packing(sizes))).exp(), torch.cat(alone))


@pytest.mark.parametrize("name", BACKBONES)
@given(lengths)
def test_spare_rows_change_no_prediction(name, sizes):
    torch.manual_seed(0)
    net, x, rounded = (
        BACKBONES.find(name)(3, 8, 4).eval(),
        torch.randn(sum(sizes), 3),
        Packing.rounded(sizes),
    )
    filled = rounded.filled(x.split(sizes))
    assert torch.equal(filled, x[rounded.original])
    exact = net(x, tables(net, Packing(sizes)))
    torch.testing.assert_close(net(filled, tables(net, rounded))[: len(x)], exact)


@given(st.integers(1, 9), st.integers(1, 3), st.integers(0, 99))
def test_a_lookup_is_its_matrix_in_value_and_gradient(size, width, seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.integers(size, size=(7, width)), rng.integers(-4, 5, (7, width)) / 4
    matrix = torch.zeros(7, size)
    for line, place in np.ndindex(rows.shape):
        matrix[line, rows[line, place]] += weights[line, place]
    x, direction = torch.randn(size, 2, requires_grad=True), torch.randn(7, 2)
    found = upload(Lookup.of(rows, weights, size), CPU)(x)
    torch.testing.assert_close(found, matrix @ x)
    torch.testing.assert_close(torch.autograd.grad(found, x, direction)[0], matrix.T @ direction)


@pytest.mark.parametrize("name", BACKBONES)
def test_a_long_recording_in_stretches_equals_it_whole(name, monkeypatch):
    torch.manual_seed(0)
    net, x = BackbonePredictor(name, BACKBONES.find(name)(3, 8, 4)), torch.randn(9000, 3)
    whole = net.probabilities(x, 1), net.representation(x, 1)
    assert whole[1].shape == (9000, net.backbone.representation_width)
    torch.testing.assert_close(whole[1].norm(dim=1), torch.ones(9000))
    monkeypatch.setattr(predictor, "MARGINS_TO_A_STRETCH", 1)
    torch.testing.assert_close((net.probabilities(x, 1), net.representation(x, 1)), whole)


@pytest.mark.parametrize(
    ("extractor", "layers", "inputs"),
    [("mlp", 1, 3), ("mlp", 1, 20), ("mlp", 3, 3), ("conv", 3, 3)],
)
def test_semantic_extractor_matches_plain_layers(extractor, layers, inputs):
    sizes, rows = [4, 9], torch.tensor([0, 3, 4, 12, 3])
    semantic = Semantic(inputs, 12, Smc(extractor=extractor, layers=layers))
    x = h = torch.randn(13, inputs)
    for i, (weight, bias) in enumerate(zip(semantic.weights, semantic.biases, strict=True)):
        h = h.relu() if i else h
        if extractor == "conv":
            h = torch.cat([convolve(v.T[None], weight)[0].T for v in h.split(sizes)]) + bias
        else:
            h = h @ weight.T + bias
    taps = upload(Packing(sizes).taps(), CPU) if extractor == "conv" else None
    result, other = semantic(x, rows, taps), torch.randn(5, 12)
    torch.testing.assert_close(result.gram(), h[rows] @ h[rows].T)
    torch.testing.assert_close(result.dot(other), h[rows] @ other.T)


@given(st.integers(1, 30), st.integers(1, 9))
def test_pooling_keeps_the_last_partial_window(length, window):
    x = torch.randn(length, 3).half()
    assert torch.equal(max_pool(x, window), torch.stack([w.amax(0) for w in x.split(window)]))


def test_fast_products_match_plain_ones():
    a, b = torch.randn(200, 300, requires_grad=True), torch.randn(150, 300, requires_grad=True)
    results = []
    for product in (
        dot(a, b).sin().sum() + gram(a).sum(0)[3],
        (a @ b.T).sin().sum() + a.sum(0) @ a[3],
    ):
        results.append((product, *torch.autograd.grad(product, (a, b))))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-2)
