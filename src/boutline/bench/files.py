"""Simulated recordings and annotations, in each format that Boutline reads."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from boutline.core.arrays import Array
from boutline.data.benchmarks.simulated import class_names, simulate
from boutline.data.formats.boris import boris_project
from boutline.data.formats.elan import elan_document
from boutline.data.formats.table import optional
from boutline.data.labels import Labels, find_bouts

FPS = 30
ANIMALS = ("resident", "intruder")
PARTS = ("nose", "left_ear", "right_ear", "neck", "left_hip", "right_hip", "tail_base")
CLASSES = class_names(5)


def simulate_pose(frames: int) -> Array:
    """(frames, animals, parts, 3): x, y and likelihood of animals on random walks."""
    rng = np.random.default_rng(0)
    shape = frames, len(ANIMALS), len(PARTS)
    walk = 500 + 400 * np.sin(rng.normal(0, 0.01, (frames, len(ANIMALS), 1, 2)).cumsum(0))
    points = walk + 10 * np.arange(len(PARTS))[:, None] + rng.normal(0, 2, (*shape, 2))
    return np.concatenate([points, rng.beta(3, 1, (*shape, 1))], 3)


def write_deeplabcut(path: Path, frames: int) -> None:
    levels = {"scorer": ["DLC"], "individuals": ANIMALS, "bodyparts": PARTS}
    levels["coords"] = ("x", "y", "likelihood")
    columns = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    table = pd.DataFrame(simulate_pose(frames).reshape(frames, -1), columns=columns)
    if path.suffix == ".h5":
        with warnings.catch_warnings(action="ignore"):  # about pickles, which we never load
            table.to_hdf(path, key="df_with_missing", format="table")
    else:
        table.to_csv(path)


def write_sleap(path: Path, frames: int) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        file["tracks"] = simulate_pose(frames)[..., :2].transpose(1, 3, 2, 0)
        file["node_names"], file["track_names"] = np.array(PARTS, "S"), np.array(ANIMALS, "S")


def write_table(path: Path, frames: int) -> None:
    pd.DataFrame(simulate([frames], 64, 5)[0].features).add_prefix("f").to_csv(path, index=False)


def annotation_text(kind: str, labels: Labels) -> str:
    bouts = [
        (start, end, CLASSES[k]) for k, start, end, *_ in zip(*find_bouts(labels), strict=True)
    ]
    timed = [(start / FPS, end / FPS, name) for start, end, name in bouts]
    match kind:
        case "boris" | "boris-gz":
            return boris_project("a", timed, CLASSES, duration=timed[-1][1], fps=FPS)
        case "elan":
            return elan_document(timed, CLASSES)
        case "caltech":
            head = "Caltech Behavior Annotator - Annotation File\n\nS1:\tstart\tend\ttype\n-----\n"
            return head + "".join(f"\t{start + 1}\t{end}\t{name}\n" for start, end, name in bouts)
        case "bento":
            head = "Bento annotation file\nAnnotation start frame: 1\n"
            head += (
                f"Annotation stop frame: {len(labels)}\nAnnotation framerate: {FPS}\n\nCh1-----\n"
            )
            return head + "".join(f">{name}\n{a + 1}\t{b}\t{b - a}\n" for a, b, name in bouts)
        case "events":
            rows = (f"{a},{name},State start\n{b},{name},State stop\n" for a, b, name in timed)
            return "Time_Relative_sf,Behavior,Event_Type\n" + "".join(rows)
        case "bouts":
            return pd.DataFrame(timed, columns=["start", "end", "label"]).to_csv(index=False)
    return pd.DataFrame(np.eye(len(CLASSES), dtype=int)[labels], columns=CLASSES).to_csv()


def write_sleap_csv(path: Path, frames: int) -> None:
    index = pd.MultiIndex.from_product([range(frames), ANIMALS], names=["frame_idx", "track"])
    columns = [f"{part}.{coordinate}" for part in PARTS for coordinate in ("x", "y", "score")]
    pd.DataFrame(simulate_pose(frames).reshape(len(index), -1), index, columns).to_csv(path)


def write_slp(path: Path, frames: int) -> None:
    sleap_io = optional("sleap_io", path, "sleap")
    video, tracks = sleap_io.Video("a.mp4", open_backend=False), map(sleap_io.Track, ANIMALS)
    skeleton = sleap_io.Skeleton(list(PARTS), name="rat")
    labels = sleap_io.Labels.from_numpy(
        simulate_pose(frames), [video], skeleton, list(tracks), return_confidence=True
    )
    labels.save(str(path), verbose=False)


def write_nwb(path: Path, frames: int) -> None:
    import h5py

    points = simulate_pose(frames)
    with h5py.File(path, "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        for animal, part in np.ndindex(points.shape[1:3]):
            series = file.create_group(f"processing/behavior/{ANIMALS[animal]}/{PARTS[part]}")
            series.attrs["neurodata_type"] = "PoseEstimationSeries"
            series.parent.attrs["neurodata_type"] = "PoseEstimation"
            series["data"], series["confidence"] = (
                points[:, animal, part, :2],
                points[:, animal, part, 2],
            )
            series["timestamps"] = np.arange(frames) / FPS


def write_anipose(path: Path, frames: int) -> None:
    columns = [f"{part}_{coordinate}" for part in PARTS for coordinate in "xyz"]
    table = pd.DataFrame(simulate_pose(frames)[:, 0].reshape(frames, -1), columns=columns)
    table.to_csv(path, index_label="fnum")


def write_wav(path: Path, frames: int) -> None:
    from scipy.io import wavfile

    noise = np.random.default_rng(0).integers(-999, 999, frames * 32_000 // FPS, np.int16)
    wavfile.write(path, 32_000, noise)
