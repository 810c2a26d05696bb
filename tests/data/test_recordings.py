"""SLEAP's files and tracks, NWB, 3-D pose, objects and sound."""

import wave

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
from scipy.io import wavfile
from scipy.signal import butter, sosfilt
from sleap_io.io.nwb_predictions import write_nwb

from boutline.bench import files
from boutline.core.errors import InputError
from boutline.data.arena import depth_inside, outline
from boutline.data.opening import open_dataset, read_features
from boutline.data.pose.extractor import read_pose
from boutline.data.recipe import PoseRecipe
from boutline.data.study.inspection import inspect
from boutline.data.study.pairing import recording_name

POINTS = files.simulate_pose(200)[..., :2]


def sleap(path, tracks):
    with h5py.File(path, "w") as file:
        file["tracks"] = np.stack(tracks, 1).transpose(1, 3, 2, 0)
        file["node_names"] = np.array(files.PARTS, "S")
    return path


def during(animal, start, end):
    track = np.full_like(POINTS[:, animal], np.nan)
    track[start:end] = POINTS[start:end, animal]
    return track


@pytest.mark.parametrize(
    ("name", "write"), [("a.csv", "sleap_csv"), ("a.slp", "slp"), ("a.nwb", "nwb")]
)
def test_each_format_gives_the_same_points(tmp_path, name, write):
    getattr(files, f"write_{write}")(tmp_path / name, 50)
    files.write_deeplabcut(tmp_path / "b.csv", 50)
    plain, recipe = read_features(tmp_path / "b.csv", fps=30)
    found, _ = read_features(tmp_path / name, recipe, fps=30)
    np.testing.assert_allclose(found.features, plain.features, atol=1e-3)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_sleaps_own_nwb_keeps_its_frames(tmp_path):
    files.write_slp(tmp_path / "a.slp", 50)
    labels = sleap_io.load_slp(str(tmp_path / "a.slp"), open_videos=False)
    labels.labeled_frames = labels.labeled_frames[5:20] + labels.labeled_frames[30:]
    labels.save(str(tmp_path / "b.slp"), verbose=False)
    clock = {"video_timestamps": np.arange(50) / 30}
    write_nwb(labels, str(tmp_path / "b.nwb"), pose_estimation_metadata=clock)
    slp, nwb = (read_pose(tmp_path / name, 0) for name in ("b.slp", "b.nwb"))
    assert np.flatnonzero(np.isnan(slp.points[:, 0, 0])).tolist() == [*range(5), *range(20, 30)]
    np.testing.assert_allclose(nwb.chosen(slp.completing(PoseRecipe())), slp.points)


def test_nwb_timestamps_must_agree_with_fps(tmp_path):
    files.write_nwb(tmp_path / "a.nwb", 50)
    with pytest.raises(InputError, match="30 frames a second, where `fps` is 25"):
        read_features(tmp_path / "a.nwb", fps=25)


@pytest.mark.parametrize(
    ("animals", "tracks"),
    [
        ([0], [(0, 0, 60), (0, 60, 200)]),
        ([0], [(0, 0, 0), (0, 0, 200)]),
        ([0], [(0, 150, 200), (0, 0, 100), (0, 99, 150)]),
        ([0, 1], [(0, 0, 60), (1, 0, 60), (1, 60, 200), (0, 60, 200)]),
    ],
)
def test_broken_tracks_are_joined(tmp_path, capsys, animals, tracks):
    whole, recipe = read_features(sleap(tmp_path / "a.h5", [POINTS[:, i] for i in animals]), fps=10)
    broken = sleap(tmp_path / "b.h5", [during(*track) for track in tracks])
    for given in (recipe, None):
        np.testing.assert_array_equal(read_features(broken, given, 10)[0].features, whole.features)
    assert "track_" in capsys.readouterr().err


def test_a_track_that_takes_over_while_the_first_lingers_is_refused(tmp_path):
    _, recipe = read_features(sleap(tmp_path / "a.h5", [POINTS[:, 0]]), fps=10)
    with pytest.raises(InputError, match="expected 1 animals, but it has 2"):
        read_features(sleap(tmp_path / "b.h5", [during(0, 0, 90), during(0, 50, 200)]), recipe, 10)


def test_an_export_that_stops_at_the_last_tracked_frame(tmp_path, bouts_of):
    sleap(tmp_path / "a.mp4.270102_090000.predictions.analysis.h5", [POINTS[:, 0]])
    (tmp_path / "a.csv").write_text("dig\n" + "1\n" * 30 + "0\n" * 370)
    (tmp_path / "m.csv").write_text("recording,end\na,20\n")
    keys = "features: '*.h5'\nannotations: a.csv\nfps: 10\n"
    (tmp_path / "dataset.yaml").write_text(keys)
    with pytest.raises(InputError, match="give 20 as its `end`"):
        bouts_of(tmp_path)
    (tmp_path / "dataset.yaml").write_text(keys + "metadata: m.csv")
    assert bouts_of(tmp_path) == [("dig", 0, 30)]


def test_height_is_seen_in_three_dimensions(tmp_path):
    files.write_anipose(tmp_path / "a.csv", 90)
    table = pd.read_csv(tmp_path / "a.csv")
    table.loc[45:, "nose_z"] += 50
    table.to_csv(tmp_path / "b.csv", index=False)
    flat, recipe = read_features(tmp_path / "a.csv", fps=30)
    rearing, _ = read_features(tmp_path / "b.csv", recipe, fps=30)
    assert recipe.pose.depth and recipe.pose.parts == files.PARTS
    assert np.abs(rearing.features - flat.features)[20:].max(1).min() > 1
    with pytest.raises(InputError, match="2-D points, and 3-D ones are expected"):
        read_features(sleap(tmp_path / "c.h5", [POINTS[:, 0]]), recipe, fps=30)


