"""Checking the types of what a Python caller hands in, so that a slip gets a clear message."""

import os
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from boutline.core.errors import InputError


def wrong_type(name: str, wanted: str, value: object) -> InputError:
    found = "None" if value is None else f"a value of type {type(value).__name__}"
    return InputError(f"`{name}` must be {wanted}, not {found}.")


def as_path(name: str, value: Any, wanted: str = "a path") -> Path:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, wanted, value)
    return Path(value)


def check_optional(kind: type, **arguments: object) -> None:
    """Each argument must be None, or else of `kind`: str, int, float or Mapping."""
    accepted, wanted = {
        str: (str, "text"),
        int: (Integral, "a whole number"),
        float: (Real, "a number"),
        Mapping: (Mapping, "a dict"),
    }[kind]
    for name, value in arguments.items():
        if value is not None and not isinstance(value, accepted):
            raise wrong_type(name, wanted, value)


def check_whole_number(name: str, value: Any, least: int, most: float = float("inf")) -> None:
    if not isinstance(value, Integral):
        raise wrong_type(name, "a whole number", value)
    if not least <= int(value) <= most:
        bounds = f"{least} or more" if most == float("inf") else f"from {least} to {most}"
        raise InputError(f"the {name} must be {bounds}, not {value}")
