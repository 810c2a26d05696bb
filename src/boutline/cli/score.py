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
    track: Annotated[str | None, typer.Option(help="Only this track. By default, each.")] = None,
    by_recording: Annotated[
        bool, typer.Option("--by-recording", help="Also each recording's time per behaviour.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Compare predictions with the annotations: overall, and for each behaviour and group."""
    from boutline import api
    from boutline.core.track_folders import track_folders
    from boutline.data.opening import open_dataset
    from boutline.metrics.segments import METRICS

    names = None if ignore is None else next(csv.reader([ignore], skipinitialspace=True))
    opened, summaries = open_dataset(dataset), {}
    tracks: list[str | None] = [track] if track else [*track_folders(predictions)] or [None]
    for name in tracks:
        result = api.score(opened, predictions, split=split, ignore=names, track=name)
        counts = {key: len(getattr(result, key)) for key in ("scored", "unannotated", "trained_on")}
        summaries[name] = {**result.metrics, "ignored": result.ignored, **counts}
        summaries[name]["untracked"] = result.untracked
        validation = result.validation
        assert validation
        summaries[name] |= {
            "behaviours": validation.behaviours(),
            "confusion": validation.confusions(),
            "recordings": validation.by_recording(),
            "groups": validation.by_group(),
        }
        if as_json:
            continue
        if len(tracks) > 1:
            print(f"Track: {name}")
        print("".join(f"{title:>8}" for title in METRICS.values()))
        print("".join(f"{result.metrics[key]:8.1f}" for key in METRICS))
        print(f"Left out of Edit and F1: {', '.join(result.ignored) or 'nothing'}.")
        print(f"Recordings scored: {len(result.scored)}; not annotated: {len(result.unannotated)}.")
        if result.untracked:
            print(f"Left out as untracked: {result.untracked:.1f}% of the annotated frames.")
        if result.trained_on:
            print(f"The model learnt the labels of {len(result.trained_on)}, which flatters it.")
        print(f"\n{validation.describe(by_recording)}")
    if as_json:
        print(json.dumps(summaries if len(tracks) > 1 else summaries[tracks[0]]))
