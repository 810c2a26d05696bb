"""Planning the runs behind one cell of a table, for both papers."""

from collections.abc import Hashable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from boutline.boundaries.settings import REVISIONS as BOUNDARY_REVISIONS
from boutline.boundaries.settings import BoundarySettings
from boutline.core.errors import InputError
from boutline.core.files import read_text
from boutline.core.progress import note
from boutline.core.settings import TrainingSettings
from boutline.data import subsets
from boutline.metrics import segments
from boutline.nn import backbones
from boutline.segmentation import decoding
from boutline.segmentation.method import resolve_settings
from boutline.segmentation.registry import METHODS, PRETRAININGS
from boutline.segmentation.settings import MethodSettings, NetworkSettings
from workflow_scripts import datasets
from workflow_scripts.engine import released
from workflow_scripts.engine.boundary_variants import BOUNDARY_VARIANTS
from workflow_scripts.engine.config import KINETICS, Config, Protocol, Share
from workflow_scripts.engine.runs import Run

RUNNERS = "workflow_scripts.runners"
CLIPS_REVISION = 1
"""Raise it when the same recordings and seed give other clips."""
PROBE_REVISION = 2
"""Raise it when the linear probe gives other scores for the same features."""


class Cell(NamedTuple):
    dataset: str
    variant: str
    fraction: int | None = None
    """The labelled share in percent. It is None under the probe, for clips and for boundaries."""
    protocol: Protocol | None = None
    """None stands for the experiment's protocol."""
    boundaries: bool = False
    """Whether `variant` is one of the `BOUNDARY_VARIANTS`, rather than one of the config's."""
    decoded: bool = False
    """Whether the variant's runs are scored again with a decoder."""


