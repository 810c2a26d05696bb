"""The schema of config.yaml."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from boutline.core.errors import did_you_mean
from boutline.core.settings import Section
from boutline.data.video_recipe import VideoRecipe
from workflow_scripts.engine.cluster import ClusterConfig

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Percent = Annotated[int, Field(ge=1, le=100)]
Protocol = Literal["strict", "published"]
KINETICS = {"kinetics-res50": "Kinetics Res50", "kinetics-tsn": "Kinetics TSN"}
"""The titles of the two datasets that need no entry under `datasets`."""


class Share(Section):
    """What differs at one labelled share."""

    selections: int | None = Field(default=None, ge=1)
    """The number of selections at this share, in place of the experiment's."""
    settings: dict[str, Any] = {}
    """Changes to the settings, for the fits at this share."""


class DatasetConfig(Section):
    source: Literal["official", "lea-tcn", "rats", "mouse-nor", "finch", "simulated", "folder"] = (
        "folder"
    )
    """The importer in workflow_scripts/datasets. `folder` is anything that `boutline` opens."""
    path: Path | None = None
    """The dataset itself, or a copy of what the source would download."""
    options: dict[str, Any] = {}
    """The options that the importer is given."""
    manual: str | None = None
    """How to get a dataset that cannot be downloaded. While `path` is absent, it is not run."""
    title: str | None = None
    """The dataset's heading in tables."""
    splits: tuple[int, ...] = (1,)
    """The splits to run."""
    fractions: tuple[Percent, ...] | None = None
    """If set, only these of the experiment's fractions are run."""
    selections: int | None = Field(default=None, ge=1)
    """The number of labelled subsets for each split, in place of the experiment's."""
    preset: str | None = None
    """The preset that its settings start from."""
    settings: dict[str, Any] = {}
    """Changes to the settings, for this dataset."""
    at: dict[Percent, Share] = {}
    """Exceptions by fraction for this dataset. They come after the experiment's."""
    subsets: str | None = Field(
        default=None, pattern=r"^([^{}]|\{(split|selection|percent|share)\})+$"
    )
    """Files that fix the labelled recordings, such as `train.split{split}_amt{share}.bundle`."""

    @model_validator(mode="after")
    def _folder_has_a_path(self) -> Self:
        if self.source == "folder" and not self.path:
            raise ValueError("give it a `path`, or another `source`")
        return self


class Clips(Section):
    """Labels in short clips or single moments from all over the training list."""

    count: int = Field(ge=2)
    """How many clips are annotated."""
    seconds: float = Field(default=2.0, ge=0)
    """The length of each. At 0 they are single moments."""
    choice: Literal["random", "suggested", "suggested twice", "quickly"] = "suggested twice"
    """The last two choose half with no model, and the rest with the method or a quick forest."""


class Variant(Section):
    """A row of some table: a method, or a pre-training under the linear probe, with settings."""

    method: str | None = None
    """The name of a method."""
    pretraining: str | None = None
    """The name of a pre-training. With neither this nor a method, the probe sees the input."""
    title: str | None = None
    """The variant's name in tables."""
    settings: dict[str, Any] = {}
    """Changes to the settings, for this variant."""
    note: str = ""
    """A note to show under the tables and charts that have this variant."""
    use_preset: bool = True
    """If false, it starts from the defaults of `boutline train`, whatever the dataset's preset."""
    fractions: tuple[Percent, ...] | None = None
    """If set, a method is run at only these of the experiment's fractions."""
    datasets: tuple[Name, ...] | None = None
    """If set, it is run on only these datasets."""
    selections: int | None = Field(default=None, ge=1)
    """If set, a method is run on no more selections than this. Gains use those that both have."""
    clips: Clips | None = None
    """If set, a method learns from clips in place of a share of whole recordings."""


class KineticsConfig(Section):
    path: Path = Path("data/kinetics-gebd")
    """The folder with the two annotation pickles, and `videos/` or `tsn/` or both."""
    video: VideoRecipe = VideoRecipe()
    """How the videos become features."""
    shards: int = Field(default=32, ge=1, le=500)
    """The number of jobs that the videos are shared among."""


class BoundariesConfig(Section):
    datasets: tuple[str, ...] = ("kinetics-res50", "kinetics-tsn")
    """The tables' columns: these two, or any with frame labels under the top-level `datasets`."""
    preset: str = "paper"
    """The size of the networks: `paper` or `small`."""
    settings: dict[str, Any] = {}
    """Changes to the boundary settings, for every run."""
    seeds: int = Field(default=1, ge=1)
    """How many seeds are trained on each split."""
    frames: int = Field(default=5, ge=0)
    """The tolerance, in frames, on datasets with frame labels."""
    kinetics: KineticsConfig = KineticsConfig()


