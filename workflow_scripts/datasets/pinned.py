"""Sources whose files are pinned by SHA-256. In `pins`, each has a .yaml and a list of files."""

import fnmatch
import gzip
import hashlib
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from boutline.core.errors import InputError
from boutline.core.files import read_text, write_text
from boutline.data.benchmarks.prepared import prepare
from boutline.data.opening import open_dataset
from workflow_scripts.engine.config import DatasetConfig

PINS = Path(__file__).with_name("pins")


class Pinned:
    def __init__(self, name: str) -> None:
        self.pin = yaml.safe_load(read_text(PINS / f"{name}.yaml"))
        self.SHARED, self.REVISION = name, self.pin["revision"]
        lines = (line.split("  ", 1) for line in read_text(PINS / f"{name}.sha256").splitlines())
        self.checksums = {path: checksum for checksum, path in lines}

    def identity(self, dataset: DatasetConfig, work: Path) -> dict[str, str]:
        return self.checksums

    def extractor(self, dataset: DatasetConfig) -> object:
        return self.pin.get("extractor")

    def download(self, dataset: DatasetConfig, folder: Path) -> None:
        from workflow_scripts.datasets.download import fetch_files

        for pattern, url in self.pin["urls"].items():
            files = {name: self.checksums[name] for name in fnmatch.filter(self.checksums, pattern)}
            fetch_files(dataset.options.get("url", url), files, folder)

    def prepare(self, dataset: DatasetConfig, raw: Path, folder: Path) -> None:
        """Follow the pin's `description`, a dataset.yaml whose keys the `options` may change."""
        keys = self.pin["description"] | {k: v for k, v in dataset.options.items() if k != "url"}
        with TemporaryDirectory() as scratch:
            for key in ("features", "annotations"):
                files = (self.verified(raw, n) for n in fnmatch.filter(self.checksums, keys[key]))
                keys[key] = [str(self.readable(file.resolve(), Path(scratch))) for file in files]
            write_text(Path(scratch, "dataset.yaml"), yaml.safe_dump(keys))
            prepare(open_dataset(scratch), folder)

    def readable(self, file: Path, scratch: Path) -> Path:
        """A source converts a file here, if Boutline does not read its format."""
        return file

    def verified(self, raw: Path, name: str) -> Path:
        """The file `name` under `raw`, or its gzipped copy, after checking its content."""
        path = raw / name if (raw / name).exists() else raw / f"{name}.gz"
        if not path.exists():
            raise InputError("this file of the dataset is missing", raw / name)
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.checksums[name]:
            raise InputError("this is not the pinned file: its checksum differs", path)
        return path


class Finch(Pinned):
    def readable(self, file: Path, scratch: Path) -> Path:
        from scipy.io import loadmat

        if file.suffix != ".mat":
            return file
        rows = ["recording,start (s),end (s),label"]
        for song in loadmat(file, simplify_cells=True)["elements"]:
            columns = song["segFileStartTimes"], song["segFileEndTimes"], song["segType"]
            rows += map("{},{},{},syllable {}".format, repeat(song["filenum"]), *columns)
        write_text(scratch / "songs.csv", "\n".join(rows))
        return scratch / "songs.csv"


RATS, MOUSE_NOR, FINCH = Pinned("rats"), Pinned("mouse-nor"), Finch("finch")
