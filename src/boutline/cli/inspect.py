import io
import sys
from pathlib import Path
from typing import Annotated

import typer


def inspect(
    dataset: Annotated[Path, typer.Argument(help="A folder of recordings, or its dataset.yaml.")],
) -> None:
    """Show what was read, paired and left out. With no dataset.yaml, print one to start from."""
    from boutline.core.progress import note
    from boutline.data.study import inspection

    result = inspection.inspect(dataset)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected dataset.yaml is read as UTF-8
    print(result)
    if result.draft:
        note(f"Check this, save it as {dataset / 'dataset.yaml'}, and inspect again.")
    if result.problems:
        note(f"Problems found: {len(result.problems)}.")
        raise typer.Exit(2)
