"""Planning the import of a dataset, through its source in workflow_scripts/sources.

A source is a module with four functions, of which `download` and `video` are optional:

    identity(dataset, work)           what tells its content apart, without importing it
    download(dataset, folder)         fetch the raw files, resumably
    prepare(dataset, raw, folder)     write a prepared folder from the raw files
    video(dataset)                    how its videos become features, or None if it has none

It may name in `SHARED` its folder under `BOUTLINE_DATA`, which then stands in for the download.
"""

import os
import re
from importlib import import_module
from pathlib import Path

from workflow_scripts.config import Config, DatasetConfig
from workflow_scripts.hashing import code_digest, digest
from workflow_scripts.image_model import fetches, recipe_identity
from workflow_scripts.runs import Run


def source_of(dataset: DatasetConfig) -> str:
    return f"workflow_scripts.sources.{dataset.source.replace('-', '_')}"


def code_hash(config: Config, *modules: str) -> str:
    """The code's part of a run's hash."""
    pin = config.code_hash
    if pin and not re.fullmatch(r"[0-9a-f]{7,40}", pin):
        return pin
    return code_digest(*modules, commit=pin)


def absent(config: Config, name: str) -> str | None:
    """What to put where, if the dataset needs a manual download that has not been made."""
    dataset = config.datasets[name]
    if dataset.manual and not (dataset.path and dataset.path.exists()):
        return f"{dataset.manual.strip()} Expected at `{dataset.path}`."
    return None


def prepared(config: Config, name: str) -> Run:
    """The run whose folder is the dataset, ready for `open_dataset`."""
    dataset = config.datasets[name]
    source = import_module(source_of(dataset))
    identity = source.identity(dataset, config.work)
    raw, needs = dataset.path or _shared(getattr(source, "SHARED", None)), []
    if raw is None and hasattr(source, "download"):
        raw = config.store / "downloads" / f"{dataset.source}-{digest(identity)}"
        spec = {"dataset": dataset}
        needs.append(Run(raw, "download", dataset.source, "workflow_scripts.importing", spec))
    if video := source.video(dataset) if hasattr(source, "video") else None:
        identity = identity, recipe_identity(video)
        needs += fetches(config, video)
    options = {key: value for key, value in dataset.options.items() if key != "url"}  # a mirror
    key = digest(identity, options, code_hash(config, source_of(dataset)))
    return Run(
        config.store / "features" / f"{name}-{key}",
        "extract" if video else "prepare",
        name,
        "workflow_scripts.importing",
        {"dataset": dataset, "raw": raw},
        tuple(needs),
        {"dataset": name},
    )


def _shared(folder: str | None) -> Path | None:
    root = os.environ.get("BOUTLINE_DATA")
    return Path(root, folder) if root and folder and Path(root, folder).is_dir() else None
