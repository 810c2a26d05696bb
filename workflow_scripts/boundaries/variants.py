"""The ways of finding boundaries that the tables compare."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from boutline.boundaries.settings import Method, Parser


@dataclass(frozen=True)
class Trained:
    method: Method
    changes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Reparsed:
    """The network of a trained variant, under another parser."""

    of: str
    parser: Parser


@dataclass(frozen=True)
class Baseline:
    """A function of baselines.py."""

    function: str


VARIANTS: dict[str, Trained | Reparsed | Baseline] = {
    "nine-guesses": Baseline("nine_guesses"),
    "mean-spacing": Baseline("mean_spacing"),
    "no-model": Baseline("no_model"),
    "uboco-untrained": Trained("uboco", {"epochs": 0}),
    "uboco": Trained("uboco"),
    "uboco-threshold": Reparsed("uboco", "threshold"),
    "uboco-maxima": Reparsed("uboco", "maxima"),
    "uboco-unpadded": Reparsed("uboco", "rtp-unpadded"),
    "sboco-rtp": Trained("sboco", {"decoder.enabled": False}),
    "sboco-bce": Trained("sboco", {"decoder.boco": 0}),
    "sboco": Trained("sboco"),
}
