"""50Salads, GTEA and Breakfast with I3D features, from MS-TCN's archive."""

from pathlib import Path

from boutline.data.mstcn import MstcnFolder
from boutline.data.prepared import prepare as prepare_dataset
from workflow_scripts.config import DatasetConfig

MD5 = "078aa08875747e6264b892ae6e0ac7be"


def identity(dataset: DatasetConfig, work: Path) -> str:
    return MD5


def prepare(dataset: DatasetConfig, raw: Path, folder: Path) -> None:
    prepare_dataset(MstcnFolder.open(raw / dataset.options["part"]), folder)
