"""Running one training of UBoCo or SBoCo, or one more parser on a trained network.

result.json    `scores`; after a training also `history` by epoch, and the `excerpt` for figures
model/         a model folder
excerpt.npy    the band of the excerpt's similarity matrix
"""

from pathlib import Path
from typing import Any

import numpy as np

from boutline.boundaries.fitting import fit, hold_out
from boutline.boundaries.model import BoundaryModel
from boutline.boundaries.settings import Parser
from boutline.boundaries.steps import Steps
from boutline.data.recording import Array, Recording
from boutline.files import atomic_folder, write_json
from workflow_scripts.boundaries.benchmark import Benchmark, benchmark_of
from workflow_scripts.runs import RESULT, Run

SEARCHED = 20
"""The test recordings among which the figures' excerpt is chosen."""


def execute(run: Run, checkpoint: Path) -> None:
    benchmark = benchmark_of(run)
    with atomic_folder(run.folder) as draft:
        if "parser" in run.spec:
            result = _reparse(run, benchmark)
        else:
            result = _train(run, benchmark, checkpoint, draft)
        write_json(draft / RESULT, result)


def _times(
    model: BoundaryModel, benchmark: Benchmark, parser: Parser | None = None
) -> dict[str, Array]:
    return {name: found.times for name, found in model.find(benchmark.test, parser).items()}


def _train(run: Run, benchmark: Benchmark, checkpoint: Path, folder: Path) -> dict[str, Any]:
    method, settings, seed = (run.spec[key] for key in ("method", "settings", "seed"))

    def curve(model: BoundaryModel, epoch: int) -> dict[str, float]:
        """Only recorded: the model of the last epoch is the one that is kept."""
        return {"test_f1": benchmark.headline(_times(model, benchmark))}

    truths, watch = (None, curve) if method == "uboco" else (benchmark.train_truths, None)
    model = fit(method, benchmark.train, truths, settings, seed, checkpoint=checkpoint, watch=watch)
    model.save(folder / "model")

    clip, excerpt = _excerpt(benchmark, model)
    (scan,) = model.scan([clip])
    np.save(folder / "excerpt.npy", scan.band)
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
        steps = Steps.of(recording, model.card.step)
        marks = np.array(benchmark.test_truths[recording.name].raters[0])
        for start in range(0, max(len(steps) - window, 0) + 1, window):
            clip = Recording(recording.name, steps.features[start:][:window], 1 / steps.seconds)
            times = marks - start * steps.seconds
            end = len(clip) * steps.seconds
            times = sorted(times[(times > 0) & (times < end)].tolist())
            about = {"recording": recording.name, "start": start * steps.seconds, "truth": times}
            choices.append((len(times) * np.diff([0, *times, end]).min(), clip, about))
    return max(choices, key=lambda choice: choice[0])[1:]