class Planner:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._resolved: dict[Hashable, MethodSettings] = {}
        self.features, self.runs = cache(self._features), cache(self._runs)
        self.settings, self._tell = cache(self._settings), cache(note)

    def _features(self, dataset: str) -> tuple[Run, ...]:
        """The runs that hold a dataset's features. There are none if it is absent."""
        return tuple(released.adopted(r.keyed()) for r in datasets.plan(self.config, dataset))

    def _runs(self, cell: Cell) -> tuple[Run, ...]:
        """One for each split and selection, or split and seed. None if the cell is not run."""
        if not self.features(cell.dataset) or self.is_left_out(cell):
            return ()
        if cell.decoded:
            return tuple(self._decodings(cell))
        return tuple(self._boundary_runs(cell) if cell.boundaries else self._segmentations(cell))

    def _settings(self, kind: type[MethodSettings], cell: Cell) -> Any:
        """Most cells share theirs with others, and every job plans them all."""
        changes = self._changes(cell)
        if (key := (kind, repr(changes))) not in self._resolved:
            self._resolved[key] = resolve_settings(kind, *changes)[0]
        return self._resolved[key]

    def _changes(self, cell: Cell) -> tuple[Any, ...]:
        """The preset, and then the changes of the experiment, dataset, variant and fraction."""
        if cell.boundaries:
            options = self.config.boundaries
            return options.preset, options.settings, BOUNDARY_VARIANTS[cell.variant].changes
        dataset, variant = self.config.datasets[cell.dataset], self.config.variants[cell.variant]
        preset = dataset.preset if variant.use_preset else None
        shares = [
            each.at.get(cell.fraction or 0, Share()).settings for each in (self.config, dataset)
        ]
        decoding = {"decode": True} if cell.decoded else {}
        return preset, self.config.settings, dataset.settings, variant.settings, *shares, decoding

    def is_left_out(self, cell: Cell) -> bool:
        """Whether the cell's variant is limited to other datasets."""
        only = None if cell.boundaries else self.config.variants[cell.variant].datasets
        return only is not None and cell.dataset not in only

    def limited_to(self, cell: Cell) -> tuple[int, ...]:
        """The fractions that the cell's variant is limited to, if the cell's is not among them."""
        only = (cell.fraction and self.config.variants[cell.variant].fractions) or ()
        if cell.decoded and (not only or cell.fraction in only):
            only = self.config.decoded_fractions or ()
        return () if cell.fraction in only else only

    def _segmentations(self, cell: Cell) -> Iterator[Run]:
        config, dataset = self.config, self.config.datasets[cell.dataset]
        variant = config.variants[cell.variant]
        method = METHODS.find(variant.method) if variant.method else None
        reader = method or (variant.pretraining and PRETRAININGS.find(variant.pretraining))
        kind = reader.settings if reader else MethodSettings
        if unread := resolve_settings(kind, None, variant.settings)[1]:
            self._tell(f"The variant '{cell.variant}' does not read: {', '.join(unread)}.")
        if not method:
            yield from (self._probe(cell, n, variant.pretraining) for n in dataset.splits)
            return
        clips, fractions = variant.clips, dataset.fractions or [cell.fraction]
        if not clips and (self.limited_to(cell) or cell.fraction not in fractions):
            return

        counts = (each.at.get(cell.fraction or 0, Share()).selections for each in (dataset, config))
        count = next(filter(None, counts), None) or dataset.selections or config.selections
        count = 1 if cell.fraction == 100 else min(count, variant.selections or count)
        revisions = {str(variant.method): method.revision, "subsets": subsets.REVISION}
        if self.settings(kind, cell).decodes:
            revisions["decoding"] = decoding.REVISION
            revisions |= (
                {} if variant.method == "boutline" else {"trials": decoding.TRIALS_REVISION}
            )
        asked = {"clips": clips.model_dump()} if clips else {}
        revisions |= {"clips": CLIPS_REVISION} if clips else {}
        for split in dataset.splits:
            needs = (self._probe(cell, split, method.pretraining),) if method.pretraining else ()
            for selection in range(1, count + 1):
                spec = {"method": variant.method, "fraction": cell.fraction, "selection": selection}
                stem = f"{'clips' if clips else f'{cell.fraction}pct'}-selection{selection}"
                labels = asked or self._fixed_subset(cell, split, selection)
                yield self._segmentation(cell, split, kind, stem, spec | labels, revisions, needs)

    def _fixed_subset(self, cell: Cell, split: int, selection: int) -> dict[str, Any]:
        """The labelled recordings, if a file lists them. Their names enter the key."""
        pattern, fraction = self.config.datasets[cell.dataset].subsets, cell.fraction or 100
        if not pattern or fraction == 100:
            return {}
        fields = {"split": split, "selection": selection, "percent": fraction}
        file = Path(pattern.format(**fields, share=fraction / 100))
        lines = read_text(file).splitlines()
        if not (names := {Path(line.strip()).name.removesuffix(".txt") for line in lines} - {""}):
            raise InputError("it lists no recording", file)
        return {"labelled": sorted(names)}

    def _decodings(self, cell: Cell) -> Iterator[Run]:
        """A run that decodes each plain one, and trains only a decoder's trials."""
        plain = cell._replace(decoded=False)
        wanted = self.config.decoded_fractions
        for run in self.runs(plain) if wanted is None or cell.fraction in wanted else ():
            if run.spec["settings"].decodes:
                yield run
                continue
            spec = run.facts[0] | {"decoded": True}
            stem = f"{cell.fraction}pct-selection{spec['selection']}-decoded"
            revisions = {**run.revisions, "decoding": decoding.REVISION}
            revisions |= {"trials": decoding.TRIALS_REVISION}
            kind, needs = type(run.spec["settings"]), (*run.needs[1:], run)
            yield self._segmentation(cell, spec["split"], kind, stem, spec, revisions, needs)

    def _probe(self, cell: Cell, split: int, name: str | None) -> Run:
        """A pre-training under the linear probe, or with no `name` the input features."""
        spec = {
            "method": name,
            "curve_points": self.config.curve_points * (split == 1 and bool(name)),
        }
        method = PRETRAININGS.find(name) if name else None
        revisions = {f"pretrain-{name}": method.revision} if method else {"input": 1}
        kind = method.settings if method else MethodSettings
        return self._segmentation(
            cell, split, kind, "probe", spec, revisions | {"probe": PROBE_REVISION}, ()
        )

    def _segmentation(
        self,
        cell: Cell,
        split: int,
        kind: type[MethodSettings],
        stem: str,
        spec: dict[str, Any],
        revisions: dict[str, int],
        needs: tuple[Run, ...],
    ) -> Run:
        protocol, settings = cell.protocol or self.config.protocol, self.settings(kind, cell)
        spec = {**spec, "split": split, "protocol": protocol, "seed": self.config.seed}
        if stem == "probe":
            settings = settings.model_copy(update={"decode": False})
        if isinstance(settings, NetworkSettings):
            revisions = {
                **revisions,
                settings.backbone: backbones.REVISIONS.get(settings.backbone, 1),
            }
        place = f"{cell.dataset}/split{split}/{next(iter(revisions))}"
        return self._run(cell, place, f"{protocol}-{stem}", place, spec, settings, revisions, needs)

    def _boundary_runs(self, cell: Cell) -> Iterator[Run]:
        """A baseline has no seed to vary."""
        config, variant = self.config, BOUNDARY_VARIANTS[cell.variant]
        options, kinetics = config.boundaries, cell.dataset in KINETICS
        splits = (1,) if kinetics else config.datasets[cell.dataset].splits
        seeds = range(config.seed, config.seed + (options.seeds if variant.is_trained else 1))
        revisions = {variant.method: BOUNDARY_REVISIONS[variant.method]}
        settings = BoundarySettings.of(*self._changes(cell))
        for number, (split, seed) in enumerate(product(splits, seeds)):
            spec = {"method": variant.method, "split": split}
            spec["frames"] = None if kinetics else options.frames
            place, stem = f"{cell.dataset}/split{split}/boundaries", cell.variant
            group, needs = "baselines", tuple[Run, ...]()
            if variant.is_trained:
                spec["seed"], stem, group = seed, f"{stem}-seed{seed}", cell.variant
            if variant.parser:
                trained = self.runs(cell._replace(variant=variant.method))[number]
                spec["parser"], group, needs = variant.parser, "parsers", (trained,)
            read = settings if variant.is_trained else None
            yield self._run(cell, place, stem, f"{place}/{group}", spec, read, revisions, needs)

    def _run(
        self,
        cell: Cell,
        place: str,
        stem: str,
        bundle: str,
        spec: dict[str, Any],
        settings: MethodSettings | BoundarySettings | None,
        revisions: dict[str, int],
        needs: tuple[Run, ...],
    ) -> Run:
        """Its key holds `spec`, the settings that are not at their defaults, and the revisions."""
        changed = (
            {k: v for k, v in settings.differences().items() if k != "device"} if settings else {}
        )
        about = {"dataset": cell.dataset, "variant": cell.variant + "-decoded" * cell.decoded}
        about |= {"protocol": spec.get("protocol", "strict")}
        run = Run(
            folder=self.config.store / "runs" / place / stem,
            rule="train",
            bundle=bundle,
            runner=f"{RUNNERS}.{'boundaries' if cell.boundaries else 'segmentation'}:execute",
            spec={**spec, "settings": settings, "changes": self._changes(cell)},
            needs=(*self.features(cell.dataset), *needs),
            about=about
            | {key: spec.get(key) for key in ("split", "fraction", "selection", "seed")},
            facts=(spec, changed),
            revisions={**revisions, "metrics": segments.REVISION},
            gpu=bool(settings and settings.device != "cpu")
            and (isinstance(settings, TrainingSettings) or stem.endswith("probe")),
        )
        return released.adopted(run.keyed())
