import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated, Any

import typer


def suggest(
    dataset: Annotated[Path, typer.Argument(help="The recordings, annotated or not.")],
    model: Annotated[Path | None, typer.Option(help="Favour what this model is unsure of.")] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Name short clips that last this long in all.")
    ] = None,
    clip_seconds: Annotated[float, typer.Option(help="The length of each clip.")] = 2.0,
    moments: Annotated[int | None, typer.Option(help="Or name so many single moments.")] = None,
    count: Annotated[int, typer.Option(min=1, help="Or name so many whole recordings.")] = 5,
    split: Annotated[int | None, typer.Option(help="See only this split's training list.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the choice of clips.")] = 0,
    fps: Annotated[
        float | None,
        typer.Option(min=0.001, max=100_000, help="The recordings' frames per second."),
    ] = None,
    track: Annotated[str | None, typer.Option(help="Choose for this track, not the first.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON list.")] = False,
) -> None:
    """Say what to annotate next. It needs no model and no annotation."""
    from boutline import api

    options: dict[str, Any] = {"minutes": minutes, "moments": moments, "clip_seconds": clip_seconds}
    options |= {"count": count, "split": split, "seed": seed, "fps": fps, "track": track}
    found = api.suggest(dataset, model, **options)
    if as_json:
        print(json.dumps([asdict(suggestion) for suggestion in found]))
    elif minutes or moments:
        _print_clips(found)
    else:
        _print_recordings(found)


def _print_clips(clips: list[Any]) -> None:
    """As the table that `watched` reads, in the order in which they are quickest to annotate."""
    from boutline.core.progress import note
    from boutline.predictions.tables import csv_bytes

    table = csv_bytes(["recording", "start", "end"], sorted(map(astuple, clips)))
    print(table.decode("utf-8-sig"), end="")
    note(
        f"Annotate these {len(clips)} stretches, which are in seconds. Then add them to the table "
        "that `watched` names in dataset.yaml, so that nothing else counts as annotated."
    )


def _print_recordings(suggestions: list[Any]) -> None:
    print("Annotate these, in this order:")
    width = max(len(suggestion.name) for suggestion in suggestions)
    for place, suggestion in enumerate(suggestions, 1):
        length = (
            f"{suggestion.seconds / 60:.1f} min"
            if suggestion.seconds
            else f"{suggestion.frames} frames"
        )
        print(f"{place:3}. {suggestion.name:{width}}  {length}")
