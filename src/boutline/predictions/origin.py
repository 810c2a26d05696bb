"""Which file a prediction was made from, so that neither is silently replaced."""

import os
import zlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from boutline.predictions.receipts import digest


class Origin(BaseModel):
    place: str
    """The digest of its folder's path, which gives nothing away when results are shared."""
    name: str
    size: int
    modified: int
    checksum: int

    @classmethod
    def of(cls, file: Path, earlier: Origin | None = None) -> Self:
        """A file that has not been touched since `earlier` is not read again."""
        status, place = file.stat(), digest(os.fsencode(file.parent.resolve()))
        found = cls(
            place=place,
            name=file.name,
            size=status.st_size,
            modified=status.st_mtime_ns,
            checksum=earlier.checksum if earlier else 0,
        )
        return found if found == earlier else found.model_copy(update={"checksum": _checksum(file)})

    def has_content_of(self, other: Origin) -> bool:
        return (self.size, self.checksum) == (other.size, other.checksum)

    def may_replace(self, earlier: Origin) -> bool:
        """Whether this is the earlier file, moved or changed, and not a namesake from elsewhere."""
        return self.place == earlier.place or self.has_content_of(earlier)


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
