"""Naming a checkpoint after all that its training depends on, so that no other resumes from it."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from boutline.core.arrays import Array
from boutline.core.settings import Section

LAYOUT = 2
"""Raise it when a checkpoint holds other things. An unfinished fit then starts again."""


def checksum(arrays: Iterable[tuple[str, Array]]) -> int:
    """Covers the names and the content of `arrays`."""
    value = 0
    for name, array in arrays:
        value = zlib.crc32(np.ascontiguousarray(array).data, zlib.crc32(name.encode(), value))
    return value


def checkpoint_file(folder: Path, settings: Section, *facts: object) -> Path:
    """The device is left out of the name, so that training may go on with another one."""
    identity = repr((LAYOUT, settings.model_dump(exclude={"device"}), facts))
    return folder / f"{zlib.crc32(identity.encode()):08x}.safetensors"
