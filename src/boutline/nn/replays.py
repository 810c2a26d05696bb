"""Recording an update as a CUDA graph, and replaying it on later batches of the same shapes.

The networks are so small that launching an operation takes longer than a GPU needs to run it.
A replay launches all of an update's hundreds at once, and gives the very same numbers.
"""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from boutline.nn.uploads import Parcel

MOST_RECORDINGS = 64
"""Each holds a batch in the GPU's memory. Batches of further shapes are learnt as usual."""


class Recorded(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    """Where the graph reads its batch."""
    result: Tensor


class Replays:
    """The recorded updates of one stage."""

    def __init__(self, optimiser: torch.optim.Optimizer) -> None:
        self.optimiser = optimiser
        self.recorded: dict[Hashable, Recorded] = {}
        self._seen: set[Hashable] = set()
        self._memory = torch.cuda.graph_pool_handle()  # One graph runs at a time, so all share it.
        torch.cuda.empty_cache()  # Nothing else hands back that of earlier stages.

    def run(self, learn: Callable[[Parcel], Tensor], batch: Parcel) -> Tensor:
        """What `learn(batch)` does and returns.

        A shape is recorded when it comes for the second time. By then the optimiser has its state,
        and the libraries have set themselves up.
        """
        shapes = batch.shapes
        if shapes not in self.recorded:
            if shapes not in self._seen or len(self.recorded) >= MOST_RECORDINGS:
                self._seen.add(shapes)
                return learn(batch)
            self.recorded[shapes] = self._record(learn, batch)
        graph, inputs, result = self.recorded[shapes]
        for place, tensor in zip(inputs, batch.tensors, strict=True):
            place.copy_(tensor)
        graph.replay()
        return result.clone()

    def _record(self, learn: Callable[[Parcel], Tensor], batch: Parcel) -> Recorded:
        """Nothing is computed while it is recorded."""
        batch.tensors = [tensor.clone() for tensor in batch.tensors]  # Later ones overwrite them.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(_recording_stream(batch.tensors[-1].device)):
            self._declare_capturable(True)
            graph.capture_begin(self._memory, capture_error_mode="thread_local")
            try:
                return Recorded(graph, batch.tensors, learn(batch))
            finally:
                graph.capture_end()
                self._declare_capturable(False)

    def _declare_capturable(self, capturable: bool) -> None:
        """Fused Adam computes the same either way, but complains unless this tells the truth."""
        for options in self.optimiser.param_groups:
            options["capturable"] = capturable


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """The default stream cannot be recorded, and cuBLAS keeps memory for every other one."""
    return torch.cuda.Stream(device)
