"""A rough count of the disk space and the GPU time that some runs will take. It reads no data."""

import math
import shutil
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from boutline.boundaries.settings import BoundarySettings
from boutline.segmentation import catalogue
from boutline.segmentation.settings import Phase, Settings
from boutline.settings import Section
from workflow_scripts.config import Config
from workflow_scripts.runs import Run

STEP_SECONDS, PIECE_SECONDS, CLIP_SECONDS = 0.03, 0.002, 0.5
"""Assumed, not measured: an update, each piece of its batch, and the features of a video."""


class Size(NamedTuple):
    pieces: int
    """Of a split's training list, as segmentation cuts it."""
    windows: int
    """The same, as boundary detection cuts it."""
    width: int
    gb: float
    """Of the features."""


SIZES = {
    "50salads": Size(40, 600, 2048, 4.8),
    "gtea": Size(21, 100, 2048, 0.3),
    "breakfast": Size(1284, 7000, 2048, 29),
    "kinetics": Size(18_000, 18_000, 2048, 6),
}
OTHER = Size(50, 600, 256, 0.1)
ARCHIVE_GB, UNPACKED_GB, OTHER_DOWNLOAD_GB = 30.2, 34.1, 0.3


def describe(runs: Iterable[Run], config: Config) -> str:
    """What the unfinished among `runs` will take."""
    waiting = [run for run in runs if not run.finished()]
    disk = next(folder for folder in (config.store, *config.store.parents) if folder.exists())
    needed, free = gigabytes(waiting, config), shutil.disk_usage(disk).free / 1e9
    work = [steps(run, config) for run in waiting if run.rule == "train"]
    updates, pieces = sum(own for own, _ in work), sum(own for _, own in work)
    clips = sum(len(run.spec.get("files", ())) for run in waiting if run.rule == "extract")
    hours = (updates * STEP_SECONDS + pieces * PIECE_SECONDS + clips * CLIP_SECONDS) / 3600
    lines = [
        f"Runs to train: {len(work):,}, of about {_roughly(updates)} steps in all.",
        f"Disk: about {_roughly(needed)} GB more in {config.store}, where {free:.1f} GB are free.",
        f"GPU: roughly {_roughly(hours)} hours, assuming {1000 * STEP_SECONDS:g} ms a step and "
        f"{1000 * PIECE_SECONDS:g} ms for each piece in its batch"
        + (f", and {CLIP_SECONDS:g} s a video." if clips else "."),
        "That rate is not measured, as CUDA is untested, and scoring is not counted.",
    ]
    if needed > free:
        lines.append("WARNING: that will not fit. Set `store` to a larger disk.")
    return "\n".join(lines)


def gigabytes(runs: Iterable[Run], config: Config) -> float:
    """At the peak. The archive is deleted once unpacked, before anything else needs its room."""
    total = archive = 0.0
    for run in runs:
        if run.rule == "download":
            official = run.bundle == "official"
            total += UNPACKED_GB if official else OTHER_DOWNLOAD_GB
            archive += (ARCHIVE_GB + UNPACKED_GB) * official
        elif run.rule == "train":
            total += 4 * _weights(run, _size(run, config)) / 1e9
        else:  # each shard of Kinetics is a run
            shards = config.boundaries.kinetics.shards if "files" in run.spec else 1
            total += _size(run, config).gb / shards
    return max(total, archive)


def steps(run: Run, config: Config) -> tuple[int, int]:
    """A run's updates, and the pieces that they see."""
    settings, size = run.spec.get("settings"), _size(run, config)
    if not run.spec.get("method") or "parser" in run.spec:
        return 0, 0
    if isinstance(settings, BoundarySettings):
        epochs = settings.scaled(settings.epochs)
        return epochs * math.ceil(size.windows / settings.batch), epochs * size.windows
    if not isinstance(settings, Settings):
        return 0, 0
    fraction = run.spec.get("fraction")
    method = catalogue.find(run.spec["method"], "methods" if fraction else "pretraining")
    phases = dict(p for name in method.reads for p in _phases(name, getattr(settings, name)))
    rounds = getattr(phases.get("classify"), "iterations", 1)
    updates = pieces = 0
    for name, phase in phases.items():
        if (name == "pretrain") == bool(fraction):
            continue
        share = fraction if fraction and name in ("classify", "supervised") else 100
        count = max(1, round(size.pieces * share / 100))
        batches = math.ceil(count / phase.batch)
        epochs = settings.scaled(phase.epochs or math.ceil(phase.effort / batches**0.5))
        epochs *= {"classify": rounds, "refine": rounds - 1}.get(name, 1)
        updates, pieces = updates + epochs * batches, pieces + epochs * count
    return updates, pieces


def _roughly(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.1f}".removesuffix(".0")


def _phases(name: str, value: object) -> Iterator[tuple[str, Phase]]:
    if isinstance(value, Phase):
        yield name, value
    elif isinstance(value, Section):
        for field in value:
            yield from _phases(*field)


def _size(run: Run, config: Config) -> Size:
    name = run.about.get("dataset", "")
    if dataset := config.datasets.get(name):
        return SIZES.get(dataset.options.get("part", ""), OTHER)
    return SIZES.get(name.partition("-")[0], OTHER)


def _weights(run: Run, size: Size) -> int:
    """The numbers that a run stores: those of T, and after a pre-training those of S."""
    settings = run.spec.get("settings")
    if not run.spec.get("method") or "parser" in run.spec:
        return 0
    if not isinstance(settings, Settings):
        return 5_000_000
    width = settings.width
    semantic = 6 * width * (size.width + 6 * width * (settings.smc.layers - 1))
    return 3 * width * size.width + 41 * width**2 + semantic * ("fraction" not in run.spec)
