"""The one training loop. A method is a function that hands it stages in order."""

import json
import math
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from boutline.core import termination
from boutline.core.errors import InputError
from boutline.core.files import write_bytes
from boutline.core.parallel import stop_if_abandoned
from boutline.core.progress import note, with_progress
from boutline.nn.devices import keep_freed_memory, repeatable
from boutline.nn.uploads import upload

Loss = Tensor | Mapping[str, Tensor]
"""A loss, or its terms by name. Their sum is minimised, and each gets a curve in the history."""

Observer = Callable[[str, int, int], Mapping[str, float] | None]
"""Called with (stage, epochs done, epochs in all), before a stage and after each epoch.

What it returns joins the history. If that has a `merit`, the stage ends on its best weights.
"""

CHECKPOINT_SECONDS = 30.0
"""The least time between two checkpoints."""
CHECKPOINT_SHARE = 0.02
"""They take at most this share of the time, so a large network or a busy disk gets fewer."""


def one_cycle(done: float) -> float:
    """A factor for training from scratch: up for a fifth of the stage, and then down a cosine."""
    return min(0.1 + 4.5 * done, (1 + math.cos(math.pi * max(0, done - 0.2) / 0.8)) / 2)


@dataclass(frozen=True)
class Group:
    """Parameters that share a learning rate."""

    parameters: Sequence[nn.Parameter]
    rate: float
    factor: Callable[[float], float] = lambda done: 1.0
    """Multiplies the rate, given the share of the stage that is done."""


@dataclass(frozen=True)
class Stage[Batch]:
    name: str
    """It is unique within a fit. It also seeds the stage."""
    epochs: int
    batches: Callable[[np.random.Generator], Iterable[Batch]]
    """The batches of one epoch. Their arrays reach the loss as tensors on the device."""
    loss: Callable[[Batch, np.random.Generator], Loss]
    groups: Sequence[Group]
    weight_decay: float = 0.0
    optimiser: type[torch.optim.Adam] = torch.optim.Adam
    clip: float | None = None
    """Largest norm of the gradient."""
    after_epoch: Callable[[int], object] = lambda done: None
    """Called with the number of epochs done."""


