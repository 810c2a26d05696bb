from pathlib import Path
from typing import Annotated

import typer


def export(
    dataset: Annotated[Path, typer.Argument(help="A folder with a dataset.yaml.")],
    predictions: Annotated[
        Path | None,
        typer.Argument(
            help="A folder that `predict` wrote. Without it, the annotations are shown."
        ),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new .mp4 file.")] = Path(
        "labelled.mp4"
    ),
    recording: Annotated[str | None, typer.Option(help="Show a stretch of this one.")] = None,
    start: Annotated[
        float, typer.Option(min=0, max=1e9, help="The stretch's start, in seconds.")
    ] = 0,
    end: Annotated[
        float | None, typer.Option(min=0, max=1e9, help="Default: 30 seconds later.")
    ] = None,
    behaviour: Annotated[str | None, typer.Option(help="Or show twelve bouts of this.")] = None,
    track: Annotated[str | None, typer.Option(help="Default: the first.")] = None,
) -> None:
    """Write a labelled video of a stretch, or of a behaviour's bouts."""
    from boutline.core.errors import InputError
    from boutline.core.files import write_bytes
    from boutline.core.track_folders import track_folders
    from boutline.review.desk import open_study
    from boutline.review.export import labelled_video
    from boutline.review.predicted import Predicted

    if output.suffix.lower() != ".mp4" or output.exists():
        raise InputError("the video goes into a new file whose name ends in .mp4", output)
    desks = open_study(dataset)[1]
    if track and track not in desks:
        raise InputError(f"there is no track '{track}', only {', '.join(desks)}", dataset)
    desk, stretch = desks[track or next(iter(desks))], None
    predicted = predictions and Predicted(track_folders(predictions).get(desk.name, predictions))
    if recording:
        scene = desk.scenes[recording]
        last = round((start + 30 if end is None else end) * scene.fps)
        stretch = recording, round(start * scene.fps), min(last, scene.frames)
    write_bytes(output, labelled_video(desk, predicted or None, stretch, behaviour))
    print(f"Wrote {output}.")
