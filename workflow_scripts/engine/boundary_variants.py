"""The ways of finding boundaries that UBoCo's tables compare."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from boutline.boundaries.settings import Parser


class BoundaryVariant(NamedTuple):
    method: str
    """`uboco` or `sboco`, or else a baseline that needs no training."""
    changes: Mapping[str, Any] = {}
    parser: Parser | None = None
    """If it is set, the network that `method` has trained is parsed again, in this way."""

    @property
    def is_trained(self) -> bool:
        return self.method in ("uboco", "sboco")


BOUNDARY_VARIANTS = {
    "nine-guesses": BoundaryVariant("nine-guesses"),
    "mean-spacing": BoundaryVariant("mean-spacing"),
    "no-model": BoundaryVariant("no-model"),
    "uboco-untrained": BoundaryVariant("uboco", {"epochs": 0}),
    "uboco": BoundaryVariant("uboco"),
    "uboco-threshold": BoundaryVariant("uboco", parser="threshold"),
    "uboco-maxima": BoundaryVariant("uboco", parser="maxima"),
    "uboco-unpadded": BoundaryVariant("uboco", parser="rtp-unpadded"),
    "sboco-rtp": BoundaryVariant("sboco", {"decoder.enabled": False}),
    "sboco-bce": BoundaryVariant("sboco", {"decoder.boco": 0}),
    "sboco": BoundaryVariant("sboco"),
}
