"""Running a bundle: each run that the store lacks, with one failure stopping no other.

A run is made in a folder of its own under work/checkpoints, and then moved into the store. So
whatever a killed job leaves behind lies there, and goes when the run finishes.
"""

import multiprocessing
import os
import platform
import shutil
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from boutline.core.errors import InputError
from boutline.core.files import move, write_json
from boutline.core.progress import note
from workflow_scripts.engine.commit import commit
from workflow_scripts.engine.config import Config
from workflow_scripts.engine.runs import PROVENANCE, RESULT, Run


def run_bundle(runs: Sequence[Run], config: Config, cuda: bool = False) -> None:
    waiting = [run for run in runs if not run.finished()]
    note(f"{len(waiting)} of {len(runs)} runs are to do, on {platform.node()}.")
    if cuda and waiting:
        from boutline.nn.devices import choose_device, describe_device

        # Without this check, a job with a broken driver would hold its GPU and train on the CPU.
        note(f"Using {describe_device(choose_device('cuda'), 'auto')}.")
    with _mapper(min(config.runs_at_once, sum(run.rule == "train" for run in waiting))) as each:
        while ready := [run for run in waiting if all(need.finished() for need in run.needs)]:
            list(each(partial(_attempt, config), ready))
            waiting = [run for run in waiting if run not in ready]
    for run in waiting:
        lacking = next(need for need in run.needs if not need.finished())
        note(f"Skipped {run.folder}, which needs {lacking.folder}.")
    if failed := sum(not run.finished() for run in runs):
        raise InputError(f"{failed} of {len(runs)} runs failed. The others are kept.")


@contextmanager
def _mapper(workers: int) -> Iterator[Callable[..., Iterable[None]]]:
    if workers <= 1:
        yield map
        return
    threads = int(os.environ.get("OMP_NUM_THREADS", workers)) // workers or 1
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        yield pool.map


def _attempt(config: Config, run: Run) -> None:
    """A line before and after goes to the job's log, and the rest to the run's own."""
    log = config.work / "logs" / f"{run.folder.relative_to(config.store)}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    note(f"{time.strftime('%F %T')} Starting {run.folder.name}, with the log {log}")
    start = time.monotonic()
    with log.open("a", buffering=1, encoding="utf-8") as file, redirect_stderr(file):
        note(f"{time.strftime('%F %T')} Attempt on {platform.node()}")
        try:
            _make(config, run)
            outcome = f"Finished {run.folder.name} in {time.monotonic() - start:.0f} s."
        except (InputError, OSError) as error:
            outcome = f"Failed {run.folder.name}: {error}"
        except Exception:
            outcome = f"Failed {run.folder.name}:\n{traceback.format_exc()}"
        note(outcome)
    note(f"{time.strftime('%F %T')} {outcome}")


def _make(config: Config, run: Run) -> None:
    scratch = config.work / "checkpoints" / run.folder.name
    draft = replace(run, folder=scratch / run.folder.name)
    if not draft.finished() and run.rule == "train":
        _train(draft, scratch / "checkpoint.safetensors")
    elif not draft.finished():
        resolve_name(run.runner)(draft)
    if not run.finished():  # else a job that outlived its snakemake was first
        shutil.rmtree(run.folder, ignore_errors=True)  # a part that was pulled alone
        run.folder.parent.mkdir(parents=True, exist_ok=True)
        move(draft.folder, run.folder)
    shutil.rmtree(scratch, ignore_errors=True)


def _train(run: Run, checkpoint: Path) -> None:
    """A resumed run has no `seconds`, as only its last attempt could be timed."""
    execute, resumed = resolve_name(run.runner), any(checkpoint.parent.glob("*.safetensors"))
    shutil.rmtree(run.folder, ignore_errors=True)
    run.folder.mkdir(parents=True)
    start = time.monotonic()
    result = execute(run, checkpoint)
    made = {"commit": commit(), "seconds": None if resumed else round(time.monotonic() - start, 1)}
    if precision := getattr(run.spec["settings"], "precision", None):
        from boutline.nn.devices import choose_device, choose_dtype

        dtype = choose_dtype(precision, choose_device(run.spec["settings"].device))
        made["precision"] = "fp32" if dtype.itemsize == 4 else "bf16"
    write_json(run.folder / PROVENANCE, made)
    write_json(run.folder / RESULT, result)
