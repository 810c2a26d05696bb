"""Sending many small arrays to the device in one copy. Each copy costs a GPU a wait."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from boutline.core.arrays import Array
from boutline.nn.devices import autocast_format


def upload(tables: Any, device: torch.device) -> Any:
    """`tables` with a tensor for each array, however deep they lie in lists and named tuples.

    Integers arrive as int64. Floats arrive in the format that the network computes in.
    """
    integers, floats = list[Array](), list[Array]()
    _each_array(tables, lambda array: (floats if _is_float(array) else integers).append(array))
    whole = np.concatenate([np.empty(0, int), *integers], axis=None, dtype=np.int64)
    real = np.concatenate([np.empty(0), *floats], axis=None, dtype=np.float32)
    sent = torch.from_numpy(np.concatenate([whole.view(np.int32), real.view(np.int32)]))
    sent = sent.to(device, non_blocking=True)

    sent_whole = sent[: 2 * len(whole)].view(torch.int64)
    sent_real = sent[2 * len(whole) :].view(torch.float32)
    if floats and (dtype := autocast_format(device)):
        sent_real = sent_real.to(dtype)
    parts = {
        False: iter(sent_whole.split_with_sizes([array.size for array in integers])),
        True: iter(sent_real.split_with_sizes([array.size for array in floats])),
    }
    return _each_array(tables, lambda array: next(parts[_is_float(array)]).view(array.shape))


def _is_float(array: Array) -> bool:
    return array.dtype.kind == "f"


def _each_array(tables: Any, change: Callable[[Array], Any]) -> Any:
    if isinstance(tables, np.ndarray):
        return change(tables)
    changed = [_each_array(part, change) for part in tables]
    return type(tables)(*changed) if hasattr(tables, "_fields") else changed
