import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    csv = "csv"
    boris = "boris"
    eaf = "eaf"


def boundaries(
    inputs: Annotated[list[Path], typer.Argument(help="Video, pose or feature files.")],
    model: Annotated[
        Path | None, typer.Option(help="A uboco or sboco model. None is needed.")
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=0.001, max=100_000, help="Frames per second of pose and feature files."),
    ] = None,
    detail: Annotated[
        float, typer.Option(help="Above 0 for finer events, below 0 for coarser. Try 1 or -1.")
    ] = 0.0,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print {name: [seconds, ...]} instead of a table.")
    ] = False,
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a file per input to start labelling from."),
    ] = None,
    kind: Annotated[
        Format, typer.Option("--format", help="Of that file: a table, BORIS or ELAN.")
    ] = Format.csv,
    labels: Annotated[
        str, typer.Option(metavar="A,B", help="The behaviours that BORIS or ELAN will offer.")
    ] = "",
    plot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each input's similarity matrix.")
    ] = None,
) -> None:
    """Find where one event ends and the next begins, without labels."""
    import json

    from boutline.boundaries.finding import check_request, examine_file
    from boutline.boundaries.writing import table_lines, write_annotation
    from boutline.core.errors import InputError
    from boutline.core.progress import note
    from boutline.data.video import is_video

    check_request(fps, detail)
    if (labels or kind != Format.csv) and not annotate:
        raise InputError("--format and --labels describe the files that --annotate DIR writes")
    offered = list(dict.fromkeys(filter(None, map(str.strip, labels.split(",")))))
    loaded = None
    if model:
        from boutline.boundaries.model import BoundaryModel

        loaded = BoundaryModel.load(model)

    named, found, failed = _named(inputs), {}, []
    for name, path in named.items():
        try:
            finding = examine_file(path, loaded, fps, detail)
            found[name] = finding.boundaries
            if not len(finding.boundaries):
                note(f"{name}: no boundaries")
            if plot:
                from boutline.plots.similarity import similarity_figure
                from boutline.plots.style import save_figure

                figure = similarity_figure(name, finding.band, finding.step, finding.boundaries)
                save_figure(figure, plot / f"{name}.png")
            if annotate:
                video = path if is_video(path) else None
                write_annotation(annotate / f"{name}.{kind}", finding, offered, video)
        except (InputError, OSError) as error:
            if len(named) > 1:
                note(f"Error: {error}")
            failed.append((name, error))

    if as_json:
        print(json.dumps({name: each.times.round(6).tolist() for name, each in found.items()}))
    elif found:
        print("\n".join(table_lines(found)))
    if failed:
        summary = f"{len(failed)} of {len(named)} files failed: {', '.join(dict(failed))}"
        raise InputError(summary) if len(named) > 1 else failed[0][1]


def _named(paths: list[Path]) -> dict[str, Path]:
    """A name for each file: its recording's, with a number and its ending if two share that."""
    from boutline.data.study.pairing import name_files

    distinct = {os.path.realpath(path): path for path in paths}.values()
    return {
        name if len(files) == 1 else f"{name}.{number}{path.suffix}": path
        for name, files in name_files(distinct).items()
        for number, path in enumerate(files, 1)
    }
