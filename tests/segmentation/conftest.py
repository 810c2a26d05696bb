import numpy as np
import pytest

from boutline.data.opening import open_dataset
from boutline.data.simulated import class_names, simulate, write_mstcn


@pytest.fixture
def folder(tmp_path):
    """Eight simulated recordings in the MS-TCN layout, with two splits."""
    lengths = np.linspace(90, 200, 8).astype(int)
    write_mstcn(tmp_path / "data", simulate(lengths, 6, 4, bout=20, noise=0.5), class_names(4))
    return tmp_path / "data"


@pytest.fixture
def dataset(folder):
    return open_dataset(folder)


@pytest.fixture
def quick():
    """Settings under which any method trains in about a second."""
    stages = {"iterations": 2, "epochs": 12, "grid": 8}
    return {
        "width": 16,
        "window": 2,
        "device": "cpu",
        "pretrain": {"epochs": 3, "grid": 8},
        "classify": stages,
        "refine": {"epochs": 2, "grid": 8},
        "icc.pretrain": {"epochs": 3, "grid": 8},
        "icc_stages": {"classify": stages, "refine": {"epochs": 2, "grid": 8}},
        "supervised": {"epochs": 25, "rate": 0.01},
        "consistency": {"epochs": 25, "rate": 0.01},
        "forest.trees": 10,
        "boutline": {"updates": 10, "layers": [1, 3], "channels": 16, "rate": 0.01},
    }
