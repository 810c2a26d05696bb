"""Sources that are a list of checksums and a dataset.yaml."""

import shutil

import numpy as np
import pytest

from boutline.core.errors import InputError
from boutline.data.labels import find_bouts
from boutline.data.opening import open_dataset
from workflow_scripts.datasets import SOURCES
from workflow_scripts.engine.config import DatasetConfig


def prepared(source, raw, folder, **options):
    SOURCES.find(source).prepare(DatasetConfig(source=source, options=options), raw, folder)
    return open_dataset(folder)


def test_mouse_nor_has_its_objects_and_tests_a_cage(real_data, tmp_path):
    dataset = prepared("mouse-nor", real_data / "mouse-nor", tmp_path / "a")
    labels = np.concatenate([dataset.labels(name) for name in dataset.names])
    assert (np.bincount(labels) / 1500).round(1).tolist() == [3.7, 3.0, 93.3]
    assert list(dataset.recipe.pose.objects) == ["obj_1", "obj_2"]
    assert [name[5:11] for name in dataset.split(3).test] == ["Caja 3"] * 4
    undeclared = prepared("mouse-nor", real_data / "mouse-nor", tmp_path / "b", pose={})
    assert "obj_1" in undeclared.recipe.pose.parts


def test_finch_has_its_syllables_and_the_published_test_list(real_data, tmp_path):
    dataset = prepared("finch", real_data / "finch", tmp_path / "a")
    published = (real_data / "finch/names.csv").read_text().split()
    tested = {row.split(",")[1].removesuffix(".wav") for row in published if row.endswith(",test")}
    assert set(dataset.split(1).test) == tested
    labels, starts, ends, *_ = find_bouts(dataset.labels("0"))
    assert (dataset.classes[labels[1]], starts[1], ends[1]) == ("syllable 9", 144, 154)


def test_a_changed_file_is_refused(real_data, tmp_path):
    raw = shutil.copytree(real_data / "mouse-nor", tmp_path / "raw", copy_function=shutil.copyfile)
    next(raw.glob("*.csv")).write_text("Frame,Left,Right\n")
    with pytest.raises(InputError, match="not the pinned file"):
        prepared("mouse-nor", raw, tmp_path / "a")
