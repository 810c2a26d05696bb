from typing import Annotated, Literal

import typer


def doctor(
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="With cuda, having no GPU is a fault.")
    ] = "auto",
) -> None:
    """Check that this machine and its GPU can train, and say what to install if not."""
    from boutline.bench.doctor import examination

    for line in examination(device):
        print(line, flush=True)
