import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer


def suggest(
    dataset: Annotated[Path, typer.Argument(help="The recordings, annotated or not.")],
    model: Annotated[Path | None, typer.Option(help="Favour what this model is unsure of.")] = None,
    count: Annotated[int, typer.Option(min=1, help="How many to name.")] = 5,
    split: Annotated[int | None, typer.Option(help="See only this split's training list.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON list.")] = False,
) -> None:
    """Rank the recordings to annotate next. It needs no model and no annotation."""
    from boutline import api

    found = api.suggest(dataset, model, count=count, split=split)
    if as_json:
        print(json.dumps([asdict(suggestion) for suggestion in found]))
        return
    print("Annotate these, in this order:")
    width = max(len(suggestion.name) for suggestion in found)
    for place, suggestion in enumerate(found, 1):
        length = (
            f"{suggestion.seconds / 60:.1f} min"
            if suggestion.seconds
            else f"{suggestion.frames} frames"
        )
        print(f"{place:3}. {suggestion.name:{width}}  {length}")
