"""Files that fuzzing has found: each is read, or is refused with its cause."""

import numpy as np
import pytest

from boutline import InputError, open_dataset
from boutline.data.opening import read_features
from tests.fuzz import targets

LONG_NUMBER = "9" * 5000


def study(folder, files, **keys):
    np.save(folder / "a.npy", np.eye(40, 2))
    for name, text in files.items():
        (folder / name).write_text(text)
    lines = (f"{key}: {value}\n" for key, value in {"features": "a.npy", "fps": 10, **keys}.items())
    (folder / "dataset.yaml").write_text("".join(lines))
    return open_dataset(folder)


def test_the_fuzzer_starts_from_files_that_are_read(tmp_path):
    found = targets(tmp_path)
    assert len(found) > 20 and all(len(read(path)) for path, read in found)


@pytest.mark.parametrize(
    "header",
    [b"{'descr': '<f8', ", b"{'descr': '<f8', 'fortran_order': False, 'shape': (True, 2)}"],
)
def test_a_damaged_array_header(tmp_path, header):
    (path := tmp_path / "a.npy").write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header.ljust(200))
    with pytest.raises(InputError, match="not a whole"):
        read_features(path)


@pytest.mark.parametrize("value", [LONG_NUMBER, "[" * 5000], ids=["number", "nesting"])
def test_json_that_python_will_not_parse(tmp_path, value):
    with pytest.raises(InputError, match="damaged JSON"):
        study(tmp_path, {"a.boris": f'{{"observations": {value}}}'}, annotations="a.boris")


def test_a_label_of_many_digits(tmp_path):
    files = {"a.csv": f"start,end,label\n0,2.5,a{LONG_NUMBER}\n2.5,4,a1\n"}
    assert study(tmp_path, files, annotations="a.csv").classes == ("a1", f"a{LONG_NUMBER}")


def test_a_watched_stretch_with_an_absurd_end(tmp_path):
    files = {"a.csv": "start,end,label\n0.5,2,a\n", "w.csv": "recording,start,end\na,1,1e308\n"}
    with pytest.raises(InputError, match="has no part from 1 to"):
        study(tmp_path, files, annotations="a.csv", watched="w.csv").labels("a")


def test_a_body_part_that_is_there_twice(tmp_path):
    (path := tmp_path / "a.csv").write_text("frame_idx,track,a.x,a.y,b.x,b.y,b.x\n0,m,1,2,3,4,5\n")
    with pytest.raises(InputError, match="body part 'b' twice"):
        read_features(path, fps=30)
