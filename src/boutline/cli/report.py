from pathlib import Path
from typing import Annotated

import typer


def report(
    dataset: Annotated[Path, typer.Argument(help="The recordings, with their metadata.")],
    predictions: Annotated[
        Path | None,
        typer.Argument(help="A folder that `predict` wrote. Without it, the annotations are used."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The page. Its tables go in a folder beside it.")
    ] = Path("report.html"),
    checks: Annotated[
        list[Path] | None, typer.Option(help="A table of `check`, filled in. Repeatable.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            help="Compare by this column of the metadata, or `time`. Up to two. Default: group."
        ),
    ] = None,
    within: Annotated[
        list[str] | None, typer.Option(help="Compare only within this column's values. Repeatable.")
    ] = None,
    width: Annotated[
        float | None, typer.Option("--bin", help="Seconds per time bin. Default: a round number.")
    ] = None,
    interval: Annotated[int, typer.Option(min=1, help="Frames that a transition spans.")] = 20,
    fps: Annotated[
        float | None,
        typer.Option(min=0.001, max=100_000, help="The recordings' frames per second."),
    ] = None,
) -> None:
    """Measure behaviour and compare groups, on one HTML page."""
    from boutline.core.progress import note
    from boutline.report.analysis import Analysis
    from boutline.report.page import all_warnings, make_report, tables_folder, verdicts

    found = make_report(
        dataset,
        predictions,
        output,
        width=width,
        interval=interval,
        fps=fps,
        checks=checks or (),
        by=by or (),
        within=within or (),
    )
    analyses, arena = (
        ([found, *found.others], found.arena) if isinstance(found, Analysis) else ([], found)
    )
    for warning in all_warnings(analyses, arena):
        note(warning)
    for analysis in filter(None, (*analyses, arena)):
        for line in verdicts(analysis):
            print(line)
    if any(a.study.predicted and a.comparisons and not a.correction for a in analyses):
        print(
            "An unchecked difference may be the model's error. `boutline check` tells them apart."
        )
    print(f"Wrote {output}, and its tables in {tables_folder(output)}.")
