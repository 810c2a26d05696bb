"""The encoder, its similarity matrices, and SBoCo's decoder.

Tensors are (batch, time, channels), so that a convolution in time is one matrix product.
`mask` is (batch, time), true on real steps: padding reaches no statistic and no real step.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.boundaries.settings import BoundarySettings, DecoderSettings, EncoderSettings

EPSILON = 1e-5


class MaskedNorm(nn.Module):
    """Batch normalisation over the real cells alone. Padding comes out as zero."""

    mean: Tensor
    variance: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        real = mask.reshape(-1, 1).float()
        rows = x.flatten(0, -2).float()
        mean = (rows * real).sum(0) / real.sum() if self.training else self.mean
        centred = (rows - mean) * real
        variance = (centred * centred).sum(0) / real.sum() if self.training else self.variance
        if self.training:
            self.mean.lerp_(mean.detach(), 0.1)
            self.variance.lerp_(variance.detach(), 0.1)
        scale = self.weight * (variance + EPSILON).rsqrt()
        return torch.addcmul(real * self.bias, centred, scale).to(x.dtype).view(x.shape)


class Convolutions(nn.Module):
    """Three times (batch norm, convolution in time), with GELU between."""

    def __init__(self, width: int, taps: int, dilation: int = 1) -> None:
        super().__init__()
        self.shifts = range(0, taps * dilation, dilation)
        self.norms = nn.ModuleList(MaskedNorm(width) for _ in range(3))
        self.layers = nn.ModuleList(nn.Linear(taps * width, width) for _ in range(3))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        length, margin = x.shape[1], self.shifts[-1] // 2
        for depth, (norm, layer) in enumerate(zip(self.norms, self.layers, strict=True)):
            x = norm(F.gelu(x) if depth else x, mask)
            if margin:
                x = F.pad(x, (0, 0, margin, margin))
                x = torch.cat([x[:, shift : shift + length] for shift in self.shifts], -1)
            x = layer(x)
        return x


def _mlp(width: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


class Mixer(nn.Module):
    def __init__(self, width: int, window: int) -> None:
        super().__init__()
        self.time_norm, self.time = nn.LayerNorm(width), _mlp(window, width // 2)
        self.channel_norm, self.channel = nn.LayerNorm(width), _mlp(width, 2 * width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x + self.time((self.time_norm(x) * mask[..., None]).mT.contiguous()).mT
        return x + self.channel(self.channel_norm(x))


class Encoder(nn.Module):
    """Four branches, which see 1, 7, 19 and all steps of a window."""

    def __init__(self, features: int, window: int, settings: EncoderSettings) -> None:
        super().__init__()
        width, self.groups = settings.width, settings.groups
        self.stem = nn.Linear(features, width)
        self.point = Convolutions(width, 1)
        self.near = Convolutions(width, 3)
        self.far = Convolutions(width, 3, dilation=2)
        self.mixers = nn.ModuleList(Mixer(width, window) for _ in range(settings.mixers))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """(batch, time, features) to (batch, 4 × groups, time, width / groups)."""
        mixed = stem = F.gelu(self.stem(x))
        point = stem + self.point(stem, mask)
        near = stem + self.near(stem, mask)
        far = near + self.far(F.gelu(near), mask)
        for mixer in self.mixers:
            mixed = mixer(mixed, mask)
        branches = (point, near, far, self.norm(mixed))
        return torch.cat([b.unflatten(-1, (self.groups, -1)).transpose(1, 2) for b in branches], 1)


def similarities(codes: Tensor, mask: Tensor) -> Tensor:
    """(batch, channels, time, time): cosines, each matrix standardised over its real cells.

    The gradient flows through one side of each product only.
    """
    with torch.autocast("cuda" if codes.is_cuda else "cpu", enabled=False):
        codes, real = codes.float(), mask[:, None, :, None].float()
        unit = codes * (((codes * codes).sum(-1, keepdim=True) + 1e-12).rsqrt() * real)
        cosines, cells = unit.detach() @ unit.mT, real * real.mT
        count = cells.sum((2, 3), keepdim=True)
        centred = (cosines - cosines.sum((2, 3), keepdim=True) / count) * cells
        return centred * ((centred * centred).sum((2, 3), keepdim=True) / count + EPSILON).rsqrt()


class MatrixConvolution(nn.Module):
    """A convolution over (batch, time, time, channels), then batch norm."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__()
        self.layer = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
        self.norm = MaskedNorm(outputs)

    def forward(self, x: Tensor, cells: Tensor) -> Tensor:
        return self.norm(self.layer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1), cells)


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = MatrixConvolution(inputs, outputs, 3)
        self.second = MatrixConvolution(outputs, outputs, 3)
        self.skip = None if inputs == outputs else MatrixConvolution(inputs, outputs, 1)

    def forward(self, x: Tensor, cells: Tensor) -> Tensor:
        change = self.second(self.first(x, cells).relu(), cells)
        return (change + (self.skip(x, cells) if self.skip else x)).relu()


class BoundaryDecoder(nn.Module):
    """A ResNet of stride 1 over the matrices, then a transformer along its diagonal."""

    def __init__(self, channels: int, window: int, settings: DecoderSettings) -> None:
        super().__init__()
        widths = [width for width in settings.widths for _ in range(settings.blocks)]
        width = widths[-1]
        self.stem = MatrixConvolution(channels, widths[0], 3)
        self.blocks = nn.ModuleList(Residual(*pair) for pair in pairwise([widths[0], *widths]))
        self.positions = nn.Parameter(torch.zeros(window, width))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, settings.heads, 4 * width, 0.0, batch_first=True, norm_first=True
            )
            for _ in range(settings.layers)
        )
        self.head = nn.Linear(width, 1)
        nn.init.constant_(self.head.bias, -2.0)  # few steps are boundaries

    def forward(self, matrices: Tensor, mask: Tensor) -> Tensor:
        """(batch, channels, time, time) to a logit per step, (batch, time)."""
        cells = mask[:, :, None] & mask[:, None]
        x = self.stem(matrices.permute(0, 2, 3, 1).contiguous(), cells).relu()
        for block in self.blocks:
            x = block(x, cells)
        x = x.diagonal(dim1=1, dim2=2).mT + self.positions
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=~mask)
        return self.head(x)[..., 0].float()


class Network(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, features: int, settings: BoundarySettings, decoder: bool) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.encoder = Encoder(features, settings.window, settings.encoder)
        channels = 4 * settings.encoder.groups
        self.decoder = (
            BoundaryDecoder(channels, settings.window, settings.decoder) if decoder else None
        )

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor | None]:
        """The mean similarity matrix (batch, time, time), and the decoder's logits, if any."""
        matrices = similarities(self.encoder((x - self.centre) / self.spread, mask), mask)
        return matrices.mean(1), self.decoder(matrices, mask) if self.decoder else None


def band_of(matrices: Tensor, width: int) -> Tensor:
    """(batch, time, time) to (batch, time, width): cell [t, t + d] at [t, d], zero past the end."""
    return F.pad(matrices, (0, width - 1)).unfold(2, width, 1).diagonal(dim1=1, dim2=2).mT
