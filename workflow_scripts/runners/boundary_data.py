"""Training and test recordings with their true boundaries, from either kind of dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.benchmarks.kinetics_shards import read_shards
from boutline.data.benchmarks.prepared import PreparedFolder
from boutline.data.recording import Recording
from boutline.metrics.boundaries import Truth, count, score, truth_from_labels
from workflow_scripts.engine.runs import Run


@dataclass(frozen=True, eq=False)
class Benchmark:
    train: list[Recording]
    """Without labels. Those that are annotated have an entry in `train_truths`."""
    train_truths: dict[str, Truth]
    test: list[Recording]
    test_truths: dict[str, Truth]
    frames: int | None = None
    """A tolerance in frames, if the truths come from frame labels."""
    in_frames: dict[str, Truth] = field(default_factory=dict)
    """The test truths again, timed in frames."""
    video: bool = False
    """Whether the features were extracted from videos."""

    def score(self, found: Mapping[str, Array]) -> dict[str, float]:
        """The columns of scores.csv, from boundaries in seconds on the test recordings."""
        scores = score(self.test_truths, found)
        if self.frames is not None:
            frames = {r.name: found[r.name] * (r.source_fps or 1.0) for r in self.test}
            scores["f1_frames"] = 100 * count(self.in_frames, frames, seconds=self.frames).f1
        return {f"boundary_{name}": value for name, value in scores.items()}

    def headline(self, found: Mapping[str, Array]) -> float:
        """The one score that the ablations and the learning curve show."""
        if self.frames is None:
            return 100 * count(self.test_truths, found).f1
        return self.score(found)["boundary_f1_frames"]


def benchmark_of(run: Run) -> Benchmark:
    folders = tuple(need.folder for need in run.needs if need.rule != "train")
    video = any(need.rule == "extract" for need in run.needs)
    return replace(_load(folders, run.spec["split"], run.spec["frames"]), video=video)


@lru_cache(maxsize=1)
def _load(folders: tuple[Path, ...], split: int, frames: int | None) -> Benchmark:
    if frames is None:
        benchmark = Benchmark(*read_shards(folders, "train"), *read_shards(folders, "val"))
    else:
        benchmark = _frame_labelled(PreparedFolder.open(folders[0]), split, frames)
    if not (benchmark.train_truths and benchmark.test):
        cause = "no annotated recording could be read for training, or none for testing"
        raise InputError(cause, folders[0])
    return benchmark


def _frame_labelled(dataset: PreparedFolder, number: int, frames: int) -> Benchmark:
    split = dataset.split(number)

    def truths(names: Sequence[str], in_frames: bool = False) -> dict[str, Truth]:
        return {
            name: truth_from_labels(labels, 1.0 if in_frames else dataset.fps(name) or 1.0)
            for name in names
            if (labels := dataset.labels(name)) is not None
        }

    tested = [name for name in split.test if name in dataset.annotated]
    train, test = (
        [dataset.read(n, labels=False) for n in names] for names in (split.train, tested)
    )
    return Benchmark(train, truths(split.train), test, truths(tested), frames, truths(tested, True))
