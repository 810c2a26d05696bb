import io
import sys
from pathlib import Path
from typing import Annotated

import typer


def inspect(
    dataset: Annotated[Path, typer.Argument(help="A folder of recordings, or its dataset.yaml.")],
    write: Annotated[
        bool, typer.Option("--write", help="Save the draft as the folder's dataset.yaml.")
    ] = False,
) -> None:
    """Show what was read, paired and left out. With no dataset.yaml, print one to start from."""
    from boutline.core.errors import InputError
    from boutline.core.files import write_text
    from boutline.core.progress import note
    from boutline.data.opening import description_of
    from boutline.data.study import inspection

    result = inspection.inspect(dataset)
    if write and not result.draft:
        raise InputError("this is a dataset already, so there is no draft to write", dataset)
    if write and result.draft:
        write_text(file := description_of(dataset) or dataset / "dataset.yaml", result.draft)
        print(f"Wrote {file}. Check it, and inspect again.")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected dataset.yaml is read as UTF-8
    print(result)
    if result.draft:
        note(f"Check this, and inspect again. --write saves it as {dataset / 'dataset.yaml'}.")
    if result.problems:
        note(f"Problems found: {len(result.problems)}.")
        raise typer.Exit(2)
