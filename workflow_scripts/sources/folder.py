"""A dataset of your own: anything that `boutline inspect` opens. It is known by its content."""

from pathlib import Path

from boutline.data.opening import open_dataset
from boutline.data.prepared import prepare as prepare_dataset
from workflow_scripts.config import DatasetConfig
from workflow_scripts.hashing import files_digest


def identity(dataset: DatasetConfig, work: Path) -> str:
    assert dataset.path  # the schema sees to it
    opened = open_dataset(dataset.path)
    return files_digest(dataset.path, opened.files(), work / "checksums")


def prepare(dataset: DatasetConfig, raw: Path, folder: Path) -> None:
    prepare_dataset(open_dataset(raw), folder)
