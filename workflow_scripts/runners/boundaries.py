"""One training of UBoCo or SBoCo, one more parser on a trained network, or a baseline.

result.json    `scores`; after a training also `history` by epoch, and the `excerpt` for figures
model/         a model folder
excerpt.npy    the band of the excerpt's similarity matrix
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from boutline.boundaries.finding import examine
from boutline.boundaries.fitting import fit, hold_out
from boutline.boundaries.model import BoundaryModel
from boutline.boundaries.settings import Parser
from boutline.core.arrays import Array
from boutline.data.recording import Recording
from boutline.metrics.boundaries import evenly_spaced
from workflow_scripts.engine.runs import Run
from workflow_scripts.runners.boundary_data import Benchmark, benchmark_of

SEARCHED = 20
"""The test recordings among which the figures' excerpt is chosen."""


def execute(run: Run, checkpoint: Path) -> dict[str, Any]:
    benchmark = benchmark_of(run)
    if baseline := BASELINES.get(run.spec["method"]):
        return {"scores": benchmark.score(baseline(benchmark))}
    return _reparse(run, benchmark) if "parser" in run.spec else _train(run, benchmark, checkpoint)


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
    found = (examine(recording, None, 0, video=benchmark.video) for recording in benchmark.test)
    return {r.name: each.boundaries.times for r, each in zip(benchmark.test, found, strict=True)}


BASELINES = {"nine-guesses": nine_guesses, "mean-spacing": mean_spacing, "no-model": no_model}


def _times(
    model: BoundaryModel, benchmark: Benchmark, parser: Parser | None = None
) -> dict[str, Array]:
    return {name: found.times for name, found in model.find(benchmark.test, parser).items()}


def _train(run: Run, benchmark: Benchmark, checkpoint: Path) -> dict[str, Any]:
    method, settings, seed = (run.spec[key] for key in ("method", "settings", "seed"))

    def curve(model: BoundaryModel, epoch: int) -> dict[str, float]:
        """Only recorded: the model of the last epoch is the one that is kept."""
        return {"test_f1": benchmark.headline(_times(model, benchmark))}

    truths, observer = (None, curve) if method == "uboco" else (benchmark.train_truths, None)
    model = fit(
        method, benchmark.train, truths, settings, seed, checkpoint=checkpoint, observer=observer
    )
    model.save(run.folder / "model")

    clip, excerpt = _excerpt(benchmark, model)
    (scan,) = replace(model, card=model.card.model_copy(update={"rows": 1})).scan(
        [clip]
    )  # in steps
    np.save(run.folder / "excerpt.npy", scan.band)
    found = {key: values.tolist() for key, values in vars(model.parse(scan)).items()}
    return {
        "scores": benchmark.score(_times(model, benchmark)),
        "history": model.history,
        "excerpt": {**excerpt, "step": scan.steps.seconds, "found": found},
    }


def _reparse(run: Run, benchmark: Benchmark) -> dict[str, Any]:
    """A parser that has a threshold gets it from a share of the annotated training recordings."""
    settings, parser = run.spec["settings"], run.spec["parser"]
    model = BoundaryModel.load(run.needs[-1].folder / "model", settings.device)
    if parser in ("threshold", "maxima"):
        annotated = [r for r in benchmark.train if r.name in benchmark.train_truths]
        chosen = hold_out(annotated, settings.held_out, run.spec["seed"])[1] or annotated
        model.tune(list(model.scan(chosen)), benchmark.train_truths, parser)
    scores = benchmark.score(_times(model, benchmark, parser))
    return {"scores": scores, "thresholds": model.thresholds}


def _excerpt(benchmark: Benchmark, model: BoundaryModel) -> tuple[Recording, dict[str, Any]]:
    """The window of a test recording whose true boundaries are most, and furthest apart.

    No result enters the choice, so every variant shows the same one.
    """
    window, choices = model.card.settings.window, []
    for recording in benchmark.test[:SEARCHED]:
        steps = model.card.steps(recording)
        marks = np.array(benchmark.test_truths[recording.name].raters[0])
        for start in range(0, max(len(steps) - window, 0) + 1, window):
            clip = Recording(recording.name, steps.features[start:][:window], 1 / steps.seconds)
            times = marks - start * steps.seconds
            end = len(clip) * steps.seconds
            times = sorted(times[(times > 0) & (times < end)].tolist())
            about = {"recording": recording.name, "start": start * steps.seconds, "truth": times}
            choices.append((len(times) * np.diff([0, *times, end]).min(), clip, about))
    return max(choices, key=lambda choice: choice[0])[1:]
