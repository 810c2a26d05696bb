from pathlib import Path
from typing import Annotated

import typer


def predict(
    model: Annotated[Path, typer.Argument(help="A folder that `train` wrote.")],
    dataset: Annotated[Path, typer.Argument(help="The recordings to label.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    split: Annotated[int | None, typer.Option(help="Only this split's test list.")] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=0.001, max=100_000, help="The recordings' frames per second."),
    ] = None,
) -> None:
    """Label recordings, and list their bouts and what to check."""
    from boutline import api
    from boutline.core.errors import InputError

    outcome = api.predict(model, dataset, output, split=split, fps=fps)
    done = len(outcome.predicted) + len(outcome.unchanged)
    if done:
        already = f" ({len(outcome.unchanged)} already there)" if outcome.unchanged else ""
        print(f"Labelled {done} recording{'s' * (done > 1)} in {output}{already}.")
        print(f"The least certain bouts come first in {output / 'to_check.csv'}.")
    if lost := outcome.untracked:
        worst = max(lost, key=lost.__getitem__)
        print(
            f"Tracking was lost for long in {len(lost)} of them, most in {worst} "
            f"({lost[worst]:.0f}%). That time is labelled `untracked`."
        )
    if outcome.doubtful:
        print(f"Unlike the training data, so not to be trusted: {', '.join(outcome.doubtful)}.")
    if outcome.failed:
        total = done + len(outcome.failed)
        names = ", ".join(outcome.failed)
        raise InputError(f"could not predict {len(outcome.failed)} of {total} recordings: {names}")
