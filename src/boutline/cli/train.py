from pathlib import Path
from typing import Annotated

import typer


def train(
    dataset: Annotated[Path, typer.Argument(help="An MS-TCN folder, or one with a dataset.yaml.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")],
    method: Annotated[
        str,
        typer.Option(
            help="boutline, smc-nca, supervised, icc, fixmatch, unimatch, forest; "
            "for boundaries, uboco or sboco."
        ),
    ] = "boutline",
    split: Annotated[int | None, typer.Option(help="See only this split's training list.")] = None,
    labelled: Annotated[
        str | None,
        typer.Option(help="Use the labels of only this share (5%) or count (3) of recordings."),
    ] = None,
    labelled_name: Annotated[
        list[str] | None, typer.Option(help="Or use the labels of only these. Repeatable.")
    ] = None,
    selection: Annotated[int, typer.Option(min=0, help="Which draw of --labelled.")] = 1,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the training.")] = 0,
    preset: Annotated[
        str | None,
        typer.Option(
            help="A paper's settings: 50salads, gtea or breakfast, with -release for its authors' "
            "code; for boundaries, paper."
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in schedule=0.1."),
    ] = None,
    estimate: Annotated[
        bool | None,
        typer.Option(help="Hold out labelled recordings in turn. On unless there is a --split."),
    ] = None,
    track: Annotated[str | None, typer.Option(help="Only this track. By default, each.")] = None,
) -> None:
    """Train a model on the annotated recordings, and on the rest without labels."""
    from boutline import api
    from boutline.core.errors import InputError
    from boutline.core.settings import parse_assignments

    if labelled and labelled_name:
        raise InputError("give --labelled or --labelled-name, not both")
    model = api.train(
        dataset,
        output,
        method=method,
        split=split,
        labelled=labelled_name or labelled,
        selection=selection,
        seed=seed,
        preset=preset,
        settings=parse_assignments(changes or []),
        estimate=estimate,
        track=track,
    )
    print(f"Saved a {method} model in {output}.")
    from boutline.segmentation.model import Model

    for name, one in (model if isinstance(model, dict) else {"": model}).items():
        if not isinstance(one, Model):
            continue
        if name:
            print(f"\nTrack: {name}")
        card = one.card
        shown = ", ".join(card.labelled[:10]) + ", ..." * (len(card.labelled) > 10)
        print(f"Labelled recordings ({len(card.labelled)}): {shown}")
        if card.unseen:
            print(f"In no labelled recording, so never predicted: {', '.join(card.unseen)}")
        if card.estimate:
            print(f"\n{card.estimate.describe()}")
