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
    from boutline.report.page import all_warnings, make_report, tables_folder

    found = make_report(dataset, predictions, output, width=width, interval=interval, fps=fps)
    analyses, arena = (
        ([found, *found.others], found.arena) if isinstance(found, Analysis) else ([], found)
    )
    for warning in all_warnings(analyses, arena):
        note(warning)
    parts = [(analysis.study.heading, analysis.comparisons) for analysis in analyses]
    for heading, comparisons in [*parts, ("arena", arena.comparisons if arena else [])]:
        for comparison in comparisons:
            where = f" ({heading})" if heading else ""
            first, second = comparison.groups
            print(f"{second} against {first}{where}: {comparison.verdict()}")
    print(f"Wrote {output}, and its tables in {tables_folder(output)}.")
