"""What the learning has made so far of one track. It lies in the study's hidden folder `.review`.

All of it can be made again from the recordings and the journal.
"""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from boutline.core.files import write_text
from boutline.data.study.journal import journal_file


def work_folder(description: Path) -> Path:
    """It is hidden, so that no pattern of the dataset.yaml finds its files."""
    return description.with_name(f".{journal_file(description).stem}")


class Round(BaseModel):
    """One model's error estimate."""

    minutes: float
    """How much was annotated."""
    f1: dict[str, float]
    """In percent, for each behaviour that was held out."""


class Progress(BaseModel):
    clips: list[tuple[str, int, int]] | None = None
    """The suggested ones, best first: a recording and two frames. None until there are any."""
    sample: list[str] = []
    """The recordings that clips come from: all, or in a large study those that training reads."""
    predictions: str = ""
    """The name of the folder with the latest."""
    learnt: int = 0
    """How many actions the journal had when the latest model began to learn."""
    rounds: list[Round] = []

    @classmethod
    def load(cls, folder: Path) -> Progress:
        with suppress(FileNotFoundError, ValidationError):
            return cls.model_validate_json((folder / "progress.json").read_bytes())
        return cls()

    def save(self, folder: Path) -> None:
        write_text(folder / "progress.json", self.model_dump_json())
