"""Sending many small arrays to the device in one copy. Each copy costs a GPU a wait."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import Array
from boutline.nn.devices import autocast_format


def upload(contents: Any, device: torch.device) -> Any:
    """`contents` with a tensor for each array, however deep they lie in lists, tuples and dicts.

    Integers arrive as int64. Floats arrive in the format that the network computes in.
    """
    integers, floats = list[Array](), list[Array]()
    _each_array(contents, lambda array: (floats if _is_float(array) else integers).append(array))
    border = 2 * sum(array.size for array in integers)

    def halves(joined: Tensor) -> tuple[Tensor, Tensor]:
        return joined[:border].view(torch.int64), joined[border:].view(torch.float32)

    # From memory that is not pinned, a copy would wait for all the GPU's earlier work.
    size = border + sum(array.size for array in floats)
    joined = torch.empty(size, dtype=torch.int32, pin_memory=device.type == "cuda")
    for group, place in zip((integers, floats), halves(joined), strict=True):
        if group:
            np.concatenate(group, axis=None, out=place.numpy())

    whole, real = halves(joined.to(device, non_blocking=True))
    if floats and (dtype := autocast_format(device)):
        real = real.to(dtype)
    parts = {
        False: iter(whole.split_with_sizes([array.size for array in integers])),
        True: iter(real.split_with_sizes([array.size for array in floats])),
    }
    return _each_array(contents, lambda array: next(parts[_is_float(array)]).view(array.shape))


def _is_float(array: Array) -> bool:
    return array.dtype.kind == "f"


def _each_array(contents: Any, change: Callable[[Array], Any]) -> Any:
    if isinstance(contents, np.ndarray):
        return change(contents)
    if isinstance(contents, dict):
        return {name: _each_array(part, change) for name, part in contents.items()}
    if not isinstance(contents, list | tuple):
        return contents
    changed = [_each_array(part, change) for part in contents]
    return type(contents)(*changed) if hasattr(contents, "_fields") else type(contents)(changed)
