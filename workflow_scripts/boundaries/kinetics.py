"""Planning Kinetics-GEBD's features, in shards named by the content of their clips."""

import zlib
from pathlib import Path
from typing import NamedTuple

from boutline.data.kinetics import PARTS, Source, annotation_file, find_clips, read_annotations
from workflow_scripts.config import Config
from workflow_scripts.datasets import code_hash
from workflow_scripts.hashing import digest, files_digest
from workflow_scripts.image_model import fetches, recipe_identity
from workflow_scripts.runs import Run

RUNNER = "workflow_scripts.boundaries.extracting"


class Features(NamedTuple):
    title: str
    source: Source
    layout: str


KINETICS = {
    "kinetics-res50": Features("Kinetics Res50", "videos", "the clips, named VIDEO_ID.mp4"),
    "kinetics-tsn": Features(
        "Kinetics TSN", "tsn", "a (time, dim) array per clip, named VIDEO_ID.npy"
    ),
}


def not_run(config: Config, name: str) -> str | None:
    """What to put where, unless it is there."""
    root, own = config.boundaries.kinetics.path, KINETICS[name]
    steps = []
    if files := [file for part in PARTS if not (file := annotation_file(root, part)).is_file()]:
        names = " and ".join(file.name for file in files)
        steps.append(f"Put {names}, linked from github.com/StanLei52/GEBD, in {root.as_posix()}.")
    if not any((root / own.source).glob("*")):
        steps.append(f"Put {own.layout}, under {(root / own.source).as_posix()}.")
    return " ".join([f"{own.title} was not run.", *steps]) if steps else None


def shards(config: Config, name: str) -> tuple[Run, ...]:
    """A video that arrives late, or is mended, changes only its own shard."""
    own, source = config.boundaries.kinetics, KINETICS[name].source
    truths: list[dict[str, dict]] = [{part: {} for part in PARTS} for _ in range(own.shards)]
    for part in PARTS:
        for clip, truth in sorted(read_annotations(annotation_file(own.path, part)).items()):
            truths[zlib.crc32(clip.encode()) % own.shards][part][clip] = truth

    recipe, video = own.video.located(Path()), source == "videos"
    network, needs = (recipe_identity(recipe), fetches(config, recipe)) if video else (None, ())
    found, runs = find_clips(own.path, source), []
    for number, shard in enumerate(truths):
        files = {clip: found[clip] for part in PARTS for clip in shard[part] if clip in found}
        memo = config.work / "checksums" / f"{name}-{number}"
        content = files_digest(own.path, files.values(), memo)
        key = digest(shard, content, network, code_hash(config, RUNNER))
        runs.append(
            Run(
                config.store / "features" / f"{name}-shard{number}-{key}",
                "extract" if video else "prepare",
                f"{name}-shard{number}" if video else name,
                RUNNER,
                {"truths": shard, "files": files, "recipe": recipe},
                needs,
                {"dataset": name},
            )
        )
    return tuple(runs)
