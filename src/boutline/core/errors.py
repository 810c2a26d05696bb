"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the line and the cause."""

    def __init__(self, cause: str, file: Path | str | None = None, line: int | None = None) -> None:
        place = f"{file}, line {line}" if line else file
        super().__init__(f"{place}: {cause}" if place else cause)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    known = list(known)
    if nearest := get_close_matches(word, known, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Known: {', '.join(known[:30]) or 'none'}{', ...' if len(known) > 30 else ''}."
