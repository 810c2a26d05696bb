"""Sending many small arrays to the device in one copy. Each copy costs a GPU a wait."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from boutline.core.arrays import Array
from boutline.nn.devices import autocast_format


class Parcel:
    """Arrays on their way to the device, however deep they lie in lists, tuples and dicts."""

    def __init__(self, contents: Any, device: torch.device) -> None:
        self._contents, found = contents, list[Any]()
        _each_part(contents, found.append)
        arrays = [part for part in found if isinstance(part, np.ndarray)]
        self._integers = [array for array in arrays if not _is_float(array)]
        self._floats = [array for array in arrays if _is_float(array)]
        self._border = 2 * sum(array.size for array in self._integers)
        size = self._border + sum(array.size for array in self._floats)
        # From memory that is not pinned, a copy would wait for all the GPU's earlier work.
        joined = torch.empty(size, dtype=torch.int32, pin_memory=device.type == "cuda")
        for group, place in zip((self._integers, self._floats), self._halves(joined), strict=True):
            if group:
                np.concatenate(group, axis=None, out=place.numpy())

        self.tensors = [part for part in found if isinstance(part, Tensor)]
        """The tensors among the contents, and then one that holds all the arrays."""
        self.tensors.append(joined.to(device, non_blocking=True))
        self.shapes = tuple(part.shape for part in found)

    def opened(self) -> Any:
        """The contents, with a tensor for each array.

        Integers arrive as int64. Floats arrive in the format that the network computes in.
        """
        whole, real = self._halves(self.tensors[-1])
        if self._floats and (dtype := autocast_format(real.device)):
            real = real.to(dtype)
        parts = {
            False: iter(whole.split_with_sizes([array.size for array in self._integers])),
            True: iter(real.split_with_sizes([array.size for array in self._floats])),
        }

        tensors = iter(self.tensors)

        def arrived(part: Array | Tensor) -> Tensor:
            if isinstance(part, Tensor):
                return next(tensors)
            return next(parts[_is_float(part)]).view(part.shape)

        return _each_part(self._contents, arrived)

    def _halves(self, joined: Tensor) -> tuple[Tensor, Tensor]:
        return joined[: self._border].view(torch.int64), joined[self._border :].view(torch.float32)


def upload(contents: Any, device: torch.device) -> Any:
    """`contents` with a tensor for each array."""
    return Parcel(contents, device).opened()


def _is_float(array: Array) -> bool:
    return array.dtype.kind == "f"


def _each_part(contents: Any, change: Callable[[Any], Any]) -> Any:
    """`contents` with each array and tensor changed."""
    if isinstance(contents, np.ndarray | Tensor):
        return change(contents)
    if isinstance(contents, dict):
        return {name: _each_part(part, change) for name, part in contents.items()}
    if not isinstance(contents, list | tuple):
        return contents
    changed = [_each_part(part, change) for part in contents]
    return type(contents)(*changed) if hasattr(contents, "_fields") else type(contents)(changed)
