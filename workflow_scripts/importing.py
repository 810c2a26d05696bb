"""Running a dataset's download or import."""

from importlib import import_module
from pathlib import Path

from workflow_scripts.datasets import source_of
from workflow_scripts.runs import Run


def execute(run: Run, checkpoint: Path) -> None:
    dataset = run.spec["dataset"]
    source = import_module(source_of(dataset))
    if run.rule != "download":
        source.prepare(dataset, run.spec["raw"], run.folder)
        return
    partial = run.folder.with_name(f".{run.folder.name}")  # kept, so that a download resumes
    partial.mkdir(parents=True, exist_ok=True)
    source.download(dataset, partial)
    partial.rename(run.folder)
