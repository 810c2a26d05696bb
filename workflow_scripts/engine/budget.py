"""What some runs will take: their number, disk space, and time where the ledger knows of any."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from workflow_scripts.engine.config import KINETICS, Config
from workflow_scripts.engine.ledger import Ledger
from workflow_scripts.engine.runs import Run

FEATURES_GB = {"50salads": 4.8, "gtea": 0.3, "breakfast": 29}
KINETICS_GB, OTHER_GB = 6, 0.1
ARCHIVE_GB, UNPACKED_GB, OTHER_DOWNLOAD_GB = 30.2, 34.1, 0.3
RUN_GB = 0.03
"""A C2F-TCN of the default width on I3D features, averaged over fits and pre-trainings."""


def describe(runs: Iterable[Run], config: Config, ledger: Ledger) -> str:
    """What the unfinished among `runs` will take."""
    waiting = [run for run in runs if not run.finished()]
    training = [run for run in waiting if run.rule == "train"]
    disk = next(folder for folder in (config.store, *config.store.parents) if folder.exists())
    needed, free = gigabytes(waiting, config), shutil.disk_usage(disk).free / 1e9
    lines = [
        f"Runs to train: {len(training):,}.",
        f"Disk: about {needed:.1f} GB more in {config.store}, where {free:.1f} GB are free.",
    ]
    seconds = defaultdict(list)
    for row in filter(lambda row: "seconds" in row, ledger.rows.values()):
        seconds[_kind(row)].append(row["seconds"])
    if timed := [fmean(seconds[kind]) for run in training if (kind := _kind(run.about)) in seconds]:
        hours = f"{sum(timed) / 3600:.2f} hours for {len(timed):,} of those runs"
        lines.append(f"Time: {hours}, going by similar ones in the ledger.")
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
            total += RUN_GB * (getattr(run.spec["settings"], "width", 128) / 256) ** 2
        elif run.about["dataset"] in KINETICS:
            total += KINETICS_GB / config.boundaries.kinetics.shards
        else:
            total += FEATURES_GB.get(run.spec["dataset"].options.get("part"), OTHER_GB)
    return max(total, archive)


def _kind(about: Mapping[str, Any]) -> tuple[Any, ...]:
    """Runs of one kind differ in their split, selection and seed, and take much the same time."""
    return tuple(about.get(key) for key in ("dataset", "variant", "protocol", "fraction"))
