"""Replacing the files that we wrote, and never one that a user made or changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from boutline.core.errors import InputError
from boutline.core.files import read_text, write_bytes, write_json

RECEIPTS = ".boutline"


def digest(content: Any) -> str:
    return sha256(content).hexdigest()


class Contents(BaseModel):
    files: dict[str, str]
    """The digest of each file, by its path within the folder."""


@dataclass(frozen=True)
class Receipt:
    """The digests of some files under `folder`, with notes on them.

    It is written before its files and removed after them. So whenever a run is killed, each file
    that it left is still known as ours.
    """

    folder: Path
    key: str

    @property
    def path(self) -> Path:
        return self.folder / RECEIPTS / f"{self.key}.json"

    def read[Kind: Contents](self, kind: type[Kind]) -> Kind:
        """The receipt, which must exist, with the notes that `kind` declares."""
        try:
            return kind.model_validate_json(read_text(self.path))
        except ValidationError:
            cause = "this receipt is damaged, so Boutline cannot tell its own files from yours"
            raise InputError(f"{cause}. Choose a new -o.", self.path) from None

    def files(self) -> dict[str, str]:
        return self.read(Contents).files if self.path.is_file() else {}

    def is_complete(self) -> bool:
        files = self.files()
        return bool(files) and all((self.folder / name).is_file() for name in files)

    def check(self, names: Iterable[str]) -> None:
        """Refuse if any of these files is there and is not as we wrote it."""
        written = self.files()
        for name in names:
            if (self.folder / name).exists():
                self._read_if_ours(name, written)

    def contents(self) -> dict[str, bytes]:
        """Its files, which must be as we wrote them."""
        written = self.files()
        return {name: self._read_if_ours(name, written) for name in written}

    def _read_if_ours(self, name: str, written: Mapping[str, str]) -> bytes:
        content = (self.folder / name).read_bytes()
        if digest(content) != written.get(name):
            why = "has been edited" if name in written else "was not written by Boutline"
            cause = f"this file {why}, so it is kept. Move it away, or choose a new -o."
            raise InputError(cause, self.folder / name)
        return content

    def remove(self) -> None:
        files = self.files()
        self.check(files)
        for name in reversed(files):
            (self.folder / name).unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def write(self, files: Mapping[str, bytes], **notes: Any) -> None:
        """Put `files`, in order, in place of the earlier ones. Those with nothing new are left."""
        old = self.files()
        new = {name: digest(content) for name, content in files.items()}
        outdated = [name for name in old | new if old.get(name) != new.get(name)]
        self.check(outdated)
        for name in reversed(outdated):
            (self.folder / name).unlink(missing_ok=True)
        write_json(self.path, {"files": new, **notes})
        for name, content in files.items():
            if not (self.folder / name).exists():
                write_bytes(self.folder / name, content)
