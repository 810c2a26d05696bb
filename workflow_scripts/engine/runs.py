"""What the workflow plans: runs, which are expensive and keyed, and products made from them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from boutline.core.files import read_json
from workflow_scripts.engine.keys import digest

RESULT, PROVENANCE = "result.json", "provenance.json"


@dataclass(frozen=True)
class Run:
    """One folder of the store. It appears whole or not at all, so existing means finished."""

    folder: Path
    rule: Literal["download", "prepare", "extract", "train"] = field(compare=False)
    """Only `extract` and `train` get a GPU, and only `download` a network."""
    bundle: str = field(compare=False)
    """Runs with the same name here may share a job."""
    runner: str = field(compare=False)
    """The function that computes it, as `module:name`."""
    spec: Mapping[str, Any] = field(compare=False, default_factory=dict)
    """What the runner needs to know."""
    needs: tuple[Run, ...] = field(compare=False, default=())
    about: Mapping[str, Any] = field(compare=False, default_factory=dict)
    """Its first columns in the ledger. `dataset` also puts it under that dataset's target."""
    facts: tuple[Any, ...] = field(compare=False, default=())
    """The data and settings that decide its result, besides those of its needs."""
    revisions: Mapping[str, int] = field(compare=False, default_factory=dict)
    """The revision of each part of the code that decides its result, the method's first."""
    gpu: bool = field(compare=False, default=True)
    """It is false for a training that would leave a GPU idle."""

    def keyed(self) -> Run:
        """A copy that has the revisions of its needs too, and its key at the end of its folder."""
        revisions = dict(self.revisions)
        for need in self.needs:
            revisions |= need.revisions
        key = digest(self.setup, revision_text(revisions))
        folder = self.folder.with_name(f"{self.folder.name}-{key}")
        return replace(self, folder=folder, revisions=revisions)

    @cached_property
    def setup(self) -> str:
        """What is computed, whatever the revisions. The ledger has one row for each setup."""
        needs = [need.setup for need in self.needs if need.rule != "download"]
        return digest(next(iter(self.revisions)), self.facts, needs)

    @property
    def key(self) -> str:
        return self.folder.name.rpartition("-")[2]

    def finished(self) -> bool:
        """`dvc pull` of a model alone makes a trained run's folder, but not its result."""
        return (self.folder / RESULT if self.rule == "train" else self.folder).exists()

    def result(self) -> dict[str, Any]:
        """Its result.json. What that holds under `scores` goes into the ledger."""
        result: dict[str, Any] = read_json(self.folder / RESULT)
        return result


def revision_text(revisions: Mapping[str, int]) -> str:
    """Such as `smc-nca 1; pose 2`. Other parts at 1 go unsaid, so a new one moves no key."""
    method, *others = revisions
    raised = sorted(name for name in others if revisions[name] > 1)
    return "; ".join(f"{name} {revisions[name]}" for name in (method, *raised))


@dataclass(frozen=True)
class Product:
    """A table, figure or page, under a fixed name."""

    kind: Literal["table", "figure", "page", "dvc"]
    name: str
    """The stem of its files, such as `smc-nca-V`."""
    caption: str
    maker: str
    """A function of `layout` and the results, as `module:name`. It gives what is written."""
    layout: Any = None
    runs: tuple[Run, ...] = ()
    reads_files: bool = False
    """Whether it needs more of trained runs than their scores."""
    opened: tuple[Run, ...] = ()
    """Otherwise, those of its runs whose files it reads."""

    @property
    def target(self) -> str:
        return f"{self.kind}-{self.name}"

    def escaped_caption(self, note: str) -> str:
        """As reStructuredText, for `snakemake --report`."""
        return re.sub(r"[^\w\s]|_", r"\\\g<0>", " ".join(f"{self.caption} {note}".split()))

    def files(self, results: Path) -> list[Path]:
        if self.kind == "dvc":  # `dvc.yaml` names one place for every experiment
            return [results.parent / "metrics.json", results.parent / "curves"]
        folder = results if self.kind == "page" else results / f"{self.kind}s"
        suffixes = {"table": ["csv", "md", "tex"], "figure": ["pdf", "png"], "page": ["md"]}
        return [folder / f"{self.name}.{suffix}" for suffix in suffixes[self.kind]]


def with_needs(runs: Iterable[Run]) -> list[Run]:
    """`runs` and all that they rest on, each once and after its needs."""
    return list(dict.fromkeys(each for run in runs for each in (*with_needs(run.needs), run)))