def test_an_object_is_the_same_tracked_or_fixed(tmp_path):
    track = POINTS[:, 0].copy()
    track[:, 3] = 300, 400
    sleap(tmp_path / "a.h5", [track])

    def described(pose):
        (tmp_path / "dataset.yaml").write_text(f"features: a.h5\nfps: 10\n{pose}")
        return tmp_path

    assert any("neck never move" in note for note in inspect(described("")).notes)
    tracked = open_dataset(described("pose: {objects: [neck]}"))
    assert "neck" not in tracked.recipe.pose.parts
    parts = f"pose: {{parts: {list(tracked.recipe.pose.parts)}}}\n"
    fixed = open_dataset(described(parts + "arenas: {'*': {objects: {cup: [300, 400]}}}"))
    np.testing.assert_allclose(fixed.read("a").features, tracked.read("a").features, atol=1e-4)
    with pytest.raises(InputError, match="give its place"):
        read_features(tmp_path / "a.h5", fixed.recipe, fps=10)


def test_the_depth_inside_a_polygon():
    corners = outline(((0, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4)))
    found = depth_inside(np.array([1 + 3j, 3 + 3j, 7 + 6j, 3 + 0.5j]), corners)
    assert found == pytest.approx([1, -1, -5, 0.5])


@pytest.mark.parametrize(
    ("rate", "dtype", "scale"), [(16_000, np.int16, 2**15), (44_100, np.float32, 1)]
)
def test_a_tone_has_its_power_in_its_band_at_its_time(tmp_path, rate, dtype, scale):
    time = np.arange(rate) / rate
    tone = 0.5 * scale * np.sin(2 * np.pi * 2500 * time) * (time >= 0.4)
    wavfile.write(tmp_path / "a.WAV", rate, np.c_[tone, -tone].astype(dtype))
    (tmp_path / "dataset.yaml").write_text("features: '*.wav'\naudio: {bands: 8, highest: 8000}")
    dataset = open_dataset(tmp_path)
    power = 1000 * 10 ** dataset.read("a").features
    assert (power.shape, dataset.fps("a"), recording_name("a.WAV")) == ((250, 8), 250, "a")
    assert power[110:240, 2] == pytest.approx(0.125, rel=0.01)
    assert (power[:, 2] > 0.0625).argmax() == 100


def test_24_bits_give_the_features_of_16(tmp_path):
    samples = np.random.default_rng(0).integers(-9999, 9999, 4000, np.int16)
    wavfile.write(tmp_path / "a.wav", 8000, samples)
    with wave.open(str(tmp_path / "b.wav"), "wb") as file:
        file.setparams((1, 3, 8000, 0, "NONE", ""))
        file.writeframes(
            np.c_[np.zeros(4000, np.uint8), samples.view(np.uint8).reshape(-1, 2)].tobytes()
        )
    a, b = (read_features(tmp_path / name)[0].features for name in ("a.wav", "b.wav"))
    np.testing.assert_allclose(a, b, atol=1e-4)


@pytest.mark.parametrize(("calibrated", "expected"), [(False, 0), (True, 1.2)])
def test_a_louder_microphone_gives_the_same_features(tmp_path, calibrated, expected):
    """Digital silence, as an editor leaves it, is not taken for the background."""
    time = np.arange(8000) / 8000
    sound = np.random.default_rng(0).normal(0, 1e-3, 8000) + 0.1 * np.sin(9000 * time) * (
        time > 0.5
    )
    wavfile.write(tmp_path / "a.wav", 8000, sound.astype(np.float32))
    louder = np.r_[sound * 10 ** (12 / 20), np.zeros(8000)]
    wavfile.write(tmp_path / "b.wav", 8000, louder.astype(np.float32))
    description = f"features: '*.wav'\naudio: {{calibrated: {calibrated}}}"
    (tmp_path / "dataset.yaml").write_text(description)
    a, b = (open_dataset(tmp_path).read(name).features for name in "ab")
    np.testing.assert_allclose(np.median(b[:240] - a[:240], axis=1), expected, atol=0.001)
    np.testing.assert_allclose(b[260:], -14, atol=1e-4)


@pytest.mark.parametrize("first", ["with pauses", "without"])
def test_a_sound_that_never_pauses_is_not_taken_for_the_background(tmp_path, first):
    rng = np.random.default_rng(0)
    call = sosfilt(butter(8, [500, 2000], "band", fs=8000, output="sos"), rng.normal(0, 0.1, 8000))
    for name, share in (("with pauses", 0.5), ("without", 1)):
        sound = rng.normal(0, 1e-3, 8000) + call * (np.arange(8000) < 8000 * share)
        wavfile.write(tmp_path / f"{'a' if name == first else 'b'}.wav", 8000, sound.astype("f"))
    (tmp_path / "dataset.yaml").write_text("features: '*.wav'")
    a, b = (open_dataset(tmp_path).read(name).features[:120] for name in "ab")
    assert np.median(b - a) == pytest.approx(0, abs=0.05)


def test_a_wav_file_that_is_cut_short_is_refused(tmp_path):
    files.write_wav(path := tmp_path / "a.wav", 30)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="not a whole"):
        read_features(path)
