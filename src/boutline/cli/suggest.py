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
    from boutline import verbs

    found = verbs.suggest(dataset, model, count=count, split=split)
    if as_json:
        print(json.dumps([asdict(own) for own in found]))
        return
    print("Annotate these, in this order:")
    width = max(len(own.name) for own in found)
    for place, own in enumerate(found, 1):
        length = f"{own.seconds / 60:.1f} min" if own.seconds else f"{own.frames} frames"
        print(f"{place:3}. {own.name:{width}}  {length}")
