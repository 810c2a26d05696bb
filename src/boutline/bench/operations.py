"""Counting what an update asks of the device. A GPU idles between small operations and copies."""

from collections import Counter
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode

FREE = ("empty", "new_empty", "_unsafe_view", "_record_function", "promote_types")
"""Operations whose names begin like this launch nothing, and nor does a view."""
UPLOAD = "lift_fresh"
"""It marks a tensor that is made from data on the host, on any device."""


class Operations(TorchDispatchMode):
    """Within `with`, it counts by name the operations that torch dispatches."""

    def __init__(self) -> None:
        super().__init__()
        self.by_name: Counter[str] = Counter()
        self.uploads = 0
        """Those beside the batch's own."""
        self.shapes: list[tuple[int, ...]] = []
        """The shape of each operation's result."""

    def __torch_dispatch__(
        self, operation: Any, types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        name, result = operation.__name__, operation(*arguments, **options or {})
        self.uploads += name.startswith(UPLOAD)
        if not (operation.is_view or name.startswith(FREE)):
            self.by_name[name] += 1
            self.shapes.append(tuple(getattr(result, "shape", ())))
        return result
