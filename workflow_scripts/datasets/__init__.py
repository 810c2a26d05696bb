"""Planning the import of a dataset through its source, which is a module or object with:

    REVISION                          to be raised when the same files give other features or labels
    identity(dataset, work)           what tells its content apart, without importing it
    prepare(dataset, raw, folder)     writes a prepared folder from the raw files

and, where they apply:

    download(dataset, folder)         fetches the raw files, and can resume
    SHARED                            its folder under `BOUTLINE_DATA`, which replaces the download
    extractor(dataset)                "pose", or the recipe by which its videos become features
"""

import os
from pathlib import Path
from typing import Any

from boutline.core.files import move
from boutline.core.registry import Registry
from boutline.data import video
from boutline.data.pose import features as pose
from boutline.data.video_recipe import VideoRecipe
from workflow_scripts.datasets import image_model, kinetics
from workflow_scripts.engine.config import KINETICS, Config
from workflow_scripts.engine.keys import digest
from workflow_scripts.engine.runs import Run

SOURCES: Registry[Any] = Registry(
    "source",
    {name: f"{__name__}.{name}" for name in ("folder", "official", "simulated")}
    | {"lea-tcn": f"{__name__}.lea_tcn:LEA_TCN", "mouse-nor": f"{__name__}.pinned:MOUSE_NOR"}
    | {"rats": f"{__name__}.pinned:RATS", "finch": f"{__name__}.pinned:FINCH"},
)


def title_of(config: Config, name: str) -> str:
    """A dataset's heading, which names simulated data as such."""
    if name in KINETICS:
        return KINETICS[name]
    title = config.datasets[name].title or name
    unsaid = config.datasets[name].source == "simulated" and "simulated" not in title.lower()
    return f"{title} (simulated)" if unsaid else title


def not_run(config: Config, name: str) -> str | None:
    """What to put where, if the dataset needs a manual download that has not been made."""
    if name in KINETICS:
        advice = kinetics.what_is_missing(config, name)
    elif (entry := config.datasets[name]).manual and not (entry.path and entry.path.exists()):
        advice = f"{entry.manual.strip()} Expected at {entry.path}."
    else:
        advice = ""
    return f"{title_of(config, name)} was not run. {advice}" if advice else None


def plan(config: Config, name: str) -> list[Run]:
    """The runs that hold the dataset's features: a prepared folder, or the shards of Kinetics."""
    if not_run(config, name):
        return []
    if name in KINETICS:
        return kinetics.shards(config, name)
    dataset = config.datasets[name]
    source = SOURCES.find(dataset.source)
    identity = source.identity(dataset, config.work)
    revisions: dict[str, int] = {dataset.source: source.REVISION}
    raw, needs = dataset.path or _shared(getattr(source, "SHARED", None)), []
    if raw is None and hasattr(source, "download"):
        raw = config.store / "downloads" / f"{dataset.source}-{digest(identity)}"
        needs.append(
            Run(raw, "download", dataset.source, f"{__name__}:fetch", {"dataset": dataset})
        )
    extractor = source.extractor(dataset) if hasattr(source, "extractor") else None
    if extractor == "pose":
        revisions["pose"] = pose.REVISION
    elif isinstance(extractor, VideoRecipe):
        identity, revisions["video"] = (identity, image_model.identity(extractor)), video.REVISION
        needs += image_model.downloads(config, extractor)
    options = {key: value for key, value in dataset.options.items() if key != "url"}  # a mirror
    run = Run(
        folder=config.store / "features" / name,
        rule="extract" if "video" in revisions else "prepare",
        bundle=name,
        runner=f"{__name__}:prepare",
        spec={"dataset": dataset, "raw": raw},
        needs=tuple(needs),
        about={"dataset": name},
        facts=(identity, options),
        revisions=revisions,
    )
    return [run]


def fetch(run: Run) -> None:
    partial = run.folder.with_name(f".{run.folder.name}")  # kept, so that a download resumes
    partial.mkdir(parents=True, exist_ok=True)
    SOURCES.find(run.spec["dataset"].source).download(run.spec["dataset"], partial)
    move(partial, run.folder)


def prepare(run: Run) -> None:
    dataset = run.spec["dataset"]
    SOURCES.find(dataset.source).prepare(dataset, run.spec["raw"], run.folder)


def _shared(folder: str | None) -> Path | None:
    root = os.environ.get("BOUTLINE_DATA")
    return Path(root, folder) if root and folder and Path(root, folder).is_dir() else None