class Followed(Section):
    variant: Name = "smc-nca"
    """One of `variants`, or a way of finding boundaries, such as `uboco`."""
    dataset: Name | None = None
    """If unset, it is the first of `benchmarks`, or of `boundaries.datasets`."""
    fraction: Percent | None = None
    """The labelled share. If unset, it is the smallest that the dataset is run at."""


class Study(Section):
    """A study that is too large for one machine, for the target `label-study`."""

    dataset: Path
    """Anything that `boutline predict` takes."""
    model: Path
    """A folder that `boutline train` wrote."""
    output: Path
    """The folder for the predictions. The report goes beside it, under the same name."""
    shards: int = Field(default=20, ge=1, le=1000)
    """The number of jobs that the recordings are shared among."""
    fps: float | None = Field(default=None, gt=0)
    """The recordings' frames per second, if the dataset does not say."""
    checks: tuple[Path, ...] = ()
    """As the report's `--checks`."""
    by: tuple[str, ...] = ()
    """As the report's `--by`."""
    within: tuple[str, ...] = ()
    """As the report's `--within`."""


class Config(Section):
    experiment: Name
    """Scores, tables and figures go to results/<experiment>."""
    note: str = ""
    """A note to show with every table and figure."""
    store: Path = Path("results")
    """The folder for everything large: downloads, features, runs and checkpoints."""
    protocol: Protocol = "strict"
    """`published` trains on the test videos and picks checkpoints by them, as the papers did."""
    seed: int = Field(0, ge=0)
    """The seed of every run. Selection k adds k − 1."""
    benchmarks: tuple[Name, ...]
    """The datasets that take the places of 50Salads, GTEA and Breakfast, in that order."""
    behaviour: Name | None = None
    """The dataset that takes the place of PDMB."""
    further: dict[Name, tuple[Percent, ...]] = {}
    """More datasets for the tables of conclusions, each with its labelled shares."""
    fractions: tuple[Percent, ...] = (5, 10, 40, 100)
    """The labelled shares of the benchmarks' training lists, in percent."""
    behaviour_fractions: tuple[Percent, ...] = (10, 50, 100)
    """The labelled shares of the behaviour dataset's training lists, in percent."""
    decoded_fractions: tuple[Percent, ...] | None = None
    """If set, the baselines are decoded at only these fractions."""
    selections: int = Field(5, ge=1)
    """How many labelled subsets are drawn for each fraction. 100% has only one."""
    at: dict[Percent, Share] = {}
    """Exceptions by fraction, such as `{40: {selections: 1}}`."""
    curve_points: int = Field(10, ge=0)
    """How often the probe is run during each pre-training on split 1, for learning curves."""
    only: tuple[str, ...] | None = None
    """The tables and figures to build, by their target names. Default: all."""
    threads: int = Field(4, ge=1)
    """The number of cores that a training job takes."""
    runs_at_once: int = Field(1, ge=1)
    """How many runs of one job train side by side, sharing its GPU and its cores."""
    job_per_dataset: bool = False
    """Train all of a dataset's runs in one job, for runs that take less than a job's start."""
    cluster: ClusterConfig = ClusterConfig()
    """What jobs ask of Slurm."""
    reuse_scores: bool = True
    """A run whose score is in scores.csv is trained only if its files are needed."""
    retrain_outdated: bool = True
    """Retrain a run whose score is of an older revision. If false, that score is shown, marked."""
    settings: dict[str, Any] = {}
    """Changes to the segmentation settings, for every run."""
    datasets: dict[Name, DatasetConfig]
    """The datasets, by name."""
    variants: dict[Name, Variant]
    """The rows of the tables, by name."""
    boundaries: BoundariesConfig = BoundariesConfig()
    follow: Followed | None = None
    """The runs whose scores and loss curves the target `metrics` writes for DVC."""
    study: Study | None = None
    """The recordings that the target `label-study` labels and reports."""

    @model_validator(mode="after")
    def _datasets_exist(self) -> Self:
        boundaries = (name for name in self.boundaries.datasets if name not in KINETICS)
        chosen = (name for variant in self.variants.values() for name in variant.datasets or ())
        named = *self.benchmarks, self.behaviour, *self.further, *chosen, *boundaries
        for name in filter(None, named):
            if name not in self.datasets:
                known = [*self.datasets, *KINETICS]
                raise ValueError(f"unknown dataset '{name}'. {did_you_mean(name, known)}")
        return self

    @property
    def results(self) -> Path:
        return Path("results", self.experiment)

    @property
    def work(self) -> Path:
        """Manifests, logs and checkpoints. Nothing here is a result."""
        return self.store / "work"
