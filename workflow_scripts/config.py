"""The schema of config.yaml."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from boutline.errors import suggest
from boutline.settings import Section
from workflow_scripts.boundaries.config import BoundariesConfig
from workflow_scripts.cluster import ClusterConfig

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Percent = Annotated[int, Field(ge=1, le=100)]
Protocol = Literal["strict", "published"]


class DatasetConfig(Section):
    source: Literal["official", "lea-tcn", "rats", "simulated", "folder"] = "folder"
    """The importer in workflow_scripts/sources. `folder` is anything that `boutline` opens."""
    path: Path | None = None
    """The dataset itself, or a copy of what the source would download."""
    options: dict[str, Any] = {}
    """Passed to the importer."""
    manual: str | None = None
    """How to get a dataset that cannot be downloaded. While `path` is absent, it is not run."""
    title: str | None = None
    """Its heading in tables."""
    splits: tuple[int, ...] = (1,)
    """The splits to run."""
    fractions: tuple[Percent, ...] | None = None
    """If set, only these of the experiment's fractions are run."""
    preset: str | None = None
    """Named settings to start from."""
    settings: dict[str, Any] = {}
    """Changes to the settings, for this dataset."""

    @model_validator(mode="after")
    def _folder_has_a_path(self) -> Self:
        if self.source == "folder" and not self.path:
            raise ValueError("give it a `path`, or another `source`")
        return self


class Variant(Section):
    """A row of some table: a method, or a pre-training under the linear probe, with settings."""

    method: str | None = None
    """A file in src/boutline/segmentation/methods."""
    pretraining: str | None = None
    """A file in src/boutline/segmentation/pretraining. With neither, the probe sees the input."""
    title: str | None = None
    """Its name in tables."""
    settings: dict[str, Any] = {}
    """Changes to the settings, for this variant."""
    note: str = ""
    """Shown under the tables and charts that have it."""
    use_preset: bool = True
    """If false, it starts from the defaults of `boutline train`, whatever the dataset's preset."""
    fractions: tuple[Percent, ...] | None = None
    """If set, a method is run at only these of the experiment's fractions."""
    selections: int | None = Field(default=None, ge=1)
    """If set, a method is run on no more selections than this. Gains use those that both have."""


class Share(Section):
    """What differs at one labelled share."""

    selections: int | None = Field(default=None, ge=1)
    """Takes the place of the experiment's."""
    settings: dict[str, Any] = {}
    """Changes to the settings, for the fits at this share."""


class Config(Section):
    experiment: Name
    """Scores, tables and figures go to results/<experiment>."""
    note: str = ""
    """Shown with every table and figure."""
    store: Path = Path("results")
    """Holds everything large: downloads, features, runs and checkpoints."""
    protocol: Protocol = "strict"
    """`published` trains on the test videos and picks checkpoints by them, as the papers did."""
    seed: int = Field(0, ge=0)
    """Seeds every run. Selection k adds k − 1."""
    benchmarks: tuple[Name, ...]
    """The datasets that take the places of 50Salads, GTEA and Breakfast, in that order."""
    behaviour: Name | None = None
    """The dataset that takes the place of PDMB."""
    fractions: tuple[Percent, ...] = (5, 10, 40, 100)
    """Labelled shares of the benchmarks' training lists, in percent."""
    behaviour_fractions: tuple[Percent, ...] = (10, 50, 100)
    """The same for the behaviour dataset."""
    selections: int = Field(5, ge=1)
    """Labelled subsets per fraction. 100% has one."""
    at: dict[Percent, Share] = {}
    """Exceptions by fraction, such as `{40: {selections: 1}}`."""
    curve_points: int = Field(10, ge=0)
    """Times that the probe is run during each pre-training on split 1, for learning curves."""
    only: tuple[str, ...] | None = None
    """The tables and figures to build, by their target names. Default: all."""
    threads: int = Field(4, ge=1)
    """Cores of a training job."""
    runs_at_once: int = Field(1, ge=1)
    """Runs of one job that train side by side, sharing its GPU and its cores."""
    job_per_dataset: bool = False
    """Trains all of a dataset's runs in one job, for runs that take less than a job's start."""
    cluster: ClusterConfig = ClusterConfig()
    """What jobs ask of Slurm."""
    reuse_scores: bool = True
    """A run whose score is in scores.csv is trained only if its files are needed."""
    code_hash: str | None = None
    """A commit's id hashes the code as it was then; other text takes code out of the hashes."""
    settings: dict[str, Any] = {}
    """Changes to the segmentation settings, for every run."""
    datasets: dict[Name, DatasetConfig]
    variants: dict[Name, Variant]
    boundaries: BoundariesConfig = BoundariesConfig()

    @model_validator(mode="after")
    def _datasets_exist(self) -> Self:
        for name in filter(None, (*self.benchmarks, self.behaviour)):
            if name not in self.datasets:
                raise ValueError(f"unknown dataset '{name}'. {suggest(name, self.datasets)}")
        return self

    @property
    def results(self) -> Path:
        return Path("results", self.experiment)

    @property
    def work(self) -> Path:
        """Manifests, logs and checkpoints. Nothing here is a result."""
        return self.store / "work"
