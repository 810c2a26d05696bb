import json
import sys
from typing import Annotated

import typer


def bench(
    cases: Annotated[list[str] | None, typer.Argument(help="Cases to run. Default: all.")] = None,
    size: Annotated[int, typer.Option(min=1, max=100, help="Multiplies the input's size.")] = 1,
    precision: Annotated[str, typer.Option(help="auto, bf16 or fp32.")] = "auto",
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    profile: Annotated[
        bool, typer.Option("--profile", help="Show where torch spends its time.")
    ] = False,
    show: Annotated[bool, typer.Option("--list", help="List the cases, and run none.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print {case: seconds}.")] = False,
) -> None:
    """Time Boutline on simulated data."""
    from boutline.bench.runner import all_cases, time_cases

    if show:
        print("\n".join(all_cases()))
        return
    results = {}
    for timing in time_cases(cases, size, {"precision": precision, "device": device}, profile):
        results[timing.case] = round(timing.seconds, 4)
        line = f"{timing.case:<24}{timing.seconds:9.3f} s"
        if timing.operations:
            line += f"{timing.operations:7} operations an update"
        print(
            f"{line}\n{timing.profile}".rstrip(), file=sys.stderr if as_json else None, flush=True
        )
    if as_json:
        print(json.dumps(results))
