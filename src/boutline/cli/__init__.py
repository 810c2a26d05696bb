"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import sys

import typer

from boutline.cli import (
    bench,
    boundaries,
    check,
    doctor,
    export,
    inspect,
    predict,
    report,
    review,
    score,
    suggest,
    train,
)
from boutline.core.errors import InputError

app = typer.Typer(
    help="Cut long recordings into actions with few labels or none.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    inspect.inspect,
    review.review,
    train.train,
    predict.predict,
    score.score,
    check.check,
    report.report,
    export.export,
    suggest.suggest,
    boundaries.boundaries,
    doctor.doctor,
    bench.bench,
):
    app.command()(command)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
