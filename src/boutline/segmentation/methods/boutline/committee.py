"""What the `boutline` method predicts with: small networks and trees that vote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from boutline.data.labels import UNANNOTATED, Labels
from boutline.nn.devices import one_thread
from boutline.segmentation.card import Card
from boutline.segmentation.methods.boutline.network import Dilated
from boutline.segmentation.methods.forest.trees import Trees
from boutline.segmentation.step_inputs import StepInputs

DOUBT = 0.01
"""This much is shared among the classes of each member's vote, so that no member has a veto."""


@dataclass(frozen=True, eq=False)
class Committee:
    """Members that see the context of a step, and one that sees only the rows around a row."""

    name = "committee"

    inputs: StepInputs
    networks: Sequence[Dilated]
    trees: Trees | None
    close_up: Dilated | None = None
    """The network of rows."""
    trust: Tensor | None = None
    """(classes,): the close-up's share of the vote. Without it, votes are for steps."""

    @one_thread()
    def probabilities(self, features: Tensor, window: int) -> Tensor:
        if self.trust is None:
            steps = self.inputs(features, window)
            return self.in_context(steps, self.ask_trees(steps))
        return blend(*self.both_views(features, window), self.trust)

    def both_views(self, features: Tensor, window: int) -> tuple[Tensor, Tensor]:
        """(rows, classes) votes: in context, with straight lines between steps, and close up."""
        steps = self.inputs(features, window)
        votes = self.in_context(steps, self.ask_trees(steps)).T[None]
        wide = nn.functional.interpolate(votes, scale_factor=window, mode="linear")
        return wide[0].T[: len(features)], self.ask_close_up(features)

    def in_context(self, steps: Tensor, tree_votes: Tensor | None) -> Tensor:
        """(steps, classes): the members' geometric mean. Training asks the trees only once."""
        members = [network.probabilities(steps) for network in self.networks]
        votes = torch.stack(members if tree_votes is None else [*members, tree_votes])
        return _doubted(votes).log().mean(0).softmax(1)

    def ask_trees(self, steps: Tensor) -> Tensor | None:
        return self.trees.probabilities(steps, 1) if self.trees else None

    def ask_close_up(self, features: Tensor) -> Tensor:
        """(rows, classes). With no close-up, all classes get the same vote."""
        if not self.close_up:
            return torch.ones(len(features), self.networks[0].last.out_features).softmax(1)
        return _doubted(self.close_up.probabilities(self.inputs.rows(features))) / (1 + DOUBT)

    def state_dict(self) -> dict[str, Tensor]:
        parts = {
            "inputs": vars(self.inputs),
            "networks": nn.ModuleList(self.networks).state_dict(),
            "trees": self.trees.state_dict() if self.trees else {},
            "close_up": self.close_up.state_dict() if self.close_up else {},
        }
        state = {f"{part}.{key}": value for part in parts for key, value in parts[part].items()}
        return state if self.trust is None else state | {"trust": self.trust}

    @classmethod
    def load(cls, weights: Mapping[str, Tensor], card: Card, device: torch.device) -> Self:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}

        networks: list[Dilated] = []
        while state := part(f"networks.{len(networks)}."):
            networks.append(Dilated.of(state).to(device))
        trees = Trees.load(nodes, card, device) if (nodes := part("trees.")) else None
        close_up = Dilated.of(state).to(device) if (state := part("close_up.")) else None
        return cls(StepInputs(**part("inputs.")), networks, trees, close_up, weights.get("trust"))


def blend(wide: Tensor, close: Tensor, trust: Tensor) -> Tensor:
    """The geometric mean of two (time, classes) votes, of which `close` has the share `trust`."""
    return torch.lerp(wide.log(), close.log(), trust).softmax(1)


def earned_trust(
    views: Sequence[tuple[Tensor, Tensor]], labels: Sequence[Labels], classes: int
) -> Tensor:
    """(classes,): the close-up's share in the mix of `both_views` that best fits held-out `labels`.

    It is the least-squares solution. Where both views are right throughout, the close-up gets all
    the trust, since it cannot have learnt how long bouts last or in which order they come.
    """
    along, spread = torch.ones(classes), torch.ones(classes)
    for (wide, close), known in zip(views, labels, strict=True):
        rows = torch.from_numpy(known != UNANNOTATED)
        truth = nn.functional.one_hot(torch.tensor(known)[rows].long(), classes)
        gap, miss = close[rows] - wide[rows], truth - wide[rows]
        along, spread = along + (gap * miss).sum(0), spread + gap.square().sum(0)
    return (along / spread).clamp(0, 1)


def _doubted(votes: Tensor) -> Tensor:
    return votes + DOUBT / votes.shape[-1]
