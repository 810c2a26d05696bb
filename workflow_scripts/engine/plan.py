"""From a config to jobs: products need runs, and runs are grouped into bundles.

Snakemake sees only small files in the work folder. A bundle's manifest says that its runs are in
the store. `reconcile` makes the manifests agree with the store, so no file time retrains a run.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from boutline.core.errors import InputError, did_you_mean
from boutline.core.files import read_json, write_json
from workflow_scripts import papers
from workflow_scripts.engine.cluster import GPU_RULES
from workflow_scripts.engine.config import Config
from workflow_scripts.engine.keys import digest
from workflow_scripts.engine.ledger import Ledger
from workflow_scripts.engine.planner import Planner
from workflow_scripts.engine.runs import Run, with_needs
from workflow_scripts.papers import followed

LOGISTICS = {"cluster", "follow", "job_per_dataset", "runs_at_once", "store", "study", "threads"}
"""The keys of the config that change no table."""
CHANGED = "a revision, the data or the store changed since snakemake started. Start it again."


class Plan:
    def __init__(self, values: Mapping[str, Any]) -> None:
        # Through JSON, as jobs get it: a default of 5 is 5.0 there, which has another digest.
        resolved = Config.parse(values, "the config").model_dump(mode="json")
        self.config = config = Config.parse(resolved)
        self.file = config.work / "configs" / f"{digest(resolved)}.json"
        self.planner, self.ledger = Planner(config), Ledger(config)
        self._offered = {product.target: product for product in papers.products(self.planner)}
        for target in config.only or ():
            if target not in self._offered:
                cause = f"unknown target '{target}'. {did_you_mean(target, self._offered)}"
                raise InputError(cause, "only")
        targets = self._offered if config.only is None else config.only
        self.products = {target: self._offered[target] for target in targets}
        self.products |= {product.target: product for product in followed.products(self.planner)}
        shown = (run for product in self.products.values() for run in product.runs)
        self.scored = list(dict.fromkeys(run for run in shown if run.rule == "train"))

        # A bundle is needed whole or not at all, so only runs with the same users share one.
        users, groups = defaultdict(list), defaultdict(list)
        for target, product in self.products.items():
            for run in with_needs(product.runs):
                users[run].append(target)
        for run, its_targets in users.items():
            whole = config.job_per_dataset and run.rule == "train"
            job = (run.about["dataset"],) if whole else (run.bundle, *its_targets)
            groups[run.rule, *job].append(run)
        self.runs = list(users)
        self.bundles = {
            f"{k[1]}-{digest([r.key for r in runs])}": runs for k, runs in groups.items()
        }
        self._bundle_of = {run: name for name, runs in self.bundles.items() for run in runs}

    @classmethod
    def load(cls, file: Path) -> Plan:
        return cls(read_json(file))

    def save(self) -> None:
        """Store the config as resolved, from which each job makes this plan again."""
        write_json(self.file, self.config.model_dump(mode="json"))

    def every_run(self) -> list[Run]:
        """The experiment's runs, with those that `only` leaves out."""
        products = self._offered | self.products
        return with_needs(run for product in products.values() for run in product.runs)

    def required(self, target: str) -> list[Run]:
        """The runs that a product needs in the store. The ledger's scores do for its others."""
        product, stands_in = self.products[target], self.ledger.stands_in_for
        opened = product.runs if product.reads_files else product.opened
        return [r for r in product.runs if r in opened or r.rule != "train" or not stands_in(r)]

    def remaining(self) -> list[Run]:
        """What is still to run. A download, say, is not once all that needs it is finished."""
        wanted = {run for target in self.products for run in self.required(target)}
        for run in reversed(self.runs):
            if run in wanted and not run.finished():
                wanted.update(run.needs)
        return [run for run in self.runs if run in wanted and not run.finished()]

    def to_run(self, bundle: str) -> list[Run]:
        """A bundle without the runs that have a score, and whose files nothing needs."""
        if bundle not in self.bundles:
            raise InputError(CHANGED)
        return [run for run in self.bundles[bundle] if run in self._required]

    @cached_property
    def _required(self) -> set[Run]:
        return set(with_needs(run for target in self.products for run in self.required(target)))

    def manifest(self, bundle: str) -> Path:
        """The folder that it lies in decides the rule, and so what the job asks of Slurm."""
        runs = self.bundles[bundle]
        folder = runs[0].rule if any(run.gpu for run in runs) else "train-on-cpu"
        return self.config.work / folder / f"{bundle}.json"

    @cached_property
    def checkup(self) -> str:
        """The file that says that a node has trained with this torch and these resources."""
        key = digest(self.config.cluster.model_dump(), version("torch"))
        return (self.config.work / "doctor" / f"{key}.txt").as_posix()

    def needs_checkup(self, bundle: str) -> bool:
        waiting = (run for run in self.to_run(bundle) if not run.finished())
        return any(run.gpu and run.rule in GPU_RULES for run in waiting)

    def manifests(self, runs: Iterable[Run]) -> list[str]:
        return sorted({str(self.manifest(self._bundle_of[run])) for run in runs})

    def inputs(self, bundle: str) -> list[str]:
        """The manifests that a bundle waits for. Its finished runs ask for nothing to be made."""
        runs = self.to_run(bundle)
        needs = {n for run in runs for n in run.needs if n.finished() or not run.finished()}
        return self.manifests(needs - set(runs))

    def write_manifest(self, bundle: str) -> None:
        write_json(self.manifest(bundle), [run.folder.as_posix() for run in self.to_run(bundle)])

    def reconcile(self) -> None:
        for bundle in self.bundles:
            if not all(run.finished() for run in self.to_run(bundle)):
                self.manifest(bundle).unlink(missing_ok=True)
            elif not self.manifest(bundle).exists():
                self.write_manifest(bundle)

    @cached_property
    def contents(self) -> str:
        """An input of every product, whose name changes with what the products would show.

        Where the ledger and the store agree, a run's key stands for its scores.
        """
        rows = [(run.finished(), self.ledger.find(run)) for run in self.scored]
        apart = [row for finished, row in rows if finished != bool(row)]
        key = digest(self.config.model_dump(exclude=LOGISTICS), [r.key for r in self.runs], apart)
        return (self.config.work / "contents" / self.config.experiment / key).as_posix()

    def wanted(self, *targets: str) -> list[str]:
        """Every file that stands for the products `targets`."""
        files = [str(f) for t in targets for f in self.products[t].files(self.config.results)]
        runs = [run for target in targets for run in self.required(target)]
        return [*files, self.contents, *self.manifests(runs)]
