"""`salads-accel` and `gtea-cnn`: features by Lea, Flynn, Vidal, Reiter and Hager (CVPR 2017).

50Salads is by Stein and McKenna (2013), and GTEA by Fathi, Ren and Rehg (2011). The files name
no class and no frame rate: the names here are inferred, and the rates nominal.
"""

from pathlib import Path, PurePosixPath

import numpy as np

from boutline.data.benchmarks.prepared import write_prepared
from boutline.data.dataset import Split
from boutline.data.labels import Track
from boutline.data.recording import Recording
from workflow_scripts.datasets.pinned import Pinned
from workflow_scripts.engine.config import DatasetConfig

CLASSES = {
    "50Salads": "background add_dressing add_oil add_pepper add_salt add_vinegar cut_cheese "
    "cut_cucumber cut_lettuce cut_tomato mix_dressing mix_ingredients peel_cucumber "
    "place_cheese_into_bowl place_cucumber_into_bowl place_lettuce_into_bowl "
    "place_tomato_into_bowl serve_salad_onto_plate",
    "GTEA": "background close fold open pour put scoop shake spread stir take",
}


class LeaTcn(Pinned):
    def prepare(self, dataset: DatasetConfig, raw: Path, folder: Path) -> None:
        from scipy.io import loadmat

        part, checksums = dataset.options["part"], self.checksums

        def recording(file: str) -> Recording:
            arrays = loadmat(self.verified(raw, file))
            name = PurePosixPath(file).name.removeprefix("rgb-").partition(".")[0]
            if part == "GTEA":
                return Recording(name, arrays["A"], 15).with_labels(arrays["Y"].ravel())
            return Recording(name, np.log1p(10 * arrays["S"].T), 3).with_labels(arrays["Y"].ravel())

        def listed(number: int, which: str) -> tuple[str, ...]:
            path = self.verified(raw, f"splits/{part}/Split_{number}/{which}.txt")
            return tuple(sorted(path.read_text(encoding="utf-8").split()))

        write_prepared(
            folder,
            (recording(file) for file in checksums if file.startswith(f"features/{part}/")),
            Track(tuple(CLASSES[part].split()), ("background",)),
            splits={
                number: Split(listed(number, "train"), listed(number, "test"))
                for number in range(1, 2 if part == "GTEA" else 6)
            },
        )


LEA_TCN = LeaTcn("lea-tcn")
