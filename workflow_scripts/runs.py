"""What the workflow plans: runs, which are expensive and hashed, and products made from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from boutline.files import read_json

RESULT = "result.json"


@dataclass(frozen=True)
class Run:
    """One folder of the store. It appears whole or not at all, so existing means finished."""

    folder: Path
    """Its name ends in a hash of all that it depends on."""
    rule: Literal["download", "prepare", "extract", "train"] = field(compare=False)
    """The rule that runs it. Only `extract` and `train` get a GPU, and `download` a network."""
    bundle: str = field(compare=False)
    """Runs with the same name here may share a job."""
    runner: str = field(compare=False)
    """A module whose `execute(run, checkpoint)` writes `folder` atomically."""
    spec: Mapping[str, Any] = field(compare=False, default_factory=dict)
    """What the runner needs to know."""
    needs: tuple["Run", ...] = field(compare=False, default=())
    about: Mapping[str, Any] = field(compare=False, default_factory=dict)
    """Its first columns in scores.csv. `dataset` also puts it under that dataset's target."""

    @property
    def id(self) -> str:
        return self.folder.name.rpartition("-")[2]

    def finished(self) -> bool:
        """`dvc pull` of a model alone makes a trained run's folder, but not its result."""
        return (self.folder / RESULT if self.rule == "train" else self.folder).exists()

    def result(self) -> dict[str, Any]:
        """Its result.json. What that holds under `scores` goes into scores.csv."""
        result: dict[str, Any] = read_json(self.folder / RESULT)
        return result


@dataclass(frozen=True)
class Product:
    """A table, figure or page, under a fixed name."""

    kind: Literal["table", "figure", "page"]
    name: str
    """The stem of its files, such as `smc-nca-V`."""
    maker: str
    """A module whose `make(product, planner, files)` writes each of `files` atomically."""
    runs: tuple[Run, ...] = ()
    caption: str = ""
    """Plain text, for `snakemake --report`."""
    reads_files: bool = False
    """Whether it needs more of trained runs than their scores."""

    @property
    def target(self) -> str:
        return f"{self.kind}-{self.name}"

    def files(self, results: Path) -> list[Path]:
        folder, suffixes = FORMS[self.kind]
        return [results / folder / f"{self.name}.{suffix}" for suffix in suffixes]


FORMS = {
    "table": ("tables", ("csv", "md", "tex")),
    "figure": ("figures", ("pdf", "png")),
    "page": ("", ("md",)),
}


def with_needs(runs: Iterable[Run]) -> list[Run]:
    """`runs` and all that they rest on, each once and after its needs."""
    found: dict[Run, None] = {}

    def visit(run: Run) -> None:
        if run not in found:
            for need in run.needs:
                visit(need)
            found[run] = None

    for run in runs:
        visit(run)
    return list(found)
