"""Planning the runs behind a cell of UBoCo's tables: a dataset and a variant."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

from boutline.boundaries.settings import BoundarySettings
from boutline.errors import InputError, suggest
from workflow_scripts import provenance
from workflow_scripts.boundaries import kinetics
from workflow_scripts.boundaries.kinetics import KINETICS
from workflow_scripts.boundaries.variants import VARIANTS, Baseline, Reparsed, Trained
from workflow_scripts.cells import Planner
from workflow_scripts.datasets import code_hash
from workflow_scripts.hashing import digest
from workflow_scripts.runs import Run

TRAINING = "workflow_scripts.boundaries.training"
BASELINES = "workflow_scripts.boundaries.baselines"


@dataclass
class BoundaryPlanner:
    planner: Planner
    _features: dict[str, tuple[Run, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.config = self.planner.config
        self.datasets = tuple(dict.fromkeys(self.config.boundaries.datasets))
        known = [*KINETICS, *self.config.datasets]
        for name in self.datasets:
            if name not in known:
                cause = f"unknown dataset '{name}'. {suggest(name, known)}"
                raise InputError(cause, "boundaries.datasets")

    def title(self, dataset: str) -> str:
        if dataset in KINETICS:
            return KINETICS[dataset].title
        return provenance.title_of(self.config, dataset)

    def not_run(self, dataset: str) -> str | None:
        """The note on a dataset that is absent: what to put where."""
        if dataset in KINETICS:
            return kinetics.not_run(self.config, dataset)
        return provenance.not_run(self.config, dataset)

    def features(self, dataset: str) -> tuple[Run, ...]:
        """The runs that hold a dataset. None if it is absent."""
        if dataset not in self._features:
            if self.not_run(dataset):
                self._features[dataset] = ()
            elif dataset in KINETICS:
                self._features[dataset] = kinetics.shards(self.config, dataset)
            else:
                self._features[dataset] = (self.planner.prepared(dataset),)
        return self._features[dataset]

    def headline(self, dataset: str) -> tuple[str, str]:
        """The key and heading of a dataset's main score. 5% of a long recording is too lenient."""
        if dataset in KINETICS:
            return "boundary_f1", "F1@0.05"
        return "boundary_f1_frames", f"F1 within {self.config.boundaries.frames} frames"

    def splits(self, dataset: str) -> tuple[int, ...]:
        return (1,) if dataset in KINETICS else self.config.datasets[dataset].splits

    def runs(self, dataset: str, variant: str) -> list[Run]:
        """One per split and seed. A baseline has no seed to vary."""
        if not self.features(dataset):
            return []
        seeds = 1 if isinstance(VARIANTS[variant], Baseline) else self.config.boundaries.seeds
        pairs = product(self.splits(dataset), range(self.config.seed, self.config.seed + seeds))
        return [self._run(dataset, variant, split, seed) for split, seed in pairs]

    def _run(self, dataset: str, variant: str, split: int, seed: int) -> Run:
        config, own, needs = self.config, self.config.boundaries, self.features(dataset)
        spec: dict[str, Any] = {
            "split": split,
            "frames": None if dataset in KINETICS else own.frames,
        }
        about = {"dataset": dataset, "variant": variant, "protocol": "strict", "split": split}
        match VARIANTS[variant]:
            case Baseline(function):
                runner, group = BASELINES, "baselines"
                spec |= {"function": function}
            case Trained(method, changes):
                runner, group = TRAINING, variant
                settings = BoundarySettings.of(own.preset, own.settings, changes)
                spec |= {"method": method, "seed": seed, "settings": settings}
            case Reparsed(of, parser):
                runner, group = TRAINING, "parsers"
                needs += (self._run(dataset, of, split, seed),)
                spec |= {"parser": parser, "seed": seed, "settings": needs[-1].spec["settings"]}
        facts = {
            key: value.model_dump(exclude={"device"}) if key == "settings" else value
            for key, value in spec.items()
        }
        key = digest(facts, [need.id for need in needs], code_hash(config, runner))
        place = f"{dataset}/split{split}/boundaries"
        stem = f"{variant}-seed{seed}" if "seed" in spec else variant
        folder = config.store / "runs" / place / f"{stem}-{key}"
        about["seed"] = spec.get("seed")
        return Run(folder, "train", f"{place}/{group}", runner, spec, needs, about)
