"""Pose files, and the features made of them."""

import json
import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boutline.core.errors import InputError
from boutline.data.formats.unpickle import loads_plain
from boutline.data.opening import read_features
from boutline.data.pose.extractor import read_pose
from boutline.data.pose.features import pose_features, pose_width
from boutline.data.recipe import PoseRecipe, Recipe

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects")  # when PyTables writes

PARTS, ANIMALS = ("nose", "back", "tail_base"), ("a", "b")
RECIPE = PoseRecipe(animals=ANIMALS, parts=PARTS, axis=("nose", "tail_base"))


def walk(frames=60, fps=30, animals=2, parts=3):
    """Smooth motion as (frames, animals, parts) complex points: the same at any frame rate."""
    time = ((np.arange(frames) + 0.5) / fps)[:, None, None]
    animal, part = np.arange(animals)[:, None], np.arange(parts)
    centre = 200 + 200j + 90 * animal + 40 * np.exp(1j * time * (1 + animal))
    return centre + 15 * part * np.exp(1j * (time + animal + 0.3 * part * np.sin(time)))


def table(points, animals=ANIMALS, parts=PARTS):
    levels = {"scorer": ["net"], "individuals": animals, "bodyparts": parts}
    levels = {name: values for name, values in levels.items() if values}
    columns = pd.MultiIndex.from_product(
        [*levels.values(), ["x", "y", "likelihood"]], names=[*levels, "coords"]
    )
    values = np.stack([points.real, points.imag, np.ones(points.shape)], axis=-1)
    return pd.DataFrame(values.reshape(len(points), -1), columns=columns)


@pytest.mark.parametrize("animals", [(), ANIMALS])
@pytest.mark.parametrize("form", ["csv", "csv.gz", "spreadsheet", "xlsx", "table", "fixed"])
def test_deeplabcut_in_every_form(tmp_path, form, animals):
    points = walk(animals=len(animals) or 1)
    frame, path = table(points, animals), tmp_path / f"m.{form}"
    if form in ("table", "fixed"):
        pytest.importorskip("tables")
        frame.to_hdf(path, key="df_with_missing", format=form)
    elif form == "xlsx":
        frame.to_excel(path)
    else:
        frame.to_csv(path, **({"sep": ";", "decimal": ","} if form == "spreadsheet" else {}))
    pose = read_pose(path, 0.5)
    assert (pose.animals, pose.parts) == (animals or ("animal",), PARTS)
    np.testing.assert_allclose(pose.points, points, rtol=1e-6)


def test_empty_cells_unsure_points_and_missing_rows_are_missing(tmp_path):
    frame = table(walk(6))
    frame.iloc[3, :2] = np.nan  # its likelihood stays 1.0
    frame.iloc[4, 5] = 0.1
    frame.iloc[2:].to_csv(tmp_path / "m.csv")
    points = read_pose(tmp_path / "m.csv", 0.5).points
    assert np.isnan(points[:2]).all()
    assert np.argwhere(np.isnan(points[2:])).tolist() == [[1, 0, 0], [2, 0, 1]]
    np.testing.assert_allclose(points[5], walk(6)[5], rtol=1e-6)


def test_arena_landmarks_are_no_animal(tmp_path):
    corner = table(walk(animals=1, parts=1), ["single"], ["corner"])
    pd.concat([table(walk()), corner], axis=1).to_csv(tmp_path / "m.csv")
    pose = read_pose(tmp_path / "m.csv", 0.5)
    assert (pose.animals, pose.parts, tuple(pose.landmarks)) == (ANIMALS, PARTS, ("corner",))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("\n399,", "\n398,"), "frame 398 has several rows"),
        (lambda text: text.replace("\n399,", "\n90000000,"), "one is frame 90,000,000"),
        (lambda text: text.replace("\n399,", "\n1e12,"), "past the limit"),
        (lambda text: text.replace("\n3,", "\n3,lost"), "line 8: 'lost"),
        (lambda text: text.replace("\n3,", "\n3,7,"), "line 8: this row has more cells"),
        (lambda text: text.replace("\n398,", "\n398,7,"), "line 403"),
        (lambda text: text[: text.index("\n0,")], "no frame"),
    ],
)
def test_faults_in_a_pose_table_are_named(tmp_path, change, cause):
    (tmp_path / "m.csv").write_text(change(table(walk(400)).to_csv(lineterminator="\n")))
    with pytest.raises(InputError, match=cause):
        read_features(tmp_path / "m.csv", fps=30)


