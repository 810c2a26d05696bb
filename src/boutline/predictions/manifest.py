"""`predictions.json`: which model filled a folder of predictions, and with what."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from boutline.core.errors import InputError
from boutline.core.files import read_json, write_json
from boutline.core.settings import Section, is_unset
from boutline.data.recipe import Recipe
from boutline.metrics.estimate import Estimate
from boutline.predictions.origin import Origin

FORMAT = 1
MANIFEST = "predictions.json"


class Entry(Section):
    frames: int = Field(gt=0)
    fps: float | None = Field(gt=0)
    digest: str
    """SHA-256 of the label file as it was written."""
    origin: Origin | None = None
    doubt: str = ""
    """What made the recording unlike those that the model learnt from."""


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
    track: str = Field(default="", exclude_if=is_unset)
    scripted: bool = Field(default=False, exclude_if=is_unset)
    """Whether the recordings were leant towards the same shares of time."""
    finished: bool = False
    """False while `predict` is at work, and after it was stopped."""
    recordings: dict[str, Entry] = Field(default_factory=dict)

    def parted(self, name: str) -> tuple[str, str]:
        """The recording and the subject, which is empty unless the model has subjects."""
        recording, _, subject = name.rpartition("@")
        return (
            (recording, subject) if self.recipe.pose and self.recipe.pose.subjects else (name, "")
        )

    def check_current(
        self, files: Mapping[str, Path | None], folder: Path, *, anywhere: bool
    ) -> None:
        """Refuse if any recording's file is no longer the one that was predicted.

        A namesake in another folder counts only with `anywhere`: it may hold other features of
        the same recording.
        """
        stale = []
        for name, file in files.items():
            origin = self.recordings[name].origin if name in self.recordings else None
            if origin and file:
                now = Origin.of(file, origin)
                stale += [name] * (
                    not now.has_content_of(origin)
                    and (now.place == origin.place or (anywhere and now.name == origin.name))
                )
        if stale:
            cause = (
                f"these recordings are not the files that were predicted: {', '.join(stale[:20])}"
            )
            raise InputError(f"{cause}. Run `boutline predict` again.", folder)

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
