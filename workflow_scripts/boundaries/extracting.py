"""Computing one shard of Kinetics-GEBD's features."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from boutline.data.kinetics import PARTS, Losses, read_clips
from boutline.errors import InputError
from boutline.files import atomic_folder, write_json
from boutline.progress import note
from workflow_scripts.runs import RESULT, Run


def execute(run: Run, checkpoint: Path) -> None:
    with atomic_folder(run.folder) as draft:
        _extract(run, draft)


def _extract(run: Run, folder: Path) -> None:
    """Write the clips' rows end to end, and by part the `clips` with their annotations."""
    files, recipe = run.spec["files"], run.spec["recipe"]
    dtype = np.float16 if run.rule == "extract" else np.float32
    index, features, end = {}, [], 0
    for part in PARTS:
        truths, clips, losses = run.spec["truths"][part], {}, Losses()
        for clip in read_clips(truths.items(), files, recipe, losses):
            features.append(clip.features.astype(dtype))
            if (width := features[-1].shape[1]) != features[0].shape[1]:
                cause = f"it has {width} features, and the clips before it {features[0].shape[1]}"
                raise InputError(cause, files[clip.name])
            start, end = end, end + len(clip)
            clips[clip.name] = {"rows": (start, end), "fps": clip.fps, "truth": truths[clip.name]}
        index[part] = {"clips": clips, **asdict(losses)}
        note(
            f"{part}: {len(clips)} read, {len(losses.missing)} missing, {len(losses.broken)} broken"
        )
    if features:
        np.save(folder / "features.npy", np.concatenate(features))
    write_json(folder / RESULT, index)