@pytest.mark.parametrize("form", ["csv.gz", "h5"])
def test_a_truncated_file_is_named(tmp_path, form):
    frame, path = table(walk(400)), tmp_path / f"m.{form}"
    frame.to_hdf(path, key="df", format="table") if form == "h5" else frame.to_csv(path)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match="damaged"):
        read_features(path, fps=30)


@pytest.mark.parametrize("names", [[b"a", b"b"], [b"", b""], []])
@pytest.mark.parametrize("dims", [None, ["frame", "track", "node", "xy"]])
def test_sleap_with_any_axis_order_and_empty_track_names(tmp_path, dims, names):
    points = walk()
    tracks = np.stack([points.real, points.imag], axis=-1)
    scores = np.ones(points.shape)
    scores[5, 1, 2], scores[6] = 0.1, np.nan
    with pytest.importorskip("h5py").File(tmp_path / "m.h5", "w") as file:
        file["tracks"] = tracks if dims else tracks.transpose(1, 3, 2, 0)
        file["point_scores"] = scores if dims else scores.transpose(1, 2, 0)
        file["node_names"], file["track_names"] = np.array(PARTS, "S"), np.array(names, "S1")
        if dims:
            file["tracks"].attrs["dims"] = json.dumps(dims)
            file["point_scores"].attrs["dims"] = json.dumps(dims[:3])
    pose = read_pose(tmp_path / "m.h5", 0.5)
    points[5, 1, 2] = np.nan
    assert pose.animals == (ANIMALS if any(names) else ("track_0", "track_1"))
    np.testing.assert_allclose(pose.points, points, rtol=1e-6)


def test_a_pickle_in_a_pose_file_is_not_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    table(walk()).to_hdf(tmp_path / "m.h5", key="df", format="table")
    with pytest.importorskip("h5py").File(tmp_path / "m.h5", "a") as file:
        file["df/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(Payload(), 0))
    with pytest.raises(InputError, match="mkdir"):
        read_pose(tmp_path / "m.h5", 0.5)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", range(6))
def test_plain_pickles_may_hold_numpy_scalars(protocol):
    data = {"v": [np.float64(1.5), np.int32(-3), np.str_("é"), (None, b"x")]}
    assert loads_plain(pickle.dumps(data, protocol)) == {"v": [1.5, -3, "é", (None, b"x")]}


def test_hand_worked_features():
    """One animal, 10 pixels long, walks straight ahead at 20 pixels a second."""
    points = (2j * np.arange(10))[:, None, None] + np.array([10j, 0])
    recipe = PoseRecipe(animals=("a",), parts=("nose", "tail"), axis=("nose", "tail"))
    speed = np.log(2.1)
    expected = [1, speed, 1, speed, np.log(1.05), np.arcsinh(2), 0, 0]
    np.testing.assert_allclose(pose_features(points, 10, 1, recipe), [expected] * 10, atol=1e-5)


@given(st.floats(0, 6.3), st.floats(0.05, 20), st.booleans(), st.integers(1, 3), st.integers(1, 9))
def test_features_ignore_the_camera(turn, zoom, mirrored, animals, parts):
    names = tuple(map(str, range(9)))
    recipe = PoseRecipe(animals=names[:animals], parts=names[:parts], axis=("0", names[parts - 1]))
    points = walk(animals=animals, parts=parts)
    points[np.random.default_rng(0).random(points.shape) < 0.3] = np.nan
    moved = zoom * np.exp(1j * turn) * ((points.conj() if mirrored else points) + 70 - 30j)
    first, second = (pose_features(p.astype(np.complex64), 20, 2, recipe) for p in (points, moved))
    np.testing.assert_allclose(first, second, atol=5e-3)


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 0.5, 0.95, 1]), st.booleans())
def test_features_are_finite_whatever_is_missing(frames, rows, share, still):
    points = walk(frames).astype(np.complex64) * (not still)
    points[np.random.default_rng(frames).random(points.shape) < share] = np.nan
    with warnings.catch_warnings(action="error"):
        features = pose_features(points, rows, 1.0, RECIPE)
    assert features.shape == (rows, pose_width(RECIPE))
    assert np.isfinite(features).all()


