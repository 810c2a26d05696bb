"""What the `boutline` method predicts with: small networks and trees that vote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from boutline.core.arrays import Array
from boutline.nn.packing import Packing
from boutline.segmentation.card import Card
from boutline.segmentation.methods.forest.trees import Trees
from boutline.segmentation.step_inputs import StepInputs

DOUBT = 0.01
"""This much is shared among the classes of each member's vote, so that no member has a veto."""


class Dilated(nn.Module):
    """Residual layers of three taps, 1, 2, 4, ... steps apart."""

    def __init__(self, inputs: int, channels: int, layers: int, classes: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, channels), nn.Linear(channels, classes)
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(layers))
        self.layers = nn.ModuleList(nn.Linear(3 * channels, channels) for _ in range(layers))

    def forward(self, x: Tensor, packing: Packing, dropout: float = 0) -> Tensor:
        """(rows, classes) log-probabilities. `dropout` hides channels for a whole sequence."""
        x = self.first(x).relu()
        for i, (norm, layer) in enumerate(zip(self.norms, self.layers, strict=True)):
            taps = packing.find(packing.owner, packing.time[:, None] + 2**i * np.arange(-1, 2))
            around = norm(x).to(x.dtype).index_select(0, packing.tensor(taps.ravel()))
            x = x + drop_channels(layer(around.view(len(x), -1)).relu(), packing, dropout)
        scores: Tensor = self.last(x).float().log_softmax(1)
        return scores

    @torch.no_grad()
    def scores(self, steps: Tensor) -> Tensor:
        """(steps, classes) log-probabilities of one recording, on the host."""
        weight = self.first.weight
        return self.forward(steps.to(weight), Packing([len(steps)], weight.device)).cpu()


def drop_channels(x: Tensor, packing: Packing, share: float) -> Tensor:
    if not share:
        return x
    kept = nn.functional.dropout(x.new_ones(len(packing.lengths), x.shape[1]), share)
    return x * kept.index_select(0, packing.tensor(packing.owner))


@dataclass(frozen=True, eq=False)
class Committee:
    name = "committee"

    inputs: StepInputs
    networks: Sequence[Dilated]
    trees: Trees | None

    def probabilities(self, features: Tensor, window: int) -> Tensor:
        steps = self.inputs(features, window)
        return torch.from_numpy(self.vote(steps, self.ask_trees(steps)))

    def ask_trees(self, steps: Tensor) -> Tensor | None:
        return self.trees.probabilities(steps, 1) if self.trees else None

    def vote(self, steps: Tensor, tree_votes: Tensor | None) -> Array:
        """(steps, classes): the members' geometric mean. Training asks the trees only once."""
        members = [network.scores(steps).exp() for network in self.networks]
        votes = torch.stack(members if tree_votes is None else [*members, tree_votes])
        return (votes + DOUBT / votes.shape[2]).log().mean(0).softmax(1).numpy()

    def state_dict(self) -> dict[str, Tensor]:
        parts = {
            "inputs": vars(self.inputs),
            "networks": nn.ModuleList(self.networks).state_dict(),
            "trees": self.trees.state_dict() if self.trees else {},
        }
        return {f"{part}.{key}": value for part in parts for key, value in parts[part].items()}

    @classmethod
    def load(cls, weights: Mapping[str, Tensor], card: Card, device: torch.device) -> Self:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}

        networks: list[Dilated] = []
        while state := part(f"networks.{len(networks)}."):
            channels, inputs = state["first.weight"].shape
            layers = sum(key.startswith("norms.") for key in state) // 2
            networks.append(Dilated(inputs, channels, layers, len(card.classes)).to(device))
            networks[-1].load_state_dict(state)
        trees = Trees.load(nodes, card, device) if (nodes := part("trees.")) else None
        return cls(StepInputs(**part("inputs.")), networks, trees)
