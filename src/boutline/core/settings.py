"""The base of all settings: frozen, typed, and strict about unknown keys."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo

from boutline.core.errors import InputError, did_you_mean


class Section(BaseModel):
    """A group of settings. A field's docstring is its documentation."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {did_you_mean(str(key), cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: Any, file: Path | str | None = None) -> Self:
        """Validate `values`, reporting every fault as one `InputError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [
                (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
                for fault in error.errors()
            ]
            causes = [f"{key}: {cause}" if key else cause for key, cause in faults]
            raise InputError("; ".join(causes), file) from None

    def changed(self, *changes: Mapping[str, Any]) -> Self:
        """A copy with `changes` applied in order. Their keys may be nested or dotted."""
        values = self.model_dump()
        for change in changes:
            _merge(values, change)
        return self.parse(values)

    def differences(self) -> dict[str, Any]:
        """The settings that are not at their defaults, by their dotted keys."""
        defaults = {key: value for key, value, _ in type(self)().documented()}
        return {key: value for key, value, _ in self.documented() if value != defaults[key]}

    def documented(self, prefix: str = "") -> Iterator[tuple[str, Any, FieldInfo]]:
        """Every leaf setting, as its dotted key, value and declaration."""
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, Section):
                yield from value.documented(f"{prefix}{name}.")
            else:
                yield prefix + name, value, field


def is_unset(value: object) -> bool:
    """For `exclude_if`. A setting that is left out while unused changes no model's fingerprint."""
    return not value


class DeviceSettings(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to compute. `auto` takes CUDA if it is there, and `cuda` fails if it is not."""


class TrainingSettings(DeviceSettings):
    """What every method that trains a network has."""

    schedule: float = Field(default=1.0, gt=0, le=1000)
    """A factor on the length of every stage. 0.1 makes training a tenth as long."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """The number format of training. `auto` takes bf16 where the hardware has it."""

    def scaled(self, length: int) -> int:
        """A stage's length under `schedule`. A stage that is on stays on."""
        return max(1, round(length * self.schedule)) if length else 0


def _merge(values: dict[str, Any], change: Mapping[str, Any]) -> None:
    for key, value in change.items():
        head, _, rest = str(key).partition(".")
        value = {rest: value} if rest else value
        if isinstance(value, Mapping) and isinstance(values.get(head), dict):
            _merge(values[head], value)
        else:
            values[head] = value


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` strings as a mapping. Values are YAML."""
    changes = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"a setting is written KEY=VALUE, not '{assignment}'")
        try:
            changes[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise InputError(f"the value in '{assignment}' is not valid YAML") from None
    return changes