def test_width_grows_no_faster_than_the_body_parts():
    parts = tuple(map(str, range(100)))
    assert pose_width(PoseRecipe(animals=ANIMALS, parts=parts, axis=("0", "99"))) < 1000


@pytest.fixture
def trained(tmp_path):
    table(walk(120)).to_csv(tmp_path / "first.csv")
    recording, recipe = read_features(tmp_path / "first.csv", fps=30)
    return recording, Recipe.model_validate_json(recipe.model_dump_json())


def test_parts_and_animals_are_matched_by_name(tmp_path, trained):
    points = np.concatenate([walk(120)[:, ::-1, ::-1], walk(120)[..., :1]], axis=2)
    table(points, ("b", "a"), ("TailBase", "back", "nose", "paw")).to_csv(tmp_path / "m.csv")
    recording, _ = read_features(tmp_path / "m.csv", trained[1], fps=30)
    np.testing.assert_array_equal(recording.features, trained[0].features)


def test_other_parts_or_another_number_of_animals_are_refused(tmp_path, trained):
    table(walk(), parts=("snout", "back", "tail_base")).to_csv(tmp_path / "m.csv")
    with pytest.raises(InputError, match=r"lacks the body parts nose\. It has snout"):
        read_features(tmp_path / "m.csv", trained[1], fps=30)
    table(walk(animals=1), ()).to_csv(tmp_path / "m.csv")
    with pytest.raises(InputError, match="expected 2 animals"):
        read_features(tmp_path / "m.csv", trained[1], fps=30)


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_another_frame_rate_gives_nearly_the_same_features(tmp_path, trained, fps):
    table(walk(4 * fps, fps), ("x", "y")).to_csv(tmp_path / "m.csv")
    recording, _ = read_features(tmp_path / "m.csv", trained[1], fps=fps)
    assert (len(recording), recording.frames, recording.fps) == (40, 4 * fps, 10)
    assert np.abs(recording.features - trained[0].features)[2:-2].mean() < 0.02


def test_real_files_agree_with_pandas_and_h5py(real_data):
    folder = real_data / "formats"
    for path in [*folder.glob("ethome/dlc/*.csv"), *folder.glob("dlc2nwb/*.h5")]:
        rows = range(4 if "filtered" in path.name else 3)
        hdf = path.suffix == ".h5"
        frame = pd.read_hdf(path) if hdf else pd.read_csv(path, header=list(rows), index_col=0)
        expected = frame.to_numpy()[:, 0::3] + 1j * frame.to_numpy()[:, 1::3]
        points = read_pose(path, 0).points
        np.testing.assert_allclose(points.reshape(expected.shape), expected, rtol=1e-6)
    path = folder / "ethome/sleap/predictions.analysis.h5"
    with pytest.importorskip("h5py").File(path) as file:
        x, y = file["tracks"][()].transpose(1, 3, 0, 2)
    np.testing.assert_allclose(read_pose(path, 0).points, x + 1j * y, rtol=1e-6)
