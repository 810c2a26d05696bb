"""Kinetics-GEBD's features, in shards that are named by the content of their clips."""

import zlib
from pathlib import Path

from boutline.data import video
from boutline.data.benchmarks import kinetics
from boutline.data.benchmarks.kinetics import PARTS, annotation_file
from boutline.data.benchmarks.kinetics_shards import write_shard
from workflow_scripts.datasets import image_model
from workflow_scripts.engine.config import Config
from workflow_scripts.engine.keys import files_digest
from workflow_scripts.engine.runs import Run

REVISION = 1
FOLDERS: dict[str, tuple[kinetics.Source, str]] = {
    "kinetics-res50": ("videos", "the clips, named VIDEO_ID.mp4"),
    "kinetics-tsn": ("tsn", "a (time, dim) array per clip, named VIDEO_ID.npy"),
}


def what_is_missing(config: Config, name: str) -> str:
    root, (folder, content), advice = config.boundaries.kinetics.path, FOLDERS[name], []
    if files := [file for part in PARTS if not (file := annotation_file(root, part)).is_file()]:
        names = " and ".join(file.name for file in files)
        advice.append(f"Put {names}, linked from github.com/StanLei52/GEBD, in {root.as_posix()}.")
    if not any((root / folder).glob("*")):
        advice.append(f"Put {content}, under {(root / folder).as_posix()}.")
    return " ".join(advice)


def shards(config: Config, name: str) -> list[Run]:
    """A video that arrives late, or is mended, changes only its own shard."""
    options, folder = config.boundaries.kinetics, FOLDERS[name][0]
    truths: list[dict[str, dict]] = [{part: {} for part in PARTS} for _ in range(options.shards)]
    for part in PARTS:
        annotations = kinetics.read_annotations(annotation_file(options.path, part))
        for clip, truth in sorted(annotations.items()):
            truths[zlib.crc32(clip.encode()) % options.shards][part][clip] = truth

    recipe, videos = options.video.located(Path()), folder == "videos"
    network = image_model.identity(recipe) if videos else None
    found, runs = kinetics.find_clips(options.path, folder), []
    for number, shard in enumerate(truths):
        files = {clip: found[clip] for part in PARTS for clip in shard[part] if clip in found}
        memo = config.work / "checksums" / f"{name}-{number}"
        run = Run(
            folder=config.store / "features" / f"{name}-shard{number}",
            rule="extract" if videos else "prepare",
            bundle=f"{name}-shard{number}" if videos else name,
            runner=f"{__name__}:extract",
            spec={"truths": shard, "files": files, "recipe": recipe},
            needs=image_model.downloads(config, recipe) if videos else (),
            about={"dataset": name},
            facts=(shard, files_digest(options.path, files.values(), memo), network),
            revisions={"kinetics": REVISION, "video": video.REVISION if videos else 1},
        )
        runs.append(run)
    return runs


def extract(run: Run) -> None:
    write_shard(run.folder, **run.spec, dtype="float16" if run.rule == "extract" else "float32")
