"""A dataset of your own: anything that `boutline inspect` opens. It is known by its content."""

from pathlib import Path

from boutline.data.opening import description_of, open_dataset, open_lab
from boutline.data.prepared import prepare as prepare_dataset
from boutline.data.video import is_video
from boutline.data.video_recipe import VideoRecipe
from workflow_scripts.config import DatasetConfig
from workflow_scripts.hashing import files_digest


def identity(dataset: DatasetConfig, work: Path) -> str:
    assert dataset.path  # the schema sees to it
    opened = open_dataset(dataset.path)
    return files_digest(dataset.path, opened.files(), work / "checksums")


def video(dataset: DatasetConfig) -> VideoRecipe | None:
    assert dataset.path
    if not description_of(dataset.path):
        return None
    catalogue = open_lab(dataset.path).catalogue
    return catalogue.about.video if any(map(is_video, catalogue.sources.values())) else None


def prepare(dataset: DatasetConfig, raw: Path, folder: Path) -> None:
    prepare_dataset(open_dataset(raw), folder)
