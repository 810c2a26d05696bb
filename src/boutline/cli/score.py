import csv
import json
from pathlib import Path
from typing import Annotated

import typer


def score(
    dataset: Annotated[Path, typer.Argument(help="The annotated recordings.")],
    predictions: Annotated[Path, typer.Argument(help="A folder of predicted labels.")],
    split: Annotated[int | None, typer.Option(help="Only this split's test list.")] = None,
    ignore: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Classes left out of Edit and F1. Default: the background. '' ignores nothing.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Compare predictions with the annotations: segmental F1, Edit and accuracy."""
    from boutline import api
    from boutline.metrics.segments import METRICS

    names = None if ignore is None else next(csv.reader([ignore], skipinitialspace=True))
    result = api.score(dataset, predictions, split=split, ignore=names)
    if as_json:
        counts = {key: len(getattr(result, key)) for key in ("scored", "unannotated", "trained_on")}
        print(json.dumps({**result.metrics, "ignored": result.ignored, **counts}))
        return
    print("".join(f"{title:>8}" for title in METRICS.values()))
    print("".join(f"{result.metrics[key]:8.1f}" for key in METRICS))
    print(f"Left out of Edit and F1: {', '.join(result.ignored) or 'nothing'}.")
    print(f"Recordings scored: {len(result.scored)}; not annotated: {len(result.unannotated)}.")
    if result.trained_on:
        print(f"The model learnt the labels of {len(result.trained_on)}, which flatters it.")
