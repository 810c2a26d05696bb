"""A dataset of your own: anything that `boutline inspect` opens. It is known by its content."""

from pathlib import Path

from boutline.data.benchmarks.prepared import prepare as prepare_dataset
from boutline.data.opening import description_of, open_dataset, open_tracks
from boutline.data.video_recipe import VideoRecipe
from workflow_scripts.engine.config import DatasetConfig
from workflow_scripts.engine.keys import files_digest

REVISION = 1


def identity(dataset: DatasetConfig, work: Path) -> str:
    assert dataset.path  # the schema sees to it
    opened = open_dataset(dataset.path)
    return files_digest(dataset.path, opened.files(), work / "checksums")


def extractor(dataset: DatasetConfig) -> VideoRecipe | str | None:
    assert dataset.path
    if not description_of(dataset.path):
        return None
    from boutline.data.sources import kind_of

    index = next(iter(open_tracks(dataset.path).values())).index
    kind = kind_of(next(iter(index.sources.values())))
    return index.about.video if kind == "video" else kind


def prepare(dataset: DatasetConfig, raw: Path, folder: Path) -> None:
    prepare_dataset(open_dataset(raw, track=dataset.options.get("track")), folder)
