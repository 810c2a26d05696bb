"""Cases that time whole commands, from the start of the interpreter."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from boutline import api
from boutline.bench.runner import Case
from boutline.data.benchmarks.prepared import write_prepared
from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn
from boutline.data.labels import Track


def _run(*arguments: object, module: str = "boutline") -> None:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def start_up(size: int) -> Callable[[], object]:
    return lambda: _run("--help")


def score(size: int) -> Callable[[], object]:
    """Labels of 50Salads' size, all 50 videos, against noisier ones."""
    scratch = TemporaryDirectory()
    for seed, (name, bout) in enumerate({"truth": 600, "guess": 400}.items()):
        recordings = simulate([11_500] * 50 * size, 1, 19, bout=bout, seed=seed)
        write_mstcn(Path(scratch.name, name), recordings, class_names(19))
    return lambda: _run("score", f"{scratch.name}/truth", f"{scratch.name}/guess/groundTruth")


def predict(size: int) -> Callable[[], object]:
    """A test list of GTEA's size: seven videos of 2,048 features."""
    scratch = TemporaryDirectory()
    data, model, labels = (Path(scratch.name, name) for name in ("data", "model", "labels"))
    write_mstcn(data, simulate([1115] * 7 * size, 2048, 11), class_names(11))
    settings = {"schedule": 0.1, "boutline.rounds": 0, "window": 4}
    api.train(data, model, split=1, labelled=3, settings=settings)

    def work() -> None:
        shutil.rmtree(Path(scratch.name, "labels"), ignore_errors=True)
        _run("predict", model, data, "-o", labels)

    return work


def suggest(options: str, size: int) -> Callable[[], object]:
    """Forty recordings without annotation, each ten minutes of 138 features at 10 fps."""
    scratch = TemporaryDirectory()
    recordings = [replace(r, fps=10, tracks={}) for r in simulate([6000] * 40 * size, 138, 5)]
    write_prepared(Path(scratch.name, "data"), recordings, Track(class_names(5)))
    return lambda: _run("suggest", Path(scratch.name, "data"), *options.split())


def _two_groups(size: int, folder: Path) -> tuple[Path, Path]:
    """A dataset and its predictions: twenty recordings to a group, each ten minutes at 30 fps."""
    recordings = [replace(r, fps=30) for r in simulate([18_000] * 40 * size, 1, 5, bout=90)]
    groups = {r.name: {"group": "ab"[i % 2]} for i, r in enumerate(recordings)}
    write_prepared(folder / "data", recordings, Track(class_names(5)), metadata=groups)
    write_mstcn(folder / "labels", recordings, class_names(5))
    return folder / "data", folder / "labels/groundTruth"


def report(size: int) -> Callable[[], object]:
    scratch = TemporaryDirectory()
    study = _two_groups(size, Path(scratch.name))
    return lambda: _run("report", *study, "-o", f"{scratch.name}/report.html")


def check(size: int) -> Callable[[], object]:
    scratch, numbers = TemporaryDirectory(), count()
    study = _two_groups(size, Path(scratch.name))
    return lambda: _run("check", *study, "-o", f"{scratch.name}/{next(numbers)}.csv")


def export(size: int) -> Callable[[], object]:
    """Ten seconds of two simulated skeletons."""
    from boutline.review.demo import FPS, write_study

    scratch, numbers = TemporaryDirectory(), count()
    write_study(study := Path(scratch.name, "study"), 1, 10 * FPS * size)
    options = "--recording", "pair01", "--end", 10 * size
    return lambda: _run("export", study, *options, "-o", f"{scratch.name}/{next(numbers)}.mp4")


def workflow(size: int) -> Callable[[], object]:
    """The dry run of the papers' config, with five selections for each unit of size."""
    scratch = TemporaryDirectory()
    options = "--snakefile", Path("Snakefile").resolve(), "--config", f"selections={5 * size}"
    return lambda: _run("--dry-run", "--directory", scratch.name, *options, module="snakemake")


def cases() -> dict[str, Case]:
    """The workflow's case is there only in a checkout, with Snakemake installed."""
    found: dict[str, Case] = {"start-up": start_up, "score": score, "predict": predict}
    found |= {"suggest": partial(suggest, ""), "suggest-clips": partial(suggest, "--minutes 5")}
    found |= {"report": report, "check": check} | ({"export": export} if find_spec("av") else {})
    if find_spec("snakemake") and Path("Snakefile").exists() and Path("workflow_scripts").exists():
        found["workflow"] = workflow
    return found
