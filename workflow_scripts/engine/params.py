"""DVC's params.yaml, as changes to the config. `dvc.yaml` names it by `--config params=FILE`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from boutline.core.files import read_text

COMMAND = "snakemake"
"""The section that `dvc.yaml` makes its command from. All others are keys of the config."""


def with_params(config: Mapping[str, Any]) -> dict[str, Any]:
    changed = dict(config)
    if file := changed.pop("params", None):
        params = yaml.safe_load(read_text(Path(file)))
        params.pop(COMMAND, None)
        changed = _merged(changed, params)
        changed.setdefault("follow", {})
    return changed


def _merged(config: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """A null changes nothing. It is there so that `dvc exp run -S` knows the key."""
    merged = dict(config)
    for key, value in params.items():
        if isinstance(value, Mapping):
            value = _merged(merged.get(key) or {}, value) or None
        if value is not None:
            merged.pop(key, None)  # Last, so that it also wins over a dotted spelling of itself.
            merged[key] = value
    return merged
