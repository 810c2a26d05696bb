"""Running what needs no training, and so no torch."""

from pathlib import Path

import numpy as np

from boutline.boundaries.finding import examine
from boutline.data.recording import Array
from boutline.files import atomic_folder, write_json
from boutline.metrics.boundaries import evenly_spaced
from workflow_scripts.boundaries.benchmark import Benchmark, benchmark_of
from workflow_scripts.runs import RESULT, Run


def nine_guesses(benchmark: Benchmark) -> dict[str, Array]:
    return {name: np.array(times) for name, times in evenly_spaced(benchmark.test_truths).items()}


def mean_spacing(benchmark: Benchmark) -> dict[str, Array]:
    """Evenly spaced guesses, as many per second as the training recordings have boundaries."""
    truths = benchmark.train_truths.values()
    marks = sum(np.mean([len(times) for times in truth.raters]) for truth in truths)
    seen = sum(truth.duration - sum(b - a for a, b in truth.unannotated) for truth in truths)
    return {
        name: np.linspace(0, truth.duration, round(truth.duration * marks / seen) + 2)[1:-1]
        for name, truth in benchmark.test_truths.items()
    }


def no_model(benchmark: Benchmark) -> dict[str, Array]:
    """What `boutline boundaries` finds in the features with no options."""
    return {
        r.name: examine(r, None, 0, video=benchmark.video).boundaries.times for r in benchmark.test
    }


def execute(run: Run, checkpoint: Path) -> None:
    benchmark = benchmark_of(run)
    find = {f.__name__: f for f in (nine_guesses, mean_spacing, no_model)}[run.spec["function"]]
    with atomic_folder(run.folder) as draft:
        write_json(draft / RESULT, {"scores": benchmark.score(find(benchmark))})
