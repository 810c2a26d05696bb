"""Telling a recording's file by its content, and handing it to the extractor of its kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from boutline.core.errors import InputError
from boutline.data.arrays import ArrayExtractor, TableExtractor
from boutline.data.audio import AudioExtractor, is_audio
from boutline.data.extractor import Extractor, Source
from boutline.data.formats.hdf5 import is_hdf5
from boutline.data.formats.plain import table_of_numbers
from boutline.data.formats.table import key, signature
from boutline.data.pose.extractor import PoseExtractor, is_pose
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.video import is_video
from boutline.data.video.extractor import VideoExtractor

Kind = Literal["pose", "array", "table", "video", "audio"]

EXTRACTORS: dict[Kind, Extractor] = {
    "pose": PoseExtractor(),
    "array": ArrayExtractor(),
    "table": TableExtractor(),
    "video": VideoExtractor(),
    "audio": AudioExtractor(),
}


def kind_of(path: Path, columns: Sequence[str] = ()) -> Kind:
    """With `columns` to read, a text file that has the first of them is a table."""
    if is_video(path):
        return "video"
    if signature(path).startswith(b"\x93NUMPY") or path.suffix.lower() == ".npy":
        return "array"
    if is_audio(path):
        return "audio"
    if (
        columns
        and not is_hdf5(path)
        and table_of_numbers(path).find(lambda row: key(columns[0]) in row)
    ):
        return "table"
    return "pose" if is_pose(path) else "table"


def read_source(source: Source, name: str, recipe: Recipe) -> Recording:
    """The features of a file, which must be of the kind that `recipe` was made for."""
    return extractor_for(source, recipe).read(source, name, recipe)


def extractor_for(source: Source, recipe: Recipe) -> Extractor:
    """It refuses a file of another kind than the recipe's."""
    extractor = EXTRACTORS[kind_of(source.path, recipe.columns)]
    expected = EXTRACTORS[recipe.kind]
    if not isinstance(extractor, type(expected)):
        empty = "" if signature(source.path) else ", but it is empty"
        raise InputError(f"expected {expected.description}{empty}", source.path)
    return extractor
