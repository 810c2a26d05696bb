import numpy as np
import pytest
import torch
import torch.nn.functional as F

from boutline.boundaries.fitting import pseudo_boundaries
from boutline.boundaries.losses import boco_loss, boco_pairs, decoder_loss
from boutline.boundaries.network import Convolutions, MaskedNorm, Network, band_of, similarities
from boutline.boundaries.settings import BoundarySettings

TINY = BoundarySettings.of(None, {"encoder.width": 16, "decoder.widths": [4, 8], "window": 20})


def drawn(cuts, known, gap):
    cuts, known = (torch.tensor([[c == "x" for c in text]]) for text in (cuts, known))
    positive, negative = boco_pairs(cuts, known, gap)
    return ["".join(".+-"[cell] for cell in row) for row in (positive + 2 * negative)[0].tolist()]


def test_loss_mask_equals_a_hand_drawn_one():
    assert drawn("...x....x.", "xxxxxxxxxx", gap=3) == [
        "+++.......",
        "+++.-.....",
        "+++.--....",
        "...+......",
        ".--.++++..",
        "..-.++++..",
        "....++++.-",
        "....++++.-",
        "........+.",
        "......--.+",
    ]


def test_no_pair_touches_or_spans_an_unannotated_step():
    assert drawn(".x....", "xxx.xx", gap=5) == [
        "+.-...",
        ".+....",
        "-.+...",
        "......",
        "....++",
        "....++",
    ]


def test_loss_by_hand():
    matrix = torch.tensor([[[1.0, 9, 5], [9, 2, 9], [7, 9, 3]]])
    known = torch.ones(1, 3, dtype=torch.bool)
    assert boco_loss(matrix, torch.tensor([[False, True, False]]), known, 2) == 6 - 2
    assert boco_loss(matrix, ~known, known, 2) == -6


def test_padding_changes_no_output_loss_gradient_or_statistic():
    mask = torch.arange(20) < torch.tensor([[20], [13], [1]])
    torch.manual_seed(0)
    x, results = torch.randn(3, 20, 5) + 3 * (torch.arange(20) > 6)[:, None], []
    for filler in (0.0, 50.0):
        torch.manual_seed(1)
        network = Network(5, TINY, decoder=True)
        matrices, logits = network(torch.where(mask[..., None], x, filler), mask)
        cuts = pseudo_boundaries(matrices, mask, TINY.parsing, np.random.default_rng(0))
        assert cuts.any() and not cuts[~mask].any()
        loss = boco_loss(matrices, cuts, mask, 8) + decoder_loss(logits, cuts, mask)
        loss.backward()
        gradients = [p.grad for p in network.parameters()]
        results.append([matrices, logits[mask], cuts, loss, *gradients, *network.buffers()])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("training", [True, False])
def test_amount_of_padding_changes_nothing(training):
    """The Mixer's window is fixed, so the rest is compared with a clip that has no padding."""
    torch.manual_seed(0)
    x, mask = torch.randn(2, 20, 5), (torch.arange(20) < 13).expand(2, -1)
    settings = TINY.changed({"encoder.mixers": 0, "parsing.reach": 3})
    padded = Network(5, settings, decoder=True).train(training)
    exact = Network(5, settings.changed({"window": 13}), decoder=True).train(training)
    exact.load_state_dict(padded.state_dict() | {"decoder.positions": exact.decoder.positions})
    matrices, logits = padded(x, mask)
    expected = exact(x[:, :13], mask[:, :13])
    torch.testing.assert_close(
        (matrices[:, :13, :13], logits[:, :13]), expected, atol=1e-4, rtol=1e-4
    )


def test_masked_norm_is_batch_norm_of_the_real_rows():
    torch.manual_seed(0)
    x, mask = torch.randn(3, 7, 4, requires_grad=True), torch.rand(3, 7) < 0.7
    norm, weights = MaskedNorm(4), torch.randn(int(mask.sum()), 4)
    ours = norm(x, mask)[mask]
    plain = F.batch_norm(x[mask], None, None, norm.weight, norm.bias, training=True)
    torch.testing.assert_close(ours, plain)
    inputs = [x, *norm.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, weights) for y in (ours, plain)))


def test_convolutions_equal_torchs():
    torch.manual_seed(0)
    branch, x = Convolutions(4, 3, dilation=2), torch.randn(2, 9, 4)
    expected = x.mT
    for depth, layer in enumerate(branch.layers):
        expected = F.batch_norm(F.gelu(expected) if depth else expected, None, None, training=True)
        weight = layer.weight.view(4, 3, 4).mT
        expected = F.conv1d(expected, weight, layer.bias, padding=2, dilation=2)
    torch.testing.assert_close(branch(x, torch.ones(2, 9, dtype=torch.bool)), expected.mT)


def test_matrices_are_standardised_cosines_with_a_one_sided_gradient():
    torch.manual_seed(0)
    codes, weights = torch.randn(2, 3, 6, 4, requires_grad=True), torch.randn(2, 3, 6, 6)
    cosines = F.cosine_similarity(codes.detach()[:, :, :, None], codes[:, :, None], dim=-1)
    ours, plain = similarities(codes, torch.ones(2, 6, dtype=torch.bool)), F.instance_norm(cosines)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(y, codes, weights) for y in (ours, plain)))


def test_band_by_hand():
    assert band_of(torch.arange(1, 10).view(1, 3, 3), 2).tolist() == [[[1, 2], [5, 6], [9, 0]]]


def test_the_papers_network_runs_on_another_device_with_its_stated_shapes():
    with torch.device("meta"):
        network = Network(2048, BoundarySettings.of("paper"), decoder=True)
        x, mask = torch.empty(32, 40, 2048), torch.ones(32, 40, dtype=torch.bool)
    assert network.encoder(x, mask).shape == (32, 64, 40, 48)
    matrices, logits = network(x, mask)
    (boco_loss(matrices, mask, mask, 8) + decoder_loss(logits, mask, mask)).backward()
    assert all(p.grad is not None for p in network.parameters())
