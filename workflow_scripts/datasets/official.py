"""50Salads, GTEA and Breakfast with I3D features, from MS-TCN's archive (CC BY 4.0).

The address and the checksum are second-hand, so the options `url` and `md5` can replace them.
"""

from pathlib import Path

from boutline.core.settings import Section
from boutline.data.benchmarks.mstcn import MstcnFolder
from boutline.data.benchmarks.prepared import prepare as prepare_dataset
from workflow_scripts.engine.config import DatasetConfig

REVISION = 1


class Options(Section):
    part: str
    """The dataset's folder within the archive's `data`."""
    url: str = "https://zenodo.org/records/3625992/files/data.zip?download=1"
    md5: str = "078aa08875747e6264b892ae6e0ac7be"


def _options(dataset: DatasetConfig) -> Options:
    return Options.parse(dataset.options, "the options of an official dataset")


def identity(dataset: DatasetConfig, work: Path) -> str:
    return _options(dataset).md5


def download(dataset: DatasetConfig, folder: Path) -> None:
    from workflow_scripts.datasets.download import fetch_archive

    options = _options(dataset)
    fetch_archive(options.url, options.md5, "data", folder)


def prepare(dataset: DatasetConfig, raw: Path, folder: Path) -> None:
    prepare_dataset(MstcnFolder.open(raw / _options(dataset).part), folder)
