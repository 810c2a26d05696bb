"""Limits on size, far above what users bring. Input past them is refused before it is allocated."""

from pathlib import Path

from boutline.core.errors import InputError

LIMITS = {
    "frames": 100_000_000,  # 38 days at 30 fps
    "features": 65_536,
    "classes": 1_000,
}


def check_limit(what: str, count: float, file: Path | str | None, line: int | None = None) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{count:,.0f} {what} is past the limit of {LIMITS[what]:,}", file, line)
