"""A trained UBoCo or SBoCo network, applied to recordings of any length."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from scipy.special import expit, logit

from boutline.boundaries.events import Boundaries
from boutline.boundaries.network import Network, band_of
from boutline.boundaries.parsing import (
    kernel_scores,
    parse_maxima,
    parse_recursively,
    parse_threshold,
)
from boutline.boundaries.settings import BoundaryMethod, BoundarySettings, Parser
from boutline.boundaries.steps import Steps, real_steps, stacked, window_starts
from boutline.core.arguments import as_path
from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.core.model_folder import CARD, load_model, save_model
from boutline.core.settings import Section
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.metrics.boundaries import Truth, count
from boutline.nn.devices import choose_device, repeatable

KIND = "boundaries"
THRESHOLDS = (0.01, 0.02, 0.03, *np.arange(1, 20) / 20)
TUNING_STEPS = 2
"""The tolerance at which thresholds are chosen: 5% of a ten-second clip."""


class BoundaryCard(Section):
    """What a model folder says besides its weights."""

    method: BoundaryMethod
    settings: BoundarySettings
    recipe: Recipe
    seed: int
    step: float | None
    """Seconds per step, or None if the training recordings stated no rate."""
    rows: int = Field(default=1, ge=1)
    """Rows per step, where either the model or a recording has no rate."""
    labelled: tuple[str, ...] = ()
    """The recordings whose annotations were used."""

    def steps(self, recording: Recording) -> Steps:
        return Steps.of(recording, self.step, self.rows)

    def network(self) -> Network:
        decoder = self.method == "sboco" and self.settings.decoder.enabled
        return Network(self.recipe.width, self.settings, decoder)


class SavedCard(BoundaryCard):
    """The same, with what training found."""

    thresholds: dict[Parser, Annotated[float, Field(gt=0, lt=1)]]
    history: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Scan:
    """What the network makes of one recording, ready for any parser."""

    name: str
    steps: Steps
    band: Array
    """(steps, window): the mean similarity of steps t and t + d, NaN if no window holds both."""
    logits: Array | None
    """(steps,), from the decoder."""


@dataclass(eq=False)
class BoundaryModel:
    card: BoundaryCard
    network: Network
    thresholds: dict[Parser, float] = field(default_factory=dict)
    """By parser, the probability that a boundary must pass. It is 0.5 until tuned."""
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def parser(self) -> Parser:
        return "decoder" if self.network.decoder else "rtp"

    def find(
        self, recordings: Iterable[Recording], parser: Parser | None = None
    ) -> dict[str, Boundaries]:
        """The boundaries of each recording, by name."""
        return {scan.name: self.parse(scan, parser) for scan in self.scan(recordings)}

    def scan(self, recordings: Iterable[Recording]) -> Iterator[Scan]:
        """Run the network. Short recordings share batches, and long ones span several."""
        group: list[Recording] = []
        for recording in recordings:
            if (width := recording.features.shape[1]) != self.card.recipe.width:
                cause = f"{width} features per row, but the model takes {self.card.recipe.width}"
                raise InputError(cause, recording.name)
            group.append(recording)
            if sum(map(len, group)) >= self.card.settings.batch * self.card.settings.window:
                yield from self._scan_together(group)
                group = []
        yield from self._scan_together(group)

    def parse(
        self,
        scan: Scan,
        parser: Parser | None = None,
        *,
        threshold: float | None = None,
        detail: float = 0.0,
    ) -> Boundaries:
        """Boundaries in seconds. Each unit of `detail` halves T2, or the threshold's odds."""
        parser, settings = parser or self.parser, self.card.settings.parsing
        band = np.nan_to_num(scan.band[:, : 2 * settings.reach + 1])
        if parser in ("rtp", "rtp-unpadded"):
            settings = settings.model_copy(update={"contrast": settings.contrast / 2**detail})
            found = parse_recursively(band, settings, padding=parser == "rtp")
        else:
            scores = scan.logits if parser == "decoder" else kernel_scores(band, settings.reach)
            if scores is None:
                raise InputError("this model has no decoder")
            least = logit(threshold or self.thresholds.get(parser, 0.5)) - detail * np.log(2)
            found = (parse_threshold if parser == "threshold" else parse_maxima)(scores, least)
            if parser == "decoder":
                found = Boundaries(found.times, expit(found.strengths), found.levels)
        return found.timed(scan.steps.centres(found.times))

    def tune(
        self, scans: Sequence[Scan], truths: Mapping[str, Truth], parser: Parser | None = None
    ) -> float:
        """Choose a parser's threshold on held-out recordings, and return its F1 there."""
        parser = parser or self.parser
        truths = {scan.name: truths[scan.name] for scan in scans}
        seconds = TUNING_STEPS * scans[0].steps.seconds
        lenient = {s.name: self.parse(s, parser, threshold=THRESHOLDS[0]) for s in scans}

        def f1(threshold: float) -> float:
            least = threshold if parser == "decoder" else logit(threshold)
            found = {name: b.times[b.strengths > least] for name, b in lenient.items()}
            return count(truths, found, seconds=seconds).f1

        best, self.thresholds[parser] = max((f1(t), float(t)) for t in THRESHOLDS)
        return best

    def save(self, folder: Path | str) -> None:
        card = self.card.model_dump(mode="json")
        card |= {"thresholds": self.thresholds, "history": self.history}
        weights = {key: value.cpu().numpy() for key, value in self.network.state_dict().items()}
        save_model(folder, KIND, card, weights)

    @classmethod
    def load(cls, folder: Path | str, device: str = "auto") -> BoundaryModel:
        folder = as_path("model", folder, "a model or the path of its folder")
        values, weights, _ = load_model(folder, KIND)
        card = SavedCard.parse(values, folder / CARD)
        network = card.network()
        try:
            network.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
        except RuntimeError as error:
            raise InputError(f"the weights do not fit {CARD}", folder) from error
        return cls(card, network.to(choose_device(device)), card.thresholds, card.history)

    def _scan_together(self, recordings: Sequence[Recording]) -> Iterator[Scan]:
        """Blend overlapping windows, each counting most at its middle."""
        window = self.card.settings.window
        all_steps = [self.card.steps(recording) for recording in recordings]
        outputs = self._outputs(
            steps.features[start : start + window]
            for steps in all_steps
            for start in window_starts(len(steps), window)
        )
        taper = torch.hann_window(window + 2, periodic=False)[1:-1]
        weight = band_of(torch.outer(taper, taper)[None], window)[0].numpy()
        for recording, steps in zip(recordings, all_steps, strict=True):
            length = len(steps)
            band, weights = np.zeros((2, max(length, window), window), np.float32)
            logits = np.zeros(len(band), np.float32)
            for start in window_starts(length, window):
                cells, scores = next(outputs)
                band[start : start + window] += weight * cells
                weights[start : start + window] += weight
                logits[start : start + window] += weight[:, 0] * scores
            weights[weights == 0] = np.nan
            band /= weights
            logits = (logits / weights[:, 0])[:length]
            yield Scan(
                recording.name, steps, band[:length], logits if self.network.decoder else None
            )

    def _outputs(self, windows: Iterator[Array]) -> Iterator[tuple[Array, Array]]:
        """Each window's band and logits. With no decoder, the logits are zero."""
        window, device = self.card.settings.window, self.network.centre.device
        while pieces := list(islice(windows, self.card.settings.batch)):
            x = torch.from_numpy(stacked(pieces, window, np.float32)).to(device)
            mask = torch.from_numpy(real_steps(pieces, window)).to(device)
            with torch.inference_mode(), repeatable(device):
                matrices, logits = self.network.eval()(x, mask)
            logits = torch.zeros(mask.shape) if logits is None else logits
            bands = band_of(matrices, window)
            yield from zip(bands.cpu().numpy(), logits.cpu().numpy(), strict=True)
