"""Write docs/settings.md from the settings' declarations: python -m docs.make_settings"""

import json
from collections import defaultdict
from pathlib import Path

from boutline.boundaries.settings import BoundarySettings
from boutline.files import write_text
from boutline.segmentation.settings import Settings
from boutline.settings import Section
from workflow_scripts.config import Config, DatasetConfig, Share, Variant

PAGE = Path(__file__).with_name("settings.md")


def table(rows: list[tuple[str, str, str]]) -> str:
    lines = [" | ".join(["", f"`{key}`", value, text, ""]).strip() for key, value, text in rows]
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *lines])


def shown(value: object) -> str:
    return "" if value is None or value == {} else f"`{json.dumps(value, default=str)}`"


def values(settings: Section) -> str:
    """Every leaf. A meaning that several stages share is given the first time."""
    rows, first = [], defaultdict(str)
    for key, value, field in settings.documented():
        text = " ".join((field.description or "").split())
        rows.append((key, shown(value), f"As `{first[text]}`." if first[text] else text))
        first[text] = first[text] or key
    return table(rows)


def keys(section: type[Section]) -> str:
    rows = []
    for name, field in section.model_fields.items():
        default = (
            "required" if field.is_required() else field.get_default(call_default_factory=True)
        )
        if isinstance(default, Section):
            rows += [
                (key, shown(value), own.description or "")
                for key, value, own in default.documented(f"{name}.")
            ]
        else:
            value = default if field.is_required() else shown(default)
            rows.append((name, value, field.description or ""))
    return table([(key, value, " ".join(text.split())) for key, value, text in rows])


def page() -> str:
    return f"""# Settings

<!-- Written by `python -m docs.make_settings`. Edit the declarations, not this page. -->

Change a setting with `boutline train --set KEY=VALUE`, with `settings={{...}}` in Python, or under
`settings:` in the workflow's config. Values are YAML, and an unknown key is an error. The keys of
`dataset.yaml` are in [datasets.md](datasets.md).

## Segmentation

{values(Settings())}

## Boundaries

{values(BoundarySettings())}

## The workflow's config

{keys(Config)}

### An entry of `datasets`

{keys(DatasetConfig)}

### An entry of `variants`

{keys(Variant)}

### An entry of `at`

{keys(Share)}
"""


if __name__ == "__main__":
    write_text(PAGE, page())
