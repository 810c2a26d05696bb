"""What the `boutline` method predicts with: networks and trees that vote, and a decoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from boutline.data.recording import Array, Labels
from boutline.segmentation.decoder import Decoder
from boutline.segmentation.dilated import Dilated, Inputs
from boutline.segmentation.trees import Trees

DOUBT = 0.01
"""Shared among the classes of each vote, so that no member has a veto."""


@dataclass(frozen=True, eq=False)
class Committee:
    inputs: Inputs
    networks: Sequence[Dilated]
    trees: Trees | None
    decoder: Decoder

    def probabilities(self, features: Tensor, window: int) -> Tensor:
        """(steps, classes) for one recording's standardised (time, dim) features."""
        steps = self.inputs(features, window)
        return torch.from_numpy(self.vote(steps, self.ask_trees(steps)))

    def ask_trees(self, steps: Tensor) -> Tensor | None:
        return self.trees.probabilities(steps, 1) if self.trees else None

    def vote(self, steps: Tensor, trees: Tensor | None) -> Array:
        """The geometric mean of the members. The trees' part is given, as training reuses it."""
        members = [network.scores(steps).exp() for network in self.networks]
        votes = torch.stack(members if trees is None else [*members, trees])
        mean = (votes + DOUBT / votes.shape[2]).log().mean(0).numpy()
        mean[:, self.decoder.shares == 0] = -np.inf
        return self.decoder.balanced(torch.from_numpy(mean).softmax(1).numpy())

    def decode(self, votes: Array) -> Labels:
        return self.decoder.decode([votes])[0]

    def state_dict(self) -> dict[str, Tensor]:
        parts: dict[str, Mapping[str, Tensor | Array]] = {
            "inputs": vars(self.inputs),
            "networks": nn.ModuleList(self.networks).state_dict(),
            "trees": self.trees.arrays if self.trees else {},
            "decoder": self.decoder.arrays(),
        }
        return {f"{p}.{key}": torch.as_tensor(v) for p in parts for key, v in parts[p].items()}

    @classmethod
    def of(cls, weights: Mapping[str, Array], device: torch.device) -> "Committee":
        def part(prefix: str) -> dict[str, Array]:
            return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}

        def tensors(prefix: str) -> dict[str, Tensor]:
            return {key: torch.from_numpy(value) for key, value in part(prefix).items()}

        networks: list[Dilated] = []
        while own := tensors(f"networks.{len(networks)}."):
            (channels, inputs), classes = own["first.weight"].shape, len(own["last.bias"])
            layers = sum(key.startswith("norms.") for key in own) // 2
            networks.append(Dilated(inputs, channels, layers, classes).to(device))
            networks[-1].load_state_dict(own)
        trees = Trees(arrays) if (arrays := part("trees.")) else None
        return cls(Inputs(**tensors("inputs.")), networks, trees, Decoder.of(part("decoder.")))
