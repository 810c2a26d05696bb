"""Explicit lists of interchangeable parts, which are imported only when they are used."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from boutline.core.errors import InputError, did_you_mean


class Registry[Part](dict[str, str]):
    """Maps a part's name to its place, which is written `package.module:attribute`."""

    def __init__(self, kind: str, places: dict[str, str]) -> None:
        super().__init__(places)
        self.kind = kind

    def find(self, name: str) -> Part:
        if name not in self:
            raise InputError(f"unknown {self.kind} '{name}'. {did_you_mean(name, self)}")
        part: Part = resolve_name(self[name])
        return part


def on_use(place: str) -> Callable[..., Any]:
    """The function at `package.module:name`, which is imported when it is first called."""
    return lambda *arguments: resolve_name(place)(*arguments)
