"""Write docs/settings.md from the settings' declarations: python -m docs.make_settings"""

import json
from collections import defaultdict
from pathlib import Path

from boutline.boundaries.settings import BoundarySettings
from boutline.core.files import write_text
from boutline.core.settings import Section
from boutline.segmentation.registry import METHODS
from workflow_scripts.engine.config import Clips, Config, DatasetConfig, Share, Study, Variant

PAGE = Path(__file__).with_name("settings.md")
HEADER = ("Key", "Default", "Meaning")


def table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def row(key: str, default: object, meaning: str | None) -> tuple[str, str, str]:
    shown = "" if default is None or default == {} else f"`{json.dumps(default, default=str)}`"
    return f"`{key}`", shown, " ".join((meaning or "").split())


def segmentation() -> str:
    """A table for each group of methods that read the same settings."""
    readers = defaultdict(list)
    for name in METHODS:
        for key, default, field in METHODS.find(name).settings().documented():
            readers[row(key, default, field.description)].append(f"`{name}`")
    groups = defaultdict(list)
    for setting, names in readers.items():
        groups["every method" if len(names) == len(METHODS) else ", ".join(names)].append(setting)
    widest_first = sorted(groups, key=lambda names: (names != "every method", -names.count(",")))
    return "\n\n".join(f"### Read by {n}\n\n{table(HEADER, groups[n])}" for n in widest_first)


def boundaries() -> str:
    paper = {key: value for key, value, _ in BoundarySettings.of("paper").documented()}
    rows = []
    for key, default, field in BoundarySettings().documented():
        name, shown, meaning = row(key, default, field.description)
        rows.append((name, shown, row(key, paper[key], "")[1] * (paper[key] != default), meaning))
    return table(("Key", "Default", "`--preset paper`", "Meaning"), rows)


def keys(section: type[Section]) -> str:
    rows = []
    for name, field in section.model_fields.items():
        if field.is_required():
            rows.append((f"`{name}`", "required", row(name, None, field.description)[2]))
        elif isinstance(default := field.get_default(), Section):
            rows += [row(k, value, f.description) for k, value, f in default.documented(f"{name}.")]
        else:
            rows.append(row(name, default, field.description))
    return table(HEADER, rows)


def page() -> str:
    return f"""# Settings

<!-- Written by `python -m docs.make_settings`. Edit the declarations, not this page. -->

Change a setting with `boutline train --set KEY=VALUE`, with `settings={{...}}` in Python, or under
`settings:` in the workflow's config. Values are YAML. An unknown key is an error, and `train` names
any key that only other methods read. The keys of `dataset.yaml` are in [Data](data.md#datasetyaml).

## Segmentation

{segmentation()}

## Boundaries

These are read by `uboco` and `sboco`.

{boundaries()}

## The workflow's config

{keys(Config)}

### An entry of `datasets`

{keys(DatasetConfig)}

### An entry of `variants`

{keys(Variant)}

### A variant's `clips`

{keys(Clips)}

### An entry of `at`

{keys(Share)}

### The `study`

{keys(Study)}
"""


if __name__ == "__main__":
    write_text(PAGE, page())
