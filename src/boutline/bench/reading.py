"""Cases that read a dataset of one recording, in each format: ten minutes at 30 fps."""

import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from boutline.bench.runner import Case
from boutline.core.arrays import Array
from boutline.data.benchmarks.simulated import class_names, simulate, simulate_labels, write_mstcn
from boutline.data.formats.boris import boris_project
from boutline.data.formats.elan import elan_document
from boutline.data.labels import Labels, find_bouts
from boutline.data.opening import open_dataset, read_features
from boutline.data.pose.extractor import read_pose
from boutline.data.pose.features import pose_features

FPS, FRAMES = 30, 18_000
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


def _deeplabcut(path: Path, frames: int) -> None:
    levels = {"scorer": ["DLC"], "individuals": ANIMALS, "bodyparts": PARTS}
    levels["coords"] = ("x", "y", "likelihood")
    columns = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    table = pd.DataFrame(simulate_pose(frames).reshape(frames, -1), columns=columns)
    if path.suffix == ".h5":
        with warnings.catch_warnings(action="ignore"):  # about pickles, which we never load
            table.to_hdf(path, key="df_with_missing", format="table")
    else:
        table.to_csv(path)


def _sleap(path: Path, frames: int) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        file["tracks"] = simulate_pose(frames)[..., :2].transpose(1, 3, 2, 0)
        file["node_names"], file["track_names"] = np.array(PARTS, "S"), np.array(ANIMALS, "S")


def _table(path: Path, frames: int) -> None:
    pd.DataFrame(simulate([frames], 64, 5)[0].features).add_prefix("f").to_csv(path, index=False)


def _annotation(kind: str, labels: Labels) -> str:
    bouts = [
        (start, end, CLASSES[k]) for k, start, end, *_ in zip(*find_bouts(labels), strict=True)
    ]
    timed = [(start / FPS, end / FPS, name) for start, end, name in bouts]
    match kind:
        case "boris":
            return boris_project("a", timed, CLASSES, duration=timed[-1][1], fps=FPS)
        case "elan":
            return elan_document(timed, CLASSES)
        case "caltech":
            head = "Caltech Behavior Annotator - Annotation File\n\nS1:\tstart\tend\ttype\n-----\n"
            return head + "".join(f"\t{start + 1}\t{end}\t{name}\n" for start, end, name in bouts)
        case "bouts":
            return pd.DataFrame(timed, columns=["start", "end", "label"]).to_csv(index=False)
    return pd.DataFrame(np.eye(len(CLASSES), dtype=int)[labels], columns=CLASSES).to_csv()


def features(name: str, write: Callable[[Path, int], None], size: int) -> Callable[[], object]:
    scratch = TemporaryDirectory()
    write(Path(scratch.name, name), FRAMES * size)
    return lambda: read_features(Path(scratch.name, name), fps=FPS)


def annotations(kind: str, suffix: str, size: int) -> Callable[[], object]:
    scratch = TemporaryDirectory()
    labels = simulate_labels(FRAMES * size, len(CLASSES), FPS, np.random.default_rng(0))
    np.save(Path(scratch.name, "a.npy"), np.zeros((len(labels), 2)))
    Path(scratch.name, f"a.{suffix}").write_text(_annotation(kind, labels), encoding="utf-8")
    description = f"features: a.npy\nannotations: a.{suffix}\nfps: {FPS}\n"
    Path(scratch.name, "dataset.yaml").write_text(description, encoding="utf-8")
    return lambda: open_dataset(scratch.name).labels("a")


def mstcn(size: int) -> Callable[[], object]:
    scratch = TemporaryDirectory()
    write_mstcn(Path(scratch.name), simulate([FRAMES * size], 2048, 5), CLASSES, splits=0)
    return lambda: open_dataset(scratch.name).read("sim000")


def pose(size: int) -> Callable[[], object]:
    with TemporaryDirectory() as scratch:
        _deeplabcut(path := Path(scratch, "a.csv"), FRAMES)
        recording, recipe = read_features(path, fps=FPS)
        pose = recipe.pose
        assert pose
        points = np.concatenate([read_pose(path, pose.confidence).chosen(pose)] * size)
    return lambda: pose_features(points, len(recording) * size, len(points) / FPS, pose)


def cases() -> dict[str, Case]:
    found: dict[str, Case] = {
        "read-mstcn": mstcn,
        "read-table": partial(features, "a.csv", _table),
        "read-deeplabcut-csv": partial(features, "a.csv", _deeplabcut),
    }
    if find_spec("h5py") and find_spec("tables"):  # pandas writes HDF5 through PyTables
        found["read-deeplabcut-h5"] = partial(features, "a.h5", _deeplabcut)
    if find_spec("h5py"):
        found["read-sleap"] = partial(features, "a.h5", _sleap)
    suffixes = {"boris": "boris", "elan": "eaf", "caltech": "txt", "bouts": "csv", "frames": "csv"}
    found |= {f"read-{kind}": partial(annotations, kind, s) for kind, s in suffixes.items()}
    return found | {"pose-features": pose}
