"""Files pinned by SHA-256, in a list beside their source's module."""

import gzip
import hashlib
from pathlib import Path

from boutline.core.errors import InputError


def registry(name: str) -> dict[str, str]:
    """Checksums by relative path."""
    lines = Path(__file__).with_name(f"{name}.sha256").read_text(encoding="utf-8").splitlines()
    return {path: checksum for checksum, path in map(str.split, lines)}


def verified(raw: Path, name: str, checksums: dict[str, str]) -> Path:
    """The file `name` under `raw`, or its gzipped copy, after checking its content."""
    path = raw / name if (raw / name).exists() else raw / f"{name}.gz"
    if not path.exists():
        raise InputError("this file of the dataset is missing", raw / name)
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if hashlib.sha256(content).hexdigest() != checksums[name]:
        raise InputError("this is not the pinned file: its checksum differs", path)
    return path
