"""review.jsonl: everything that was done in `boutline review`, a line of JSON for each action.

Lines are only ever added. An action is taken back by a later line that undoes it.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from boutline.core.errors import InputError
from boutline.data.formats.checks import Check
from boutline.data.labels import UNTRACKED


def _is_a_name(name: str) -> str:
    if name != name.strip() or not name.isprintable() or name.casefold() == UNTRACKED:
        raise ValueError(f"{name!r} cannot name a behaviour")
    return name


Label = Annotated[str, Field(max_length=200), AfterValidator(_is_a_name)]
"""A behaviour's name. An empty one means that the frames could not be judged."""
Frame = Annotated[int, Field(ge=0, le=10**12)]


class Action(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    id: str = Field(min_length=1, max_length=64)
    """An action that is sent twice is kept once."""
    track: str
    time: str = ""


class Naming(Action):
    do: Literal["name"] = "name"
    label: Annotated[Label, Field(min_length=1)]


class Labelling(Action):
    do: Literal["label"] = "label"
    recording: str
    spans: list[tuple[Frame, Frame, Label]] = Field(min_length=1, max_length=10_000)
    """Each runs from its first frame up to, but without, its second. Later ones win."""


class Drawing(Action):
    do: Literal["draw"] = "draw"
    checks: list[Check]


class Checking(Action):
    do: Literal["check"] = "check"
    draw: str
    number: int
    label: Label


class Undoing(Action):
    do: Literal["undo"] = "undo"
    target: str


ACTION: TypeAdapter[Action] = TypeAdapter(
    Annotated[Naming | Labelling | Drawing | Checking | Undoing, Field(discriminator="do")]
)


def journal_file(description: Path) -> Path:
    """Beside the dataset.yaml. Another description in the same folder has a journal of its own."""
    prefix = "" if description.stem == "dataset" else f"{description.stem}."
    return description.with_name(f"{prefix}review.jsonl")


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.actions: dict[str, Action] = {}
        self._undone: set[str] = set()
        self._bytes = self._lines = 0
        self.refresh()

    def refresh(self) -> None:
        """Take in the lines that were added since the last look, by whichever process."""
        if not self.path.is_file() or self.path.stat().st_size == self._bytes:
            return
        with self.path.open("rb") as file:
            file.seek(self._bytes)
            for line in file:
                text = line.removeprefix(b"\xef\xbb\xbf").strip()
                try:
                    action = ACTION.validate_json(text)
                    self.actions.setdefault(action.id, action)
                    self._undone |= {action.target} if isinstance(action, Undoing) else set()
                except ValidationError as error:
                    if text.endswith(b"}"):
                        cause = (
                            f"this is no action ({error.errors()[0]['msg']}). Mend or delete it."
                        )
                        raise InputError(cause, self.path, self._lines + 1) from None
                    # Otherwise a write was cut short, and never confirmed, or is under way.
                if line.endswith(b"\n"):
                    self._bytes, self._lines = self._bytes + len(line), self._lines + 1

    def add(self, action: Action) -> None:
        """It is on the disk when this returns."""
        self.refresh()
        if action.id not in self.actions:
            with self.path.open("ab") as file:
                after_a_cut = b"\n" * (file.tell() > self._bytes)
                file.write(after_a_cut + action.model_dump_json().encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
            self.refresh()

    def of[Kind: Action](self, kind: type[Kind], track: str | None = None) -> Iterator[Kind]:
        """The actions of this kind that stand, in their order."""
        for action in list(self.actions.values()):
            stands = action.id not in self._undone and track in (None, action.track)
            if stands and isinstance(action, kind):
                yield action

    def answers(self) -> dict[tuple[str, int], str]:
        """The label of each check that was looked at, by its draw and number."""
        return {(answer.draw, answer.number): answer.label for answer in self.of(Checking)}

    def checks(self) -> list[list[Check]]:
        """For each draw, the checks that were looked at."""
        answers = self.answers()
        draws = (
            [
                check._replace(label=answers[draw.id, check.number])
                for check in draw.checks
                if (draw.id, check.number) in answers
            ]
            for draw in self.of(Drawing)
        )
        return list(filter(None, draws))
