"""`rats`: 58 DeepLabCut recordings of two rats, labelled as social, nonsocial or aggression.

Tracked and labelled by the authors of doi:10.6084/m9.figshare.30393298. There is no standard
split, so recording n is tested in split n mod 5, with 0 counting as 5.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from boutline.data.benchmarks.prepared import prepare as prepare_dataset
from boutline.data.opening import open_dataset
from workflow_scripts.datasets.pinned import registry, verified
from workflow_scripts.engine.config import DatasetConfig

REVISION = 1
SHARED = "rats"
URL = (
    "https://raw.githubusercontent.com/Blossom0913/Mouse-Behavior-Classifier-Train/"
    "85038152b98ef413a6229a08d0c473d171d2f442/data/"
)


def identity(dataset: DatasetConfig, work: Path) -> dict[str, str]:
    return registry("rats")


def extractor(dataset: DatasetConfig) -> str:
    return "pose"


def download(dataset: DatasetConfig, folder: Path) -> None:
    from workflow_scripts.datasets.download import fetch_files

    fetch_files(dataset.options.get("url", URL), registry("rats"), folder)


def prepare(dataset: DatasetConfig, raw: Path, folder: Path) -> None:
    checksums = registry("rats")
    files = {name: str(verified(raw, name, checksums).resolve()) for name in checksums}
    description = {
        "features": [path for name, path in files.items() if name.startswith("dlc_csv/")],
        "annotations": [path for name, path in files.items() if name.startswith("annotations/")],
        "fps": 30,
        "stream": "S1",
        "unannotated": ["base"],
        "splits": 5,
    }
    with TemporaryDirectory() as scratch:
        Path(scratch, "dataset.yaml").write_text(yaml.safe_dump(description), encoding="utf-8")
        prepare_dataset(open_dataset(scratch), folder)
