import numpy as np
import pytest

from boutline.data.labels import find_bouts
from boutline.data.opening import open_dataset


@pytest.fixture
def study(tmp_path):
    """Write files beside two recordings, a and b, of 60 s at 10 fps."""

    def write(files, keys="", frames=600):
        for name in "ab":
            np.save(tmp_path / f"{name}.npy", np.zeros((frames, 2)))
        (tmp_path / "scored").mkdir(exist_ok=True)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            data = content if isinstance(content, bytes) else content.encode()
            (tmp_path / name).write_bytes(data)
        described = f"features: '*.npy'\nannotations: scored/**\nfps: 10\n{keys}"
        (tmp_path / "dataset.yaml").write_text(described)
        return tmp_path

    return write


@pytest.fixture
def bouts_of():
    """The (label, start, end) of a recording's bouts in frames, but for `other`."""

    def read(folder, name="a", track=None):
        dataset = open_dataset(folder).only(track)
        labels, starts, ends, *_ = find_bouts(dataset.labels(name))
        named = zip((dataset.classes[i] for i in labels), starts, ends, strict=True)
        return [bout for bout in named if bout[0] != "other"]

    return read
