"""`predictions.json`: which model filled a folder of predictions, and with what."""

from pathlib import Path

from pydantic import Field

from boutline.core.errors import InputError
from boutline.core.files import read_json, write_json
from boutline.core.settings import Section
from boutline.data.recipe import Recipe
from boutline.metrics.estimate import Estimate

FORMAT = 1
MANIFEST = "predictions.json"


class Entry(Section):
    frames: int = Field(gt=0)
    fps: float | None = Field(gt=0)
    digest: str
    """SHA-256 of the label file as it was written."""


class Manifest(Section):
    format: int = FORMAT
    model: str
    """The model's fingerprint."""
    method: str
    classes: tuple[str, ...]
    ignore: tuple[str, ...]
    labelled: tuple[str, ...]
    """The recordings whose annotations the model learned from."""
    recipe: Recipe
    """How the model reads files, by which a plain folder of them opens again."""
    estimate: Estimate | None
    finished: bool = False
    """False while `predict` is at work, and after it was stopped."""
    recordings: dict[str, Entry] = Field(default_factory=dict)

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.model_dump(mode="json"))


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not path.is_file():
        return None
    values = read_json(path)
    if not isinstance(values, dict) or not isinstance(values.get("format"), int):
        raise InputError("this was not written by `boutline predict`", path)
    if values["format"] > FORMAT:
        raise InputError(f"format {values['format']} needs a newer Boutline", path)
    return Manifest.parse(values, path)
