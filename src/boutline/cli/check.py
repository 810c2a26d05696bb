from pathlib import Path
from typing import Annotated

import typer


def check(
    dataset: Annotated[Path, typer.Argument(help="The recordings, with their metadata.")],
    predictions: Annotated[Path, typer.Argument(help="A folder that `predict` wrote.")],
    count: Annotated[int, typer.Option(min=1, help="How many moments, of each track.")] = 400,
    seed: Annotated[int, typer.Option(min=0, help="Give a further draw another one.")] = 0,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A new csv file. Without it, they go to `review`."),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=0.001, max=100_000, help="The recordings' frames per second."),
    ] = None,
) -> None:
    """Draw random moments to check, by which `report` corrects the model's errors."""
    from boutline.report import drawing

    drawn = drawing.check(dataset, predictions, output, count=count, seed=seed, fps=fps)
    if not output:
        print(f"Drew {len(drawn)} moments. Answer them under Check in `boutline review`.")
        return
    print(f"Wrote {len(drawn)} moments to {output}.")
    print("Fill in `label` from the top, without looking at the predictions. Leave it empty where")
    print("you cannot tell, and keep the other columns. Then give the file to `report --checks`.")
