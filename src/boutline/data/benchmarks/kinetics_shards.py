"""The features of some of Kinetics-GEBD's clips, stored in a folder.

features.npy   the rows of all clips, end to end
result.json    for each part, its `clips` with their rows and annotations, and the lost ones
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from boutline.core.errors import InputError
from boutline.core.files import atomic_folder, read_json, write_json
from boutline.core.progress import note
from boutline.data.benchmarks.kinetics import PARTS, Losses, read_clips
from boutline.data.formats.npy import open_array
from boutline.data.recording import Recording
from boutline.data.truth import Truth
from boutline.data.video_recipe import VideoRecipe

INDEX = "result.json"


def write_shard(
    folder: Path,
    truths: Mapping[str, Mapping[str, Truth]],
    files: Mapping[str, Path],
    recipe: VideoRecipe,
    dtype: DTypeLike,
) -> None:
    """`truths` has the annotated clips of each part, and `files` those that were found."""
    index, features, end = {}, [], 0
    for part in PARTS:
        clips, lost = {}, Losses()
        for clip in read_clips(truths[part].items(), files, recipe, lost):
            features.append(clip.features.astype(dtype))
            if (width := features[-1].shape[1]) != features[0].shape[1]:
                cause = f"it has {width} features, and the clips before it {features[0].shape[1]}"
                raise InputError(cause, files[clip.name])
            start, end, truth = end, end + len(clip), truths[part][clip.name]
            clips[clip.name] = {"rows": (start, end), "fps": clip.fps, "truth": truth}
        index[part] = {"clips": clips, **asdict(lost)}
        note(f"{part}: {len(clips)} read, {len(lost.missing)} missing, {len(lost.broken)} broken")
    with atomic_folder(folder) as draft:
        if features:
            np.save(draft / "features.npy", np.concatenate(features))
        write_json(draft / INDEX, index)


def read_shards(shards: Sequence[Path], part: str) -> tuple[list[Recording], dict[str, Truth]]:
    """In order of name, so that the number of shards changes no result."""
    recordings, truths = {}, {}
    for shard in shards:
        if clips := read_json(shard / INDEX)[part]["clips"]:
            features = open_array(shard / "features.npy")
            for name, clip in clips.items():
                recordings[name] = Recording(name, features[slice(*clip["rows"])], clip["fps"])
                truths[name] = Truth(*clip["truth"])
    if len(widths := {r.features.shape[1] for r in recordings.values()}) > 1:
        raise InputError(f"the clips' features differ in width: {sorted(widths)}")
    return [recordings[name] for name in sorted(recordings)], truths