@dataclass
class Trainer:
    """Runs stages on one network, and resumes from `checkpoint` to the same result.

    After a restart the method runs again from its top. Finished stages return at once, and as
    every epoch draws from its own seed, only the interrupted one needs its generators' states.
    """

    network: nn.Module
    seed: int
    dtype: torch.dtype = torch.float32
    checkpoint: Path | None = None
    observer: Observer | None = None
    generator: torch.Generator | None = None
    """What the losses draw from, if not torch's own. Networks that train at once each need one."""
    history: list[dict[str, Any]] = field(default_factory=list, init=False)
    """A row per epoch: stage, epoch, loss, and whatever `observer` returned."""

    def __post_init__(self) -> None:
        keep_freed_memory()
        self.device = next(self.network.parameters()).device
        self._memory: dict[str, Tensor] = {}
        self._best: dict[str, Tensor] = {}
        self._moments: dict[str, Tensor] = {}
        self._within: dict[str, Tensor] = {}
        self._terms: list[str] = []
        self._save_at, self._has_learnt = time.monotonic() + CHECKPOINT_SECONDS, False
        if self.checkpoint and self.checkpoint.exists():
            self._restore(self.checkpoint)

    def remember(self, key: str, compute: Callable[[], Tensor]) -> Tensor:
        """Compute something from the weights as they stand, once, and keep it across restarts."""
        if key not in self._memory:
            self._memory[key] = compute().to("cpu", copy=True)
        return self._memory[key]

    def run(self, stage: Stage[Any]) -> None:
        done = max((row["epoch"] for row in self._rows(stage)), default=-1)
        if done >= stage.epochs or not stage.epochs:
            return
        optimiser, self._has_learnt = self.optimiser(stage), True
        if done < 0:
            self._record(stage, 0, {})
        with repeatable(self.device), termination.postponed() if self.checkpoint else nullcontext():
            for epoch in with_progress(range(max(done, 0), stage.epochs), stage.name):
                losses = self.epoch(stage, epoch, optimiser)
                stage.after_epoch(epoch + 1)
                self._record(stage, epoch + 1, losses)
            if self._best:
                self.network.load_state_dict(self._best)
                self._best = {}
            if termination.is_asked():
                self._save()

    def update[Batch](
        self,
        stage: Stage[Batch],
        batch: Batch,
        rng: np.random.Generator,
        optimiser: torch.optim.Optimizer,
    ) -> Tensor:
        """Learn from one batch, and return the loss's terms. Nothing here waits for the device."""
        mixed = self.dtype != torch.float32
        with torch.autocast(self.device.type if mixed else "cpu", self.dtype, enabled=mixed):
            loss = stage.loss(upload(batch, self.device), rng)
        named = {"loss": loss} if isinstance(loss, Tensor) else loss
        self._terms, terms = list(named), torch.stack(list(named.values()))
        self.network.zero_grad()
        terms.sum().backward()
        if stage.clip:
            nn.utils.clip_grad_norm_(self.network.parameters(), stage.clip, foreach=True)
        optimiser.step()
        return terms.detach()

    def epoch[Batch](
        self, stage: Stage[Batch], epoch: int, optimiser: torch.optim.Optimizer
    ) -> dict[str, float]:
        """Returns the mean of the `loss`, and of each of its terms."""
        rng = np.random.default_rng([self.seed, zlib.crc32(stage.name.encode()), epoch])
        (self.generator or torch).manual_seed(int(rng.integers(2**63)))
        for group, options in zip(stage.groups, optimiser.param_groups, strict=True):
            options["lr"] = group.rate * group.factor(epoch / stage.epochs)
        self.network.train()
        batches, losses = iter(stage.batches(rng)), []
        if self._within:
            losses = list(self._within["losses"].to(self.device))
            deque(islice(batches, len(losses)), maxlen=0)
            rng.bit_generator.state = json.loads(self._within["numpy"].numpy().tobytes())
            # Another kind of device has another kind of generator, which keeps the epoch's seed.
            if self._within["torch"].shape == self._generator.get_state().shape:
                self._generator.set_state(self._within["torch"])
            self._within = {}
        for batch in batches:
            losses.append(self.update(stage, batch, rng, optimiser))
            if self.checkpoint and (termination.is_asked() or time.monotonic() >= self._save_at):
                state = list(json.dumps(rng.bit_generator.state).encode())
                within = {"losses": torch.stack(losses), "torch": self._generator.get_state()}
                self._save(optimiser, **within, numpy=torch.tensor(state, dtype=torch.uint8))
                termination.obey()
            stop_if_abandoned()
        means = torch.stack(losses).mean(0).tolist()
        last = epoch + 1 == stage.epochs  # no later loss would show what its last update did
        weights = self.network.state_dict().values() if last else ()
        if not (math.isfinite(sum(means)) and all(weight.isfinite().all() for weight in weights)):
            raise InputError(
                f"the loss became NaN or infinite in epoch {epoch + 1} of '{stage.name}', so no "
                "model was saved. Lower that stage's learning rate."
            )
        return {"loss": sum(means), **dict(zip(self._terms, means, strict=True))}

    @property
    def _generator(self) -> torch.Generator:
        if self.device.type == "cuda":
            return self.generator or torch.cuda.default_generators[self.device.index]
        return self.generator or torch.default_generator

    def optimiser(self, stage: Stage[Any]) -> torch.optim.Optimizer:
        """The optimiser with which a stage begins or goes on."""
        groups = [{"params": group.parameters, "lr": group.rate} for group in stage.groups]
        optimiser = stage.optimiser(groups, weight_decay=stage.weight_decay, fused=True)
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in self._moments.items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        self._moments = {}
        return optimiser

    def _rows(self, stage: Stage[Any]) -> list[dict[str, Any]]:
        return [row for row in self.history if row["stage"] == stage.name]

    def _record(self, stage: Stage[Any], epoch: int, values: dict[str, float]) -> None:
        self.network.eval()
        seen = (self.observer and self.observer(stage.name, epoch, stage.epochs)) or {}
        if "merit" in seen and all(
            seen["merit"] >= row.get("merit", -math.inf) for row in self._rows(stage)
        ):
            self._best = {key: value.clone() for key, value in self.network.state_dict().items()}
        self.history.append({"stage": stage.name, "epoch": epoch, **values, **seen})

    def save_finished(self) -> None:
        """Checkpoint the stages that have ended, unless the checkpoint has them already."""
        if self._has_learnt:
            self._save()
            self._has_learnt = False

    def _save(self, optimiser: torch.optim.Optimizer | None = None, **within: Tensor) -> None:
        """Write the checkpoint. Between stages there is no optimiser, and no place in an epoch."""
        if not (self.checkpoint and self.history):
            return
        start, state = time.monotonic(), optimiser.state_dict()["state"] if optimiser else {}
        parts = {
            "network": self.network.state_dict(),
            "moments": {f"{i}/{name}": state[i][name] for i in state for name in state[i]},
            "memory": self._memory,
            "best": self._best,
            "within": within,
        }
        tensors = {f"{p}:{k}": v.contiguous() for p in parts for k, v in parts[p].items()}
        notes = {"history": json.dumps(self.history), "terms": json.dumps(self._terms)}
        write_bytes(self.checkpoint, save(tensors, notes))
        took = time.monotonic() - start
        self._save_at = start + max(CHECKPOINT_SECONDS, took / CHECKPOINT_SHARE)

    def _restore(self, path: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {"network": {}, "moments": self._moments}
        parts |= {"memory": self._memory, "best": self._best, "within": self._within}
        try:
            with safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    part, name = key.split(":", 1)
                    parts[part][name] = file.get_tensor(key).clone()
                self.history = json.loads(file.metadata()["history"])
                self._terms = json.loads(file.metadata()["terms"])
        except SafetensorError:
            note(f"{path} is damaged, so training starts again.")
            return
        self.network.load_state_dict(parts["network"])
        note(f"Resuming '{self.history[-1]['stage']}' from {path}.")
