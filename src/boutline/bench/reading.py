"""Cases that read a dataset of one recording, in each format: ten minutes at 30 fps."""

import gzip
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from boutline.bench.files import (
    CLASSES,
    FPS,
    annotation_text,
    write_anipose,
    write_deeplabcut,
    write_nwb,
    write_sleap,
    write_sleap_csv,
    write_slp,
    write_table,
    write_wav,
)
from boutline.bench.runner import Case
from boutline.data.benchmarks.simulated import simulate, simulate_labels, write_mstcn
from boutline.data.opening import open_dataset, read_features
from boutline.data.pose.extractor import read_pose
from boutline.data.pose.features import pose_features

FRAMES = 18_000


def features(name: str, write: Callable[[Path, int], None], size: int) -> Callable[[], object]:
    scratch = TemporaryDirectory()
    write(Path(scratch.name, name), FRAMES * size)
    return lambda: read_features(Path(scratch.name, name), fps=FPS)


def annotations(kind: str, suffix: str, size: int) -> Callable[[], object]:
    scratch = TemporaryDirectory()
    labels = simulate_labels(FRAMES * size, len(CLASSES), FPS, np.random.default_rng(0))
    np.save(Path(scratch.name, "a.npy"), np.zeros((len(labels), 2)))
    content = annotation_text(kind, labels).encode()
    Path(scratch.name, f"a.{suffix}").write_bytes(
        gzip.compress(content) if "gz" in suffix else content
    )
    description = f"features: a.npy\nannotations: a.{suffix}\nfps: {FPS}\n"
    Path(scratch.name, "dataset.yaml").write_text(description, encoding="utf-8")
    return lambda: open_dataset(scratch.name).labels("a")


def mstcn(size: int) -> Callable[[], object]:
    scratch = TemporaryDirectory()
    write_mstcn(Path(scratch.name), simulate([FRAMES * size], 2048, 5), CLASSES, splits=0)
    return lambda: open_dataset(scratch.name).read("sim000")


def pose(size: int) -> Callable[[], object]:
    with TemporaryDirectory() as scratch:
        write_deeplabcut(path := Path(scratch, "a.csv"), FRAMES)
        recording, recipe = read_features(path, fps=FPS)
        pose = recipe.pose
        assert pose
        points = np.concatenate([read_pose(path, pose.confidence).chosen(pose)] * size)
    return lambda: pose_features(points, len(recording) * size, len(points) / FPS, pose)


def cases() -> dict[str, Case]:
    found: dict[str, Case] = {
        "read-mstcn": mstcn,
        "read-table": partial(features, "a.csv", write_table),
        "read-deeplabcut-csv": partial(features, "a.csv", write_deeplabcut),
        "read-sleap-csv": partial(features, "a.csv", write_sleap_csv),
        "read-anipose": partial(features, "a.csv", write_anipose),
        "read-wav": partial(features, "a.wav", write_wav),
    }
    if find_spec("h5py") and find_spec("tables"):  # pandas writes HDF5 through PyTables
        found["read-deeplabcut-h5"] = partial(features, "a.h5", write_deeplabcut)
    if find_spec("h5py"):
        found["read-sleap"] = partial(features, "a.h5", write_sleap)
        found["read-nwb"] = partial(features, "a.nwb", write_nwb)
    if find_spec("sleap_io"):
        found["read-slp"] = partial(features, "a.slp", write_slp)
    suffixes = {"boris": "boris", "elan": "eaf", "caltech": "txt", "bouts": "csv", "frames": "csv"}
    suffixes |= {"boris-gz": "boris.gz", "bento": "annot", "events": "csv"}
    found |= {f"read-{kind}": partial(annotations, kind, s) for kind, s in suffixes.items()}
    return found | {"pose-features": pose}
