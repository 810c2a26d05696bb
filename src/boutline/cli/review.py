from pathlib import Path
from typing import Annotated

import typer


def review(
    dataset: Annotated[Path, typer.Argument(help="A folder with a dataset.yaml.")],
    model: Annotated[
        Path | None, typer.Option(help="A model to start from. It is not changed.")
    ] = None,
    clip_seconds: Annotated[
        float, typer.Option(min=0.1, max=60, help="The length of a clip.")
    ] = 2.0,
    method: Annotated[
        str, typer.Option(help="The method that learns in the background.")
    ] = "boutline",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change one of its settings."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Watch, annotate, correct and check a study, on one page in your browser."""
    from boutline.core.settings import parse_assignments
    from boutline.data.formats.table import optional

    for package in ("starlette", "uvicorn"):
        optional(package, dataset, "review")
    from boutline.review.desk import Desk
    from boutline.review.server import serve

    desk = Desk(dataset, model, method, parse_assignments(changes or []), clip_seconds)
    serve(desk, port, browser)
