"""Matrix products, where nearly all of training's time goes."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from boutline.nn.devices import autocast_format, cpu_has_bf16

ONEDNN = (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
    and cpu_has_bf16()
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
"""MKL leaves an AMD's AVX-512, which always comes with bf16, unused. Elsewhere it is faster."""
LARGE = 1 << 22
"""Multiplications from which a product repays a kernel compiled for its shape."""


def products_are_slow(device: torch.device, dtype: torch.dtype) -> bool:
    return device.type == "cpu" and dtype != torch.bfloat16 and not ONEDNN


def uniform(fan_in: int, *shape: int) -> nn.Parameter:
    """Weights for a product, drawn as torch's linear layers draw theirs."""
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))


def dot(a: Tensor, b: Tensor) -> Tensor:
    """A Bᵀ. In fp32, a large one goes through oneDNN on a CPU where that is faster."""
    plain = (
        a.is_cpu and a.dtype == b.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    )
    if ONEDNN and plain and a.numel() * len(b) >= LARGE:
        product: Tensor = _OneDnnDot.apply(a, b)
        return product
    return F.linear(a, b)


def gram(x: Tensor) -> Tensor:
    """X Xᵀ, whose gradient takes one product where autograd would take two."""
    product: Tensor = _Gram.apply(x)
    return product


def lowered(weights: Sequence[Tensor]) -> Sequence[Tensor]:
    """`weights` in the format of the products, in one operation where autocast takes one each."""
    dtype = autocast_format(weights[0].device)
    result: Sequence[Tensor] = _CastAll.apply(dtype, *weights) if dtype else weights
    return result


class _CastAll(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dtype: torch.dtype, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.dtype = tensors[0].dtype
        return _copies(tensors, dtype)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_copies(grads, ctx.dtype)


def _copies(tensors: tuple[Tensor, ...], dtype: torch.dtype) -> tuple[Tensor, ...]:
    copies = tuple(torch.empty_like(tensor, dtype=dtype) for tensor in tensors)
    torch._foreach_copy_(copies, tensors)
    return copies


class _OneDnnDot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Any:
        ctx.save_for_backward(a, b)
        return torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (a, b), (for_a, for_b) = ctx.saved_tensors, ctx.needs_input_grad
        return dot(grads[0], b.T) if for_a else None, dot(grads[0].T, a.T) if for_b else None


class _Gram(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        product = dot(x, x)
        ctx.save_for_backward(x.to(product.dtype))
        return product

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return dot(grads[0] + grads[0].T, ctx.saved_tensors[0].T)
